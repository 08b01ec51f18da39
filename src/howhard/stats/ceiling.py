"""How well even a perfect judge could agree with difficulties that are themselves estimates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata


def noise_ceiling(difficulty: ArrayLike, se: ArrayLike, seed: int = 0, repeats: int = 2000) -> float:
    """The mean Spearman between true difficulties and estimates of them with these standard errors.

    The true ones are drawn from each item's empirical Bayes posterior, because the estimates
    themselves are spread too widely. NaN if a standard error is missing.
    """
    estimate, error = np.asarray(difficulty, dtype=float), np.asarray(se, dtype=float) ** 2
    if np.isnan(error).any():
        return np.nan
    # The median: a few items that nearly everyone solved have huge errors, which say little about the rest.
    spread = max(estimate.var(ddof=1) - np.minimum(error, 4 * np.median(error)).mean(), 1e-12)
    trust = spread / (spread + error)
    first, second = np.random.default_rng(seed).standard_normal((2, repeats, len(estimate)))
    true = trust * (estimate - estimate.mean()) + np.sqrt(trust * error) * first
    a, b = (rankdata(x, axis=1) - (len(estimate) + 1) / 2 for x in (true, true + np.sqrt(error) * second))
    return float(np.mean((a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1))))


def r2_ceiling(items: pd.DataFrame) -> float:
    """The R² of a perfect predictor: the share of the variance that is not error of measurement."""
    return float(1 - (items.relative_se**2).mean() / items.difficulty.var())
