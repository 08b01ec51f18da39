"""The paper's Bradley-Terry fit: P(i is judged harder than j) = expit(score_i - score_j)."""

from contextlib import suppress
from dataclasses import dataclass

import choix
import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.stats.comparisons import Comparisons, comparisons, pair_loss, pair_slopes
from howhard.stats.inputs import Codes, Floats
from howhard.stats.ties import tie

PENALTY_NOTICE = (
    "No maximum likelihood estimate exists, because some items never lost to the rest. "
    "The order comes from the judgements, but the distances come from a penalty."
)


@dataclass(frozen=True)
class BradleyTerryFit:
    """A larger `score` is harder; the scores are logits with mean zero."""

    items: pd.DataFrame  # item_id, score, se; sorted by id; NaN if all an item's judgements are missing
    penalised: bool
    n_missing: int  # pairs without a judgement

    @property
    def notice(self) -> str:
        """What a reader of the scores must know; empty for a maximum likelihood fit."""
        return PENALTY_NOTICE if self.penalised else ""


def fit_bradley_terry(pairs: pd.DataFrame) -> BradleyTerryFit:
    """Scale items from first, second and p_first_harder: 0 or 1, or a probability as a fractional win.

    Each row counts as one comparison (or `weight` of them), in the standard errors too.
    Time is cubic in the items: for thousands, use `fit_sparse_pairs`.
    """
    data = comparisons(pairs)
    n = len(data.item_ids)
    data.require_linked(has_prior=np.zeros(n, dtype=bool))
    tiers = data.tiers()
    wins = _wins(data, tiers)

    score = np.zeros(n)
    solved = False
    with np.errstate(all="ignore"), suppress(ValueError, RuntimeError):
        score = choix.ilsr_pairwise_dense(wins, max_iter=200, tol=1e-9)
        solved = True
    values, vectors = _information(score, wins)
    # choix loses digits, or gives up, when some items hang on probabilities like 1e-12.
    if not solved or values[0] < 1e-6 * values[-1]:
        score = _newton(score, wins)
        values, vectors = _information(score, wins)

    se = np.sqrt(vectors**2 @ (1 / values))
    items = pd.DataFrame({"score": tie(score - score.mean()), "se": se}, index=data.item_ids)
    items = items.reindex(data.listed_ids).reset_index(names="item_id")
    return BradleyTerryFit(items, bool(tiers.any()), data.n_missing)


def _wins(data: Comparisons, tiers: Codes) -> Floats:
    """Entry (i, j) is i's wins over j. Between tiers, the loser is given a sliver of each win.

    The sliver costs no item more than a quarter of a win, so it cannot reorder a round robin, and it
    leaves a verdict as sure as the surest soft one (up to 1e-6). Uncompared pairs get nothing.
    """
    won, lost = data.p_first_harder, 1 - data.p_first_harder
    doubt = np.minimum(won, lost)
    most_pairs = np.bincount(np.concatenate([data.first, data.second])).max()
    sliver = min(0.25 / most_pairs, max(doubt[doubt > 0].min(initial=1), 1e-6))
    shift = sliver * (lost - won) * (tiers[data.first] != tiers[data.second])
    wins = np.zeros((len(tiers), len(tiers)))
    np.add.at(wins, (data.first, data.second), data.weight * (won + shift))
    np.add.at(wins, (data.second, data.first), data.weight * (lost - shift))
    return wins


def _information(score: Floats, wins: Floats) -> tuple[Floats, Floats]:
    """Eigenvalues and eigenvectors of the information about centred scores."""
    _, link = pair_slopes(score[:, None] - score, wins, wins.T)
    total = link.sum(axis=1)
    # Adding a constant moves the common shift, about which pairs say nothing, to the last place.
    values, vectors = np.linalg.eigh(np.diag(total) - link + 3 * total.max() / len(score))
    return np.maximum(values[:-1], 1e-16 * values[-1]), vectors[:, :-1]


def _newton(score: Floats, wins: Floats) -> Floats:
    """Damped Newton steps to the maximum of the likelihood."""
    compared = wins + wins.T > 0
    for _ in range(2000):
        gap = score[:, None] - score
        surplus, link = pair_slopes(gap, wins, wins.T)
        step = _solve_network(surplus, link + 1e-300 * compared)
        move = (step[:, None] - step) * compared
        if np.abs(move).max() < 1e-8:
            return score + step
        size = 1 / max(1, np.max(np.abs(move) / (1 + np.abs(gap) / 2)))
        limit = pair_loss(gap, wins, wins.T) * (1 + 1e-13)
        while pair_loss(gap + size * move, wins, wins.T) > limit:
            size /= 2
        score = score + size * step
    raise InputError("The Bradley-Terry fit did not converge: p_first_harder is too near 0 or 1. Round it.")


def _solve_network(surplus: Floats, link: Floats) -> Floats:
    """The Newton step, by removing items one at a time and passing their links on to their neighbours.

    Unlike a general solver this never adds a weak link to an item's total and subtracts it again,
    so a link of 1e-30 beside links of 0.25 keeps its digits. Overwrites its arguments.
    """
    n = len(link)
    for k in range(n - 1, 0, -1):
        share = link[k, :k] / link[k, :k].sum()
        passed = np.outer(share, surplus[k, :k])
        surplus[:k, :k] += passed - passed.T
        link[:k, :k] += np.outer(share, link[k, :k])
    step = np.zeros(n)
    for k in range(1, n):
        step[k] = (link[k, :k] @ step[:k] + surplus[k, :k].sum()) / link[k, :k].sum()
    return step
