"""The paper's Bradley-Terry fit: P(i is judged harder than j) = expit(score_i - score_j)."""

from contextlib import suppress
from dataclasses import dataclass

import choix
import numpy as np
import pandas as pd

from howhard.stats.comparisons import Comparisons, comparisons, pair_slopes
from howhard.stats.inputs import Codes, Floats
from howhard.stats.sparse_pairs import fit_sparse_pairs
from howhard.stats.ties import tie

SUREST = 1e-9  # where choix gives up, a judgement that is nearer to 0 or 1 counts as this near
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
        score = _by_newton(wins)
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


def _by_newton(wins: Floats) -> Floats:
    """The same maximum, from the solver for sparse pairs."""
    first, second = np.nonzero(np.triu(wins + wins.T))
    total = (wins + wins.T)[first, second]
    p = np.clip(wins[first, second] / total, SUREST, 1 - SUREST)
    pairs = pd.DataFrame({"first": first, "second": second, "p_first_harder": p, "weight": total})
    items = fit_sparse_pairs(pairs, position=False, errors=False, ridge=0).items
    return items.sort_values("item_id", key=pd.to_numeric).score.to_numpy()
