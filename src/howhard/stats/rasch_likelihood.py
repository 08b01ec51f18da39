"""The marginal likelihood of the Rasch model on a sparse log, by Gauss-Hermite quadrature.

Given ability t, a respondent's log-likelihood is `score * t - sum(log(1 + exp(t - b)))`, summed over
the items they saw, minus the difficulties of those they solved. So one product of the sparse "who
saw what" matrix with an item-by-node table gives every respondent's likelihood at every node.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import roots_hermitenorm

from howhard.stats.inputs import Codes, Floats

NODES = 60  # the paper's rule, and our coarsest
BLOCK_CELLS = 2**19  # respondents x nodes held at once


@dataclass(frozen=True)
class Evaluation:
    """The likelihood at one point, with what the posterior abilities say."""

    loss: float  # minus the weighted marginal log-likelihood
    gradient: Floats  # of the loss: the difficulties, then sigma
    information: Floats  # per item, had the abilities been observed
    ability: Floats  # posterior means


@dataclass
class _Block:
    """Respondents with similar numbers of answers, who share a quadrature rule."""

    rows: Codes
    seen: sparse.csr_array | Floats  # a single row if they all saw every item
    longest: int
    score: Floats
    weight: Floats
    place: Codes | slice  # of each of `rows` in `score` and `weight`
    n_nodes: int = 0
    reach: float = 6.0  # nodes further out, in SDs, carry no weight and are skipped
    edge_mass: float = 0.0  # the most that any posterior put on the outermost nodes

    def nodes_needed(self, sigma: float) -> float:
        """Nodes lie pi * sigma / sqrt(n) apart; this n makes that the SD of the narrowest posterior."""
        return np.pi**2 * (1 + sigma**2 * self.longest / 4)


class Likelihood:
    def __init__(self, signs: sparse.csr_array, weight: Floats) -> None:
        right = with_values(signs, (signs.data > 0).astype(float))
        self.weight = weight
        self.length = np.diff(signs.indptr)
        self.score = right @ np.ones(signs.shape[1])
        self.solved = right.T @ weight
        self.answered = 2 * self.solved - signs.T @ weight
        self.blocks = []
        complete = self.length == signs.shape[1]
        if len(rows := np.flatnonzero(complete)):
            # Respondents who saw every item and have the same score have the same posterior.
            score, place = np.unique(self.score[rows], return_inverse=True)
            everything, pooled = np.ones((1, signs.shape[1])), np.bincount(place, weight[rows]).astype(float)
            self.blocks.append(_Block(rows, everything, signs.shape[1], score, pooled, place))
        # A few long sessions must not force their fine rule on many short ones.
        size_class = np.ceil(np.log2(np.maximum(self.length / 24, 1)) / 2)
        for size in np.unique(size_class[~complete]):
            members = np.flatnonzero((size_class == size) & ~complete)
            for rows in np.array_split(members, int(np.ceil(len(members) * 40 * 2**size / BLOCK_CELLS))):
                seen, longest = compact(abs(signs[rows]).astype(float)), self.length[rows].max()
                self.blocks.append(_Block(rows, seen, longest, self.score[rows], weight[rows], slice(None)))

    def refine(self, sigma: float) -> bool:
        """Make every rule fine and wide enough for this sigma; say whether any had to change."""
        changed = False
        for block in self.blocks:
            if block.n_nodes < 0.6 * block.nodes_needed(sigma):
                block.n_nodes, changed = max(NODES, int(block.nodes_needed(sigma))), True
            if block.edge_mass > 1e-3 and block.reach < 30:
                block.reach, changed = 1.5 * block.reach, True
        return changed

    def __call__(self, difficulty: Floats, sigma: float) -> Evaluation:
        loss, d_sigma = self.solved @ difficulty, 0.0
        expected, information = np.zeros((2, len(difficulty)))
        ability = np.empty(len(self.weight))
        for block in self.blocks:
            z, log_prior = _rule(block.n_nodes, block.reach)
            weight, score = block.weight, block.score
            logit = sigma * z - difficulty[:, None]
            softplus = np.maximum(logit, 0) + np.log1p(np.exp(-np.abs(logit)))
            p = np.exp(logit - softplus)

            # Nodes by respondents: NumPy is quickest along the long axis.
            posterior = np.column_stack([sigma * z, log_prior]) @ np.vstack([score, np.ones_like(score)])
            posterior -= (block.seen @ softplus).T
            peak = posterior.max(axis=0)
            posterior -= peak
            np.exp(np.maximum(posterior, -100, out=posterior), out=posterior)  # underflow is slow
            total = posterior.sum(axis=0)
            mean_z = z @ posterior / total
            block.edge_mass = ((posterior[0] + posterior[-1]) / total).max()
            posterior *= weight / total

            if block.seen.shape[0] == 1:
                posterior = posterior.sum(axis=1, keepdims=True)
            right = (block.seen.T @ posterior.T) * p  # expected right answers, by item and node
            loss -= weight @ (peak + np.log(total))
            d_sigma += right.sum(axis=0) @ z - (weight * score) @ mean_z
            expected += right.sum(axis=1)
            information += np.einsum("iq,iq->i", right, 1 - p)
            ability[block.rows] = sigma * mean_z[block.place]
        return Evaluation(loss, np.append(self.solved - expected, d_sigma), information, ability)


def with_values(pattern: sparse.csr_array, values: NDArray[np.floating]) -> sparse.csr_array:
    """The same cells, holding other values."""
    return sparse.csr_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)


def compact(matrix: sparse.csr_array, density: float = 0.2) -> sparse.csr_array | Floats:
    """A well-filled block as a plain array, which multiplies many times faster."""
    return matrix.toarray() if matrix.nnz > density * matrix.shape[0] * matrix.shape[1] else matrix


@lru_cache(maxsize=32)
def _rule(n_nodes: int, reach: float) -> tuple[Floats, Floats]:
    """Nodes and log weights for a standard normal."""
    z, weight = roots_hermitenorm(n_nodes)
    kept = np.abs(z) <= reach
    return z[kept], np.log(weight[kept] / weight.sum())
