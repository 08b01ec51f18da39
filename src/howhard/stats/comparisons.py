"""A table of pairwise judgements, checked and coded, and the Bradley-Terry likelihood of one judgement."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from howhard.errors import InputError
from howhard.stats.inputs import Codes, Floats, code_ids, numbers, require_columns, require_linked, require_values


@dataclass(frozen=True)
class Comparisons:
    """The judgements that are not missing; `first` and `second` are positions in `item_ids`."""

    first: Codes
    second: Codes
    p_first_harder: Floats
    weight: Floats
    item_ids: pd.Index
    listed_ids: pd.Index  # also those whose every judgement is missing
    n_missing: int

    def require_linked(self, has_prior: NDArray[np.bool_]) -> None:
        group = self._components(self.first, self.second, "weak")
        require_linked(group, self.item_ids, has_prior, "No judged pair joins two groups.")

    def tiers(self) -> Codes:
        """Label the items so that chains of wins run both ways within a label.

        A maximum likelihood estimate exists if and only if there is one label (Ford's condition).
        """
        won, lost = self.p_first_harder > 0, self.p_first_harder < 1
        if (won & lost).all():  # every pair is a win both ways
            return self._components(self.first, self.second, "weak")
        winner = np.concatenate([self.first[won], self.second[lost]])
        loser = np.concatenate([self.second[won], self.first[lost]])
        return self._components(winner, loser, "strong")

    def _components(self, start: Codes, end: Codes, connection: str) -> Codes:
        graph = sparse.csr_array((np.ones(len(start)), (start, end)), shape=(len(self.item_ids),) * 2)
        return connected_components(graph, connection=connection)[1]


def comparisons(pairs: pd.DataFrame) -> Comparisons:
    require_columns(pairs, ["first", "second", "p_first_harder"], "the pairs")
    p = numbers(pairs["p_first_harder"])
    weight = numbers(pairs["weight"]) if "weight" in pairs else np.ones(len(p))
    judged = ~np.isnan(p)
    p, weight = p[judged], weight[judged]
    require_values("p_first_harder", p, (p >= 0) & (p <= 1), "a probability, or blank")
    require_values("weight", weight, np.isfinite(weight) & (weight > 0), "positive")
    if not judged.any():
        raise InputError(f"There is nothing to fit: none of the {len(pairs)} pairs has a judgement.")
    codes, listed_ids = code_ids(pd.concat([pairs["first"], pairs["second"]]).rename("first or second"))
    codes = codes.reshape(2, -1).compress(judged, axis=1)
    if (same := codes[0] == codes[1]).any():
        raise InputError(f"Item {listed_ids[codes[0][same][0]]} is paired with itself.")
    used = np.bincount(codes.ravel(), minlength=len(listed_ids)) > 0
    first, second = (np.cumsum(used) - 1)[codes]
    return Comparisons(first, second, p, weight, listed_ids[used], listed_ids, len(pairs) - len(p))


def pair_loss(gap: Floats, wins: Floats, losses: Floats) -> float:
    """Minus the log-likelihood of fractional wins and losses at these score gaps."""
    shared = np.log1p(np.exp(-np.abs(gap)))
    return float(np.sum(wins * (shared + np.maximum(-gap, 0)) + losses * (shared + np.maximum(gap, 0))))


def pair_slopes(gap: Floats, wins: Floats, losses: Floats) -> tuple[Floats, Floats]:
    """Wins above expectation, and information. Neither forms 1 - p, which would lose a p near 1."""
    odds = np.exp(np.clip(gap, -700, 700))  # beyond that it would overflow
    q = 1 / (1 + odds)
    p = odds * q
    return wins * q - losses * p, (wins + losses) * p * q
