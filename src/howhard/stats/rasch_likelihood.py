"""The marginal likelihood of the Rasch model on a sparse log.

Given ability t, a session's log-likelihood is `score * t - sum(log(1 + exp(t - b)))`, summed over
the items in it, minus the difficulties of those that were solved. So one product of the sparse "who
saw what" matrix with an item-by-node table gives every session's likelihood at every node.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from howhard.stats.answer_matrix import AnswerMatrix
from howhard.stats.inputs import Codes, Floats, with_values
from howhard.stats.rasch_abilities import LEAST_LOG, Bell, Population, Walk, derivative, forward_backward

BLOCK_SESSIONS = 4096  # handled at once, so that their posteriors stay in the processor's cache
FEWEST_WALKS = 64  # in a block, since each step of a block costs a turn of a Python loop
WIDEST_SPACING = 0.3  # logits between the nodes of the walk


@dataclass(frozen=True)
class Evaluation:
    """The likelihood at one point, with what the posterior abilities say."""

    loss: float  # minus the weighted marginal log-likelihood
    gradient: Floats  # of the loss: the difficulties, then the values of the population
    information: Floats  # per item, had the abilities been observed
    ability: Floats  # posterior means, from the population's mean
    ability_variance: Floats


@dataclass(frozen=True)
class _Block:
    """Sessions that are handled at once."""

    rows: Codes
    seen: sparse.csr_array | Floats  # a single row if they all saw every item
    score: Floats
    weight: Floats
    place: Codes | slice  # of each of `rows` in `score` and `weight`
    walkers: Codes  # how many of the rows are first sessions, second sessions, and so on


@dataclass
class _Group:
    """Blocks that share their nodes."""

    rule: Bell | Walk
    blocks: list[_Block]
    edge_mass: Floats  # what the posteriors last put on the lowest and the highest node


class Likelihood:
    """Call it with the difficulties and the population.

    An item that is met again has a second column, whose difficulty is less by `practice`.
    """

    def __init__(self, answers: AnswerMatrix) -> None:
        self.answers = answers
        self.n_items = len(answers.item_ids)
        self.meetings = 2 if answers.again.any() else 1
        self._credit = credit = answers.credit
        if self.meetings == 2:
            columns = (answers.item + self.n_items * answers.again).astype(np.int32)
            shape = credit.shape[0], 2 * self.n_items
            self._credit = sparse.csr_array((credit.data, columns, credit.indptr), shape=shape)
        self.score = credit @ np.ones(self.n_items)
        self.solved = self._credit.T @ answers.weight
        self.walk: Walk | None = None
        self.groups: list[_Group] = []
        walking = (answers.step > 0) | np.append(answers.step[1:] > 0, False)
        self._add_single_sessions(~walking)
        if walking.any():
            self._add_walks(walking)

    def _block(self, rows: Codes) -> _Block:
        cells = self._credit[rows]
        seen, walkers = compact(with_values(cells, np.ones(cells.nnz))), np.bincount(self.answers.step[rows])
        return _Block(rows, seen, self.score[rows], self.answers.weight[rows], slice(None), walkers)

    def _add_single_sessions(self, single: np.ndarray) -> None:
        length = self.answers.length
        complete = single & (length == self._credit.shape[1])
        if len(rows := np.flatnonzero(complete)):
            # Sessions with every item and the same score have the same posterior.
            score, place = np.unique(self.score[rows], return_inverse=True)
            pooled = np.bincount(place, self.answers.weight[rows]).astype(float)
            block = _Block(rows, np.ones((1, self.n_items)), score, pooled, place, np.array([len(score)]))
            self.groups.append(_Group(Bell(self.n_items), [block], np.zeros(2)))
        # A few long sessions must not force their fine rule on many short ones.
        size_class = np.ceil(np.log2(np.maximum(length / 24, 1)) / 2)
        for size in np.unique(size_class[single & ~complete]):
            rows = np.flatnonzero((size_class == size) & single & ~complete)
            blocks = [self._block(part) for part in np.array_split(rows, 1 + len(rows) // BLOCK_SESSIONS)]
            self.groups.append(_Group(Bell(length[rows].max()), blocks, np.zeros(2)))

    def _add_walks(self, walking: np.ndarray) -> None:
        step, length = self.answers.step, self.answers.length[walking].astype(float)
        # The session of a typical answer leaves a posterior SD of 2 / sqrt(its length) or more.
        typical = length @ length / max(length.sum(), 1)
        self.walk = Walk(min(WIDEST_SPACING, 2.5 / np.sqrt(typical + 1)))
        starts = np.flatnonzero(step == 0)
        n_sessions = np.diff(starts, append=len(step))
        waiting = np.argsort(-n_sessions, kind="stable")[: np.count_nonzero(n_sessions > 1)]
        blocks = []
        while len(waiting):
            longest = n_sessions[waiting[0]]
            walks, waiting = np.split(waiting, [max(FEWEST_WALKS, BLOCK_SESSIONS // longest)])
            rows = np.concatenate([starts[walks[n_sessions[walks] > step]] + step for step in range(longest)])
            blocks.append(self._block(rows))
        self.groups.append(_Group(self.walk, blocks, np.zeros(2)))

    def refine(self, sigma: float) -> bool:
        """Make every rule fine and wide enough; say whether any had to change."""
        changed = [group.rule.refine(sigma, group.edge_mass) for group in self.groups]
        return any(changed)

    def __call__(self, difficulty: Floats, population: Population) -> Evaluation:
        columns = np.concatenate([difficulty, difficulty - population.practice][: self.meetings]) - population.mean
        loss, gradient = self.solved @ columns, dict.fromkeys(Population._fields, 0.0)
        expected, information = np.zeros((2, len(columns)))
        moments = np.empty((len(self.score), 2))
        for group in self.groups:
            nodes = group.rule.nodes(population)
            logit = nodes - columns[:, None]
            softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
            p = np.exp(logit - softplus)
            log_likelihood, asked, slopes = _integrate(group, population, softplus, p, moments)
            loss -= log_likelihood
            expected += np.einsum("iq,iq->i", asked, p)
            information += np.einsum("iq,iq->i", asked * p, 1 - p)
            for name, slope in slopes.items():
                gradient[name] -= slope
        by_meeting = (self.solved - expected).reshape(self.meetings, -1)
        gradient |= {"practice": -by_meeting[1:].sum(), "mean": -by_meeting.sum()}
        ability, square = moments.T
        return Evaluation(
            loss,
            np.append(by_meeting.sum(axis=0), list(gradient.values())),
            information.reshape(self.meetings, -1).sum(axis=0),
            ability,
            np.maximum(square - ability**2, 0),
        )


def _integrate(
    group: _Group, population: Population, softplus: Floats, p: Floats, moments: Floats
) -> tuple[float, Floats, dict[str, float]]:
    """The group's log-likelihood, its expected number of answers by item and node, and the slopes of the
    log-likelihood in the population's values. Each session's mean ability and mean square go into `moments`.
    """
    rule, nodes = group.rule, group.rule.nodes(population)
    log_likelihood, asked, scored = 0.0, np.zeros_like(p), 0.0
    edges = []
    if isinstance(rule, Walk):
        start, transition = np.exp(rule.log_start(population)), np.exp(rule.log_transition(population))
        starts, moves = np.zeros_like(start), np.zeros_like(transition)
    terms = np.vstack([nodes, rule.log_weights() if isinstance(rule, Bell) else 0 * nodes])
    for block in group.blocks:
        likelihood = np.column_stack([block.score, np.ones_like(block.score)]) @ terms
        likelihood -= block.seen @ softplus
        peak = likelihood.max(axis=1)
        likelihood -= peak[:, None]
        np.exp(likelihood.clip(LEAST_LOG, 0, out=likelihood), out=likelihood)
        if isinstance(rule, Walk):
            posterior, marginal, moved = forward_backward(likelihood, block.walkers, block.weight, start, transition)
            starts += block.weight[: block.walkers[0]] @ posterior[: block.walkers[0]]
            moves += moved
        else:
            marginal = likelihood @ np.ones(len(nodes))
            posterior = np.divide(likelihood, marginal[:, None], out=likelihood)
        log_likelihood += float(block.weight @ (peak + np.log(marginal)))
        edges.append(posterior[:, [0, -1]])
        mean_and_square = posterior @ np.column_stack([nodes, nodes**2])
        moments[block.rows] = mean_and_square[block.place]
        scored += float((block.weight * block.score) @ mean_and_square[:, 0])
        posterior *= block.weight[:, None]
        asked += block.seen.T @ (posterior.sum(axis=0, keepdims=True) if block.seen.shape[0] == 1 else posterior)

    if isinstance(rule, Bell):  # its nodes stretch with sigma
        group.edge_mass = np.vstack(edges).max(axis=0)
        return log_likelihood, asked, {"sigma": (scored - float((asked * p).sum(axis=0) @ nodes)) / population.sigma}
    group.edge_mass = np.vstack(edges).mean(axis=0)
    slopes = {name: np.sum(moves * derivative(rule.log_transition, population, name)) for name in ("step_sd", "growth")}
    return log_likelihood, asked, slopes | {"sigma": float(starts @ derivative(rule.log_start, population, "sigma"))}


def compact(matrix: sparse.csr_array, density: float = 0.2) -> sparse.csr_array | Floats:
    """A well-filled block as a plain array, which multiplies many times faster."""
    return matrix.toarray() if matrix.nnz > density * matrix.shape[0] * matrix.shape[1] else matrix
