"""Least squares, R² and the gap between two groups of items, with bootstrap intervals."""

import numpy as np
import pandas as pd

from howhard.stats.bootstrap import estimate_and_interval, resamples_of
from howhard.stats.inputs import Floats

EFFECT = ["n_matched", "prevalence", "sep", "low", "high", "cohens_d"]


def ols(features: pd.DataFrame, difficulty: pd.Series) -> tuple[float, pd.Series]:
    """The intercept and the weights, from the rows of `features` that miss nothing. Both are by item id."""
    x = features.dropna().astype(float)
    y = difficulty[x.index]
    weights = np.linalg.lstsq((x - x.mean()).to_numpy(), (y - y.mean()).to_numpy(), rcond=1e-8)[0]
    return float(y.mean() - x.mean() @ weights), pd.Series(weights, features.columns)


def ols_predictions(features: pd.DataFrame, difficulty: pd.Series, train: pd.Index) -> pd.Series:
    """A prediction for every row of `features`, from a fit to the items in `train`."""
    intercept, weights = ols(features.loc[train], difficulty)
    return pd.Series(intercept + features.to_numpy(dtype=float) @ weights.to_numpy(), features.index)


def adjusted_r2(x: Floats, y: Floats) -> Floats:
    """Of least squares on the first 1, 2, ... columns of x."""
    x, y, n = x - x.mean(axis=0), y - y.mean(), len(y)
    # The small ridge lets a column that the earlier ones span add nothing, instead of failing.
    factor = np.linalg.cholesky(x.T @ x + 1e-7 * np.eye(x.shape[1]))
    r2 = np.cumsum(np.linalg.solve(factor, x.T @ y) ** 2) / (y @ y)
    return 1 - (1 - r2) * (n - 1) / (n - 2 - np.arange(x.shape[1]))


def r2_draws(predicted: pd.Series, difficulty: pd.Series, counts: Floats) -> Floats:
    """R² in each resample of the items of `difficulty`, except those without a prediction."""
    error = (predicted.reindex(difficulty.index) - difficulty).to_numpy()
    known = ~np.isnan(error)
    y = (difficulty - difficulty.mean()).to_numpy() * known
    n, total, squares, errors = (counts @ np.column_stack([known, y, y**2, np.nan_to_num(error) ** 2])).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - errors / (squares - total**2 / n)


def r2_interval(
    predicted: pd.Series, difficulty: pd.Series, resamples: int = 10_000, seed: int = 0
) -> tuple[float, float, float]:
    """R² on the items of `difficulty`, with a 95% bootstrap interval over those items."""
    return estimate_and_interval(r2_draws(predicted, difficulty, resamples_of(len(difficulty), resamples, seed)))


def separation(matched: pd.Series, difficulty: pd.Series, counts: Floats) -> dict[str, float]:
    """SEP, the mean difficulty of matched items minus that of the others, and Cohen's d.

    An item or two say nothing about the spread of their side, so those get no interval and no d.
    """
    sides = [(matched[difficulty.index] == value).to_numpy() for value in (1, 0)]
    y, (n_yes, n_no) = difficulty.to_numpy(), (int(side.sum()) for side in sides)
    with np.errstate(divide="ignore", invalid="ignore"):
        yes, no = (counts @ (y * side) / (counts @ side) for side in sides)
        sep, low, high = estimate_and_interval(yes - no)
        within = np.sum((y[sides[0]] - yes[0]) ** 2) + np.sum((y[sides[1]] - no[0]) ** 2)
        cohens_d, prevalence = sep / np.sqrt(within / (n_yes + n_no - 2)), np.divide(n_yes, n_yes + n_no)
    if min(n_yes, n_no) < 3:
        low = high = cohens_d = np.nan
    return dict(zip(EFFECT, (n_yes, prevalence, sep, low, high, cohens_d), strict=True))
