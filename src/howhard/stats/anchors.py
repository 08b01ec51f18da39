"""From scores to the scale of items whose difficulty is known (anchors), by a line through those.

known = intercept + slope x score + the judge's error N(0, tau^2) + the anchor's own error N(0, se^2).
Several groups of anchors can share the slope and tau, each with an intercept of its own.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, softmax, stdtr

from howhard.errors import InputError
from howhard.stats.inputs import Floats

LEAST_ANCHORS = 5
ALPHA = 0.05


def within_groups(values: ArrayLike, group: ArrayLike) -> Floats:
    """Each value, or each row of values, minus the mean of its group."""
    table, codes = np.asarray(values, dtype=float), pd.factorize(np.asarray(group))[0]
    totals = np.zeros((codes.max() + 1, *table.shape[1:]))
    np.add.at(totals, codes, table)
    return table - (totals.T / np.bincount(codes)).T[codes]


def correlation_test(score: ArrayLike, known: ArrayLike, group: ArrayLike) -> tuple[float, float]:
    """Pearson's r within groups, and the one-sided p of so large an r from a judge that knows nothing.

    Both are NaN if either is constant, or if the anchors are too few.
    """
    x, y = within_groups(score, group), within_groups(known, group)
    spare = len(x) - len(set(np.asarray(group))) - 1
    if spare < LEAST_ANCHORS - 2 or min(x.std(), y.std()) < 1e-9:
        return np.nan, np.nan
    r = float(np.clip(x @ y / np.sqrt((x @ x) * (y @ y)), -1, 1))
    return r, float(stdtr(spare, -r * np.sqrt(spare / max(1 - r**2, 1e-15))))


@dataclass(frozen=True)
class AnchorLine:
    """The posterior of the line, as a mixture over values of tau. Each array has a row for each of them."""

    r: float
    p_value: float
    spread: float  # the SD of the anchors within their groups
    groups: pd.Index
    weight: Floats
    tau: Floats
    slopes: Floats
    slope_variance: Floats
    # By group: the centre of its anchors, through which its line runs, and the variance of that centre's height.
    mean_score: Floats
    mean_known: Floats
    height_variance: Floats

    @property
    def tracks(self) -> bool:
        return self.p_value < ALPHA

    @property
    def slope(self) -> float:
        return float(self.weight @ self.slopes)

    def predict(self, score: ArrayLike, extra_variance: ArrayLike = 0.0, group: ArrayLike = 0) -> pd.DataFrame:
        """difficulty, its se, and the 95% interval (low, high) for the true difficulty of new items.

        `extra_variance` is noise in a score beyond what the anchors' scores had.
        """
        score = np.asarray(score, dtype=float)
        place = self.groups.get_indexer(np.broadcast_to(group, score.shape))
        distance = score[:, None] - self.mean_score.T[place]
        mean = self.mean_known.T[place] + self.slopes * distance
        variance = self.tau**2 + self.height_variance.T[place] + self.slope_variance * distance**2
        sd = np.sqrt(variance + self.slope**2 * np.reshape(extra_variance, (-1, 1)))
        centre = mean @ self.weight
        se = np.sqrt((sd**2 + (mean - centre[:, None]) ** 2) @ self.weight)

        def surplus(value: Floats, row: Floats, share: float) -> Floats:
            at = row.astype(int)
            return ndtr((value[:, None] - mean[at]) / sd[at]) @ self.weight - share

        bracket, rows = (centre - 7 * se, centre + 7 * se), np.arange(len(score))
        low, high = (find_root(surplus, bracket, args=(rows, q), tolerances={"xatol": 1e-7}).x for q in (0.025, 0.975))
        return pd.DataFrame({"difficulty": centre, "se": se, "low": low, "high": high})


def fit_anchor_line(score: ArrayLike, known: ArrayLike, se: ArrayLike = 0.0, group: ArrayLike = 0) -> AnchorLine:
    """Flat priors on the line, and Jeffreys' on tau. A missing `se` is taken to be 0.

    With no `se` the intervals are those of least squares with Student's t. With them, the anchors' own
    noise is not blamed on the judge, and tau cannot collapse to a confident 0.
    """
    score, known = np.asarray(score, dtype=float), np.asarray(known, dtype=float)
    codes, groups = pd.factorize(np.broadcast_to(group, score.shape))
    r, p_value = correlation_test(score, known, codes)
    if np.isnan(r):
        raise InputError(f"A line needs {LEAST_ANCHORS} anchors that differ in score and in difficulty.")
    noise = np.nan_to_num(np.broadcast_to(np.asarray(se, dtype=float), score.shape)) ** 2
    spread = float(np.sqrt(np.sum(within_groups(known, codes) ** 2) / (len(known) - len(groups))))
    scatter = spread * max(np.sqrt(1 - r**2), 1e-6)
    # Steps in log tau that resolve its posterior, which narrows as anchors are added.
    step = np.clip(0.5 / np.sqrt(len(score)), 0.02, 0.1)
    tau = np.exp(np.arange(np.log(scatter) - 5, np.log(scatter + np.sqrt(noise.mean())) + 4, step))

    # Weighted least squares, for every tau at once.
    precision, member = 1 / (tau[:, None] ** 2 + noise), np.eye(len(groups))[codes]
    total = precision @ member
    mean_score, mean_known = ((precision * values) @ member / total for values in (score, known))
    x, y = score - mean_score[:, codes], known - mean_known[:, codes]
    information = (precision * x**2).sum(axis=1)
    slopes = (precision * x * y).sum(axis=1) / information
    misfit = (precision * (y - slopes[:, None] * x) ** 2).sum(axis=1)

    likelihood = (np.log(precision).sum(axis=1) - np.log(total).sum(axis=1) - np.log(information) - misfit) / 2
    weight = softmax(likelihood + np.log(tau**2 * np.sqrt((precision**2).sum(axis=1))))
    kept = weight > 1e-9
    arrays = (weight / weight[kept].sum(), tau, slopes, 1 / information, mean_score, mean_known, 1 / total)
    return AnchorLine(r, p_value, spread, pd.Index(groups), *(array[kept] for array in arrays))
