"""Bradley-Terry for a few comparisons per item, with a position effect and priors.

P(first is judged harder) = expit(score_first - score_second + position). Time and memory are linear.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, cg

from howhard.errors import InputError
from howhard.stats.comparisons import Comparisons, comparisons, pair_loss, pair_slopes
from howhard.stats.inputs import Floats, normal_priors, with_unseen, with_values
from howhard.stats.ties import tie

MAX_EXACT = 2000  # items; exact standard errors take cubic time
ERROR_DRAWS = 100
SAFE_STEP = 1.5  # logits; a Newton step that changes no judgement's gap by more is sure to lower the loss


@dataclass(frozen=True)
class SparsePairsFit:
    """A larger `score` is harder. Scores are logits with mean zero, or on the scale of the priors."""

    items: pd.DataFrame  # item_id, score, se; sorted by id; NaN for an item without judgement or prior
    position: float  # logits that an item gains by standing first; 0 if not fitted
    position_se: float
    n_missing: int  # pairs without a judgement


def fit_sparse_pairs(
    pairs: pd.DataFrame,
    *,
    position: bool = True,
    prior: pd.DataFrame | None = None,
    errors: bool = True,
    ridge: float = 0.01,
    seed: int = 0,
) -> SparsePairsFit:
    """Scale items from first, second, p_first_harder and, optionally, weight (comparisons per row).

    `prior` (item_id, mean, sd) gives normal priors. Other items, and the position effect, get a weak one
    of precision `ridge`, which keeps an unbeaten item finite. With `position=False, ridge=0` and no
    prior this is the maximum likelihood fit of `fit_bradley_terry`.

    Standard errors are exact up to 2,000 items and simulated from `seed` beyond; NaN without `errors`.
    """
    data = comparisons(pairs)
    n = len(data.item_ids)
    mean, precision = np.zeros(n + position), np.full(n + position, float(ridge))
    has_prior = np.zeros(n, dtype=bool)
    if prior is not None and len(priors := normal_priors(prior, "mean", "sd")):
        known = priors.reindex(data.item_ids)
        has_prior = known["mean"].notna().to_numpy()
        mean[:n] = known["mean"].fillna(priors["mean"].mean())
        precision[:n] = known["precision"].fillna(ridge)
    centred = not has_prior.any()
    if ridge > 0 or not centred or data.tiers().any():
        data.require_linked(has_prior)
        if ridge <= 0 and centred:
            raise InputError("Some items never lost to the rest, so finite scores need a positive ridge.")

    estimate, information = _maximise(data, _design(data, position), mean, precision)
    variance = np.full(len(estimate), np.nan)
    if errors and n <= MAX_EXACT:
        variance = _exact_variance(information, n, centred)
    elif errors:
        variance = _simulated_variance(information, n, centred, seed)
    score = estimate[:n] - (estimate[:n].mean() - mean[:n].mean()) * centred
    items = pd.DataFrame({"score": tie(score), "se": np.sqrt(variance[:n])}, data.item_ids)
    if prior is not None:
        items = with_unseen(items, priors, "score")
    if data.n_missing:
        items = items.reindex(items.index.union(data.listed_ids))
    effect, effect_se = (estimate[n], np.sqrt(variance[n])) if position else (0.0, np.nan)
    return SparsePairsFit(items.reset_index(names="item_id"), float(effect), float(effect_se), data.n_missing)


def _design(data: Comparisons, position: bool) -> sparse.csr_array:
    """A row per judgement: +1 for its first item, -1 for its second, and +1 for the position effect."""
    n, rows, width = len(data.item_ids), len(data.first), 2 + position
    columns = np.column_stack([data.first, data.second, np.full(rows, n)][:width]).ravel()
    values = np.tile([1.0, -1.0, 1.0][:width], rows)
    return sparse.csr_array((values, columns, np.arange(rows + 1) * width), shape=(rows, n + position))


class _Information:
    """design.T @ diag(link) @ design + diag(precision), applied without being formed.

    `update` sets `link`, and must come before the other methods.
    """

    def __init__(self, design: sparse.csr_array, precision: Floats) -> None:
        self.design, self.transposed, self.precision = design, design.T, precision
        self.takes_part = with_values(design, np.ones(design.nnz)).T

    def update(self, link: Floats) -> None:
        """Take the information of each judgement at a new point."""
        self.link, self.diagonal = link, self.takes_part @ link + self.precision

    def times(self, vector: Floats) -> Floats:
        return self.transposed @ (self.link * (self.design @ vector)) + self.precision * vector

    def solve(self, target: Floats, tolerance: float) -> Floats:
        """By conjugate gradients, on the system scaled to a unit diagonal."""
        unit = np.maximum(self.diagonal, 1e-300) ** -0.5
        scaled = LinearOperator((len(unit),) * 2, lambda v: unit * self.times(unit * v), dtype=float)
        return unit * cg(scaled, unit * target, rtol=tolerance, atol=1e-12)[0]


def _maximise(
    data: Comparisons, design: sparse.csr_array, mean: Floats, precision: Floats
) -> tuple[Floats, _Information]:
    """The posterior mode by damped Newton steps, and the information there."""
    wins, losses = data.weight * data.p_first_harder, data.weight * (1 - data.p_first_harder)

    def loss(point: Floats) -> float:
        return pair_loss(design @ point, wins, losses) + float(precision @ (point - mean) ** 2) / 2

    # Start from the log odds of each item's wins, pulled towards its prior.
    information = _Information(design, precision)
    total, lead = information.takes_part @ data.weight + 4 * precision + 1, design.T @ (wins - losses)
    point, distance = mean + np.log((total + lead) / (total - lead)), np.inf
    for _ in range(200):
        surplus, link = pair_slopes(design @ point, wins, losses)
        information.update(link)
        slope = information.transposed @ surplus - precision * (point - mean)
        # Far from the maximum, a rough step does as well as an exact one.
        step = information.solve(slope, tolerance=np.clip(distance / 10, 1e-3, 0.1))
        distance = np.abs(step).max()
        if distance < 1e-6:
            return point + step, information
        if np.abs(design @ step).max() > SAFE_STEP:
            highest = loss(point) * (1 + 1e-13)
            while loss(point + step) > highest:
                step /= 2
        point = point + step
    raise InputError("These judgements give no finite scores or position effect without a larger ridge.")


def _exact_variance(information: _Information, n: int, centred: bool) -> Floats:
    links = information.transposed @ (information.design * information.link[:, None])
    matrix = links.toarray() + np.diag(information.precision)
    # Pairs say nothing about a common shift. Fix it at any value; centring then removes it.
    matrix[:n, :n] += centred / n
    try:
        covariance = linalg.cho_solve(linalg.cho_factor(matrix), np.eye(len(matrix)))
    except linalg.LinAlgError:
        raise InputError("These pairs leave a score or the position effect open; raise the ridge.") from None
    variance = covariance.diagonal().copy()
    variance[:n] -= centred * (2 * covariance[:n, :n].mean(axis=1) - covariance[:n, :n].mean())
    return variance


def _simulated_variance(information: _Information, n: int, centred: bool, seed: int) -> Floats:
    """Draw errors from the normal approximation, by solving for noisy judgements.

    An item's variance given all the others is known exactly, so only the rest is simulated.
    """
    rng = np.random.default_rng(seed)
    link_sd, prior_sd = np.sqrt(information.link), np.sqrt(information.precision)
    variance = 1 / information.diagonal
    for _ in range(ERROR_DRAWS):
        noise = information.transposed @ rng.normal(0, link_sd) + rng.normal(0, prior_sd)
        error = information.solve(noise, tolerance=1e-3)
        error[:n] -= centred * error[:n].mean()
        variance += (error - noise / information.diagonal) ** 2 / ERROR_DRAWS
    if len(variance) > n:  # the position effect, exactly
        variance[n] = information.solve(np.eye(1, n + 1, n)[0], tolerance=1e-8)[n]
    return variance
