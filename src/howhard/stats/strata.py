"""Sampling items across the range of difficulty."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from howhard.errors import InputError
from howhard.stats.ties import tie


def strata(difficulty: ArrayLike, count: int) -> NDArray[np.intp]:
    """Quantile groups from 1 (easiest) to `count`. Tied items share a stratum."""
    tied = tie(difficulty)
    return np.searchsorted(np.quantile(tied, np.arange(1, count) / count), tied) + 1


def stratified_sample(items: pd.DataFrame, per_stratum: int, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """One domain's items (with `stratum`) with a `role`: two examples, then `size` to be judged.

    Strata that run short are made up for at random, so a small bank is used whole.
    """
    shuffled = items.iloc[rng.permutation(len(items))]
    if len(items) < 5 or shuffled.stratum.nunique() < 2:
        raise InputError("a sample needs at least five items, not all of one difficulty")
    easy, hard = shuffled.stratum.idxmin(), shuffled.stratum.idxmax()
    rest = shuffled.drop([easy, hard])
    surplus = rest.groupby("stratum").cumcount() >= per_stratum
    judged = pd.concat([rest[~surplus], rest[surplus]]).head(size).sort_index()
    return pd.concat([items.loc[[easy, hard]].assign(role="example"), judged.assign(role="judged")])
