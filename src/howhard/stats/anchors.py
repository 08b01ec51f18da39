"""From a judge's scores to Rasch logits, by a line through items of known difficulty (anchors).

known = intercept + slope x score + the judge's error N(0, tau^2) + the anchor's own error N(0, se^2).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, softmax
from scipy.stats import pearsonr

from howhard.errors import InputError
from howhard.stats.inputs import Floats
from howhard.stats.rasch import expected_p_correct

LEAST_ANCHORS = 5
ALPHA = 0.05


@dataclass(frozen=True)
class AnchorLine:
    """The posterior of the line, as a mixture over values of tau."""

    n: int
    r: float  # Pearson, of scores with known difficulties
    p_value: float  # one-sided: of so large an r from a judge that knows nothing
    weight: Floats
    tau: Floats
    coefficients: Floats  # intercept and slope, for each tau
    covariance: Floats

    @property
    def tracks(self) -> bool:
        return self.p_value < ALPHA

    @property
    def slope(self) -> float:
        return float(self.weight @ self.coefficients[:, 1])

    def predict(self, score: ArrayLike, extra_variance: ArrayLike = 0.0) -> pd.DataFrame:
        """difficulty, its se, and the 95% interval (low, high) for the true difficulty of new items.

        `extra_variance` is noise in a score beyond what the anchors' scores had.
        """
        score = np.asarray(score, dtype=float)
        x = np.column_stack([np.ones_like(score), score])
        mean = x @ self.coefficients.T
        variance = self.tau**2 + np.einsum("ij,tjk,ik->it", x, self.covariance, x)
        sd = np.sqrt(variance + self.slope**2 * np.reshape(extra_variance, (-1, 1)))
        centre = mean @ self.weight
        se = np.sqrt((sd**2 + (mean - centre[:, None]) ** 2) @ self.weight)

        def surplus(value: Floats, row: Floats, share: float) -> Floats:
            at = row.astype(int)
            return ndtr((value[:, None] - mean[at]) / sd[at]) @ self.weight - share

        bracket, rows = (centre - 7 * se, centre + 7 * se), np.arange(len(score))
        low, high = (find_root(surplus, bracket, args=(rows, q), tolerances={"xatol": 1e-7}).x for q in (0.025, 0.975))
        return pd.DataFrame({"difficulty": centre, "se": se, "low": low, "high": high})


def fit_anchor_line(score: ArrayLike, known: ArrayLike, se: ArrayLike = 0.0) -> AnchorLine:
    """Flat priors on the line, and Jeffreys' on tau. A missing `se` is taken to be 0.

    With no `se` the intervals are those of least squares with Student's t. With them, the anchors' own
    noise is not blamed on the judge, and tau cannot collapse to a confident 0.
    """
    score, known = np.asarray(score, dtype=float), np.asarray(known, dtype=float)
    if len(score) < LEAST_ANCHORS or np.ptp(score) == 0 or np.ptp(known) == 0:
        raise InputError(f"A line needs {LEAST_ANCHORS} anchors that differ in score and in difficulty.")
    noise = np.nan_to_num(np.broadcast_to(np.asarray(se, dtype=float), score.shape)) ** 2
    x = np.column_stack([np.ones_like(score), score])
    scatter = max(float(np.std(known - x @ np.linalg.lstsq(x, known)[0])), 1e-6)
    # Steps in log tau that resolve its posterior, which narrows as anchors are added.
    step = np.clip(0.5 / np.sqrt(len(score)), 0.02, 0.1)
    tau = np.exp(np.arange(np.log(scatter) - 5, np.log(scatter + np.sqrt(noise.mean())) + 4, step))
    precision = 1 / (tau[:, None] ** 2 + noise)
    covariance = np.linalg.inv(np.einsum("tn,nj,nk->tjk", precision, x, x))
    coefficients = np.einsum("tjk,tk->tj", covariance, (precision * known) @ x)
    misfit = (precision * (known - coefficients @ x.T) ** 2).sum(axis=1)
    likelihood = (np.log(precision).sum(axis=1) + np.linalg.slogdet(covariance)[1] - misfit) / 2
    weight = softmax(likelihood + np.log(tau**2 * np.sqrt((precision**2).sum(axis=1))))
    kept, test = weight > 1e-9, pearsonr(score, known, alternative="greater")
    parts = (weight[kept] / weight[kept].sum(), tau[kept], coefficients[kept], covariance[kept])
    return AnchorLine(len(score), float(test.statistic), float(test.pvalue), *parts)


def answers_worth(difficulty: ArrayLike, se: ArrayLike, sigma: float) -> Floats:
    """How many pupils' answers to an item would give this standard error, their abilities being known.

    One answer's information is the mean of p(1 - p), which is the slope of the proportion correct.
    """
    difficulty, step = np.asarray(difficulty, dtype=float), 1e-4
    fall = expected_p_correct(difficulty - step, sigma) - expected_p_correct(difficulty + step, sigma)
    return 2 * step / fall / np.asarray(se, dtype=float) ** 2
