"""Estimates that are equal in theory must be equal in rank, whatever their last digits."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def tie(values: ArrayLike, tolerance: float = 1e-6) -> NDArray[np.float64]:
    """Replace each run of values less than `tolerance` apart by its mean; NaN stays NaN.

    Rounding would not do: it splits two nearly equal values that straddle a rounding boundary.
    """
    tied = np.array(values, dtype=float)
    order = np.argsort(tied)[: np.count_nonzero(~np.isnan(tied))]
    run = np.cumsum(np.diff(tied[order], prepend=-np.inf) > tolerance) - 1
    tied[order] = (np.bincount(run, tied[order]) / np.bincount(run))[run]
    return tied
