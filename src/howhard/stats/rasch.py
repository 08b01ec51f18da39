"""Rasch difficulties from a response log, by weighted marginal maximum likelihood.

P(right) = expit(ability - difficulty), with abilities drawn from N(0, sigma^2).
"""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import optimize
from scipy.optimize.elementwise import find_root
from scipy.special import expit, logit

from howhard.errors import InputError
from howhard.stats.answer_matrix import AnswerMatrix, answer_matrix, linked_groups
from howhard.stats.inputs import Floats, normal_priors, require_linked
from howhard.stats.rasch_errors import standard_errors
from howhard.stats.rasch_likelihood import Evaluation, Likelihood
from howhard.stats.ties import tie

MAX_ITERATIONS = 500
TOLERANCE = 1e-4  # on the gradient, scaled to be a distance in standard errors
SIGMA_RANGE = (1e-3, 10.0)
EXTREME_CREDIT = 0.3  # the part of one answer by which an all-right or all-wrong item is moved inwards


@dataclass(frozen=True)
class RaschFit:
    """A larger `difficulty` is harder; zero is the mean ability."""

    items: pd.DataFrame  # item_id, difficulty, se, p_correct, n; sorted by id
    sigma: float  # the SD of ability
    converged: bool
    iterations: int
    extreme: list[str]  # items that everyone or no one solved


def fit_rasch(responses: pd.DataFrame, prior: pd.DataFrame | None = None) -> RaschFit:
    """Calibrate one domain's log: user_id, item_id, correct, and optionally session_id and weight.

    Each session is a respondent, weighted by `weight` or else by one over its user's number of
    sessions. Only a respondent's first answer to an item counts (by `timestamp`, or else by row), and a
    blank is missing.

    An item that everyone or no one solved has no finite estimate. It is left out of the fit, then
    placed where its respondents would be expected to give 0.3 wrong, or right, answers.

    `prior` (item_id, difficulty, se) gives normal priors, and the result is then the posterior mode.
    An item with a prior and no answers keeps its prior.
    """
    answers = answer_matrix(responses)
    ids, signs = answers.item_ids, answers.signs
    # Weights that sum to the effective sample size: their unit must not matter against a prior.
    answers = replace(answers, weight=answers.weight * answers.weight.sum() / np.sum(answers.weight**2))
    priors = normal_priors(_NO_PRIOR if prior is None else prior, "difficulty", "se")
    mean, precision = priors.reindex(ids, fill_value=0.0).to_numpy().T
    require_linked(linked_groups(signs), ids, precision > 0, "No respondent answered items of two groups.")

    n = np.bincount(signs.indices)
    extreme = np.abs(signs.T @ np.ones(signs.shape[0])) == n
    free = ~extreme | (precision > 0)
    if not free.any():
        raise InputError("No item has both a right and a wrong answer, so there is nothing to estimate.")
    fitted = answers if free.all() else _only(answers, free)
    objective = _Objective(Likelihood(fitted.signs, fitted.weight), mean[free], precision[free])
    estimate, at_fit, iterations, converged = _minimise(objective)
    sigma = float(estimate[-1])
    if not converged:
        warnings.warn(
            f"The Rasch fit did not converge in {iterations} iterations (ability SD {sigma:.3g}). "
            "The log may be too small, or its answers too orderly, to fix a scale.",
            RuntimeWarning,
            stacklevel=2,
        )

    difficulty, se = np.empty((2, len(ids)))
    difficulty[free] = estimate[:-1]
    curvature = objective.sigma_curvature(estimate, at_fit)
    se[free] = standard_errors(fitted, estimate[:-1], sigma, at_fit, precision[free], curvature)
    if not free.all():
        difficulty[~free], se[~free] = _place_extremes(_only(answers, ~free), at_fit.ability)

    items = pd.DataFrame({"difficulty": tie(difficulty, 1e-9), "se": se, "n": n}, index=ids)
    if len(unseen := priors.drop(ids, errors="ignore")):
        kept = pd.DataFrame({"difficulty": unseen["mean"], "se": unseen["precision"] ** -0.5, "n": 0})
        items = pd.concat([items, kept]).sort_index()
    items.insert(2, "p_correct", expected_p_correct(items["difficulty"], sigma))
    return RaschFit(items.reset_index(names="item_id"), sigma, converged, iterations, list(ids[extreme]))


def expected_p_correct(difficulty: ArrayLike, sigma: float) -> Floats:
    """The share of a population with abilities N(0, sigma^2) that solves an item of this difficulty."""
    # Equal steps are exact to rounding here, provided they resolve both curves.
    z = np.linspace(-9, 9, 2 * int(18 * max(sigma, 1)) + 1)
    density = np.exp(-(z**2) / 2)
    return expit(sigma * z - np.asarray(difficulty, dtype=float)[..., None]) @ (density / density.sum())


def difficulty_for(p_correct: ArrayLike, sigma: float) -> Floats:
    """The inverse of `expected_p_correct`: infinite at 0 and 1, and NaN for NaN."""
    p = np.asarray(p_correct, dtype=float)
    if (outside := (p < 0) | (p > 1)).any():
        raise InputError(f"p_correct holds {p[outside][0]:g}; it must lie between 0 and 1.")
    tail = np.minimum(p, 1 - p)
    root = find_root(lambda b, q: expected_p_correct(b, sigma) - q, (-1.0, 50 + 9 * sigma), args=(tail,))
    return np.sign(0.5 - p) * np.where(tail == 0, np.inf, root.x) + 0.0


_NO_PRIOR = pd.DataFrame({"item_id": [], "difficulty": [], "se": []})


@dataclass(frozen=True)
class _Objective:
    """Minus the log posterior of (difficulties..., sigma)."""

    likelihood: Likelihood
    mean: Floats
    precision: Floats

    def __call__(self, point: Floats) -> Evaluation:
        difficulty, sigma = point[:-1], point[-1]
        at = self.likelihood(difficulty, sigma)
        pull = self.precision * (difficulty - self.mean)
        # Priors are for the first few pupils, too few to fix sigma: it gets a Gamma(2, 1) prior then.
        hold = float(self.precision.any())
        loss = at.loss + pull @ (difficulty - self.mean) / 2 + hold * (sigma - np.log(sigma))
        return replace(at, loss=loss, gradient=at.gradient + np.append(pull, hold * (1 - 1 / sigma)))

    def sigma_curvature(self, point: Floats, at: Evaluation, step: float = 1e-5) -> Floats:
        return (self(np.append(point[:-1], point[-1] + step)).gradient - at.gradient) / step


def _minimise(objective: _Objective) -> tuple[Floats, Evaluation, int, bool]:
    """Descend from the observed proportions, and again whenever the result asks for a finer rule."""
    likelihood = objective.likelihood
    person = logit((likelihood.score + 0.5) / (likelihood.length + 1))
    sigma = max(float(person.std()), 1.0)
    p = (likelihood.solved + 0.25) / (likelihood.answered + 0.5)
    information = likelihood.answered * p * (1 - p)
    observed = -logit(p) * np.sqrt(1 + np.pi * sigma**2 / 8)
    start = observed + (objective.mean - observed) * objective.precision / (objective.precision + information)
    point, iterations = np.append(start, sigma), 0
    likelihood.refine(sigma)
    while True:
        point, at, steps, converged = _descend(objective, point, MAX_ITERATIONS - iterations)
        iterations += steps
        if iterations >= MAX_ITERATIONS or not likelihood.refine(point[-1]):
            return point, at, iterations, converged and bool(point[-1] < 0.999 * SIGMA_RANGE[1])


def _descend(objective: _Objective, start: Floats, max_steps: int) -> tuple[Floats, Evaluation, int, bool]:
    """L-BFGS in units of rough standard errors, which takes a tenth of the steps of EM."""
    likelihood, sigma = objective.likelihood, max(start[-1], 0.5)
    at, last = objective(start), np.zeros(len(start) + 1)
    reliability = likelihood.length / (likelihood.length + 6 / sigma**2)
    # Moving all items together is resisted by the ability distribution alone, so that direction,
    # in which EM crawls, gets a coordinate of its own: the last.
    information = [
        *(at.information + objective.precision),
        (2 * likelihood.weight @ reliability**2 + 1) / sigma**2,
        likelihood.weight @ reliability / sigma**2 + objective.precision.sum(),
    ]
    unit = np.maximum(information, 1e-6) ** -0.5

    def point_at(x: Floats) -> Floats:
        move = x * unit
        return start + np.append(move[:-2] + move[-1], move[-2])

    def loss(x: Floats) -> tuple[float, Floats]:
        nonlocal at, last
        if not np.array_equal(x, last):
            at, last = objective(point_at(x)), x.copy()
        return at.loss, np.append(at.gradient, at.gradient[:-1].sum()) * unit

    low, high = np.full(len(unit), -np.inf), np.full(len(unit), np.inf)
    low[-2], high[-2] = (np.array(SIGMA_RANGE) - start[-1]) / unit[-2]
    options = {"maxiter": max_steps, "gtol": TOLERANCE, "ftol": 0, "maxcor": 20}
    bounds = optimize.Bounds(low, high)
    result = optimize.minimize(loss, last, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # On millions of answers, rounding in the loss can end the search just short of the tolerance.
    remaining = np.clip(result.x - loss(result.x)[1], low, high) - result.x
    return point_at(result.x), at, result.nit, bool(np.abs(remaining).max() < 100 * TOLERANCE)


def _only(answers: AnswerMatrix, items: NDArray[np.bool_]) -> AnswerMatrix:
    return replace(answers, signs=answers.signs[:, np.flatnonzero(items)], item_ids=answers.item_ids[items])


def _place_extremes(answers: AnswerMatrix, ability: Floats) -> tuple[Floats, Floats]:
    """Difficulty and standard error of items with one kind of answer, given everyone's ability."""
    cells = answers.signs.tocoo()
    item, weight = cells.col, answers.weight[cells.row]
    weight = weight * (np.bincount(item, weight) / np.bincount(item, weight**2))[item]
    side = np.sign(np.bincount(item, cells.data))
    # Newton's method on the log of the expected number of unseen outcomes, which is nearly linear.
    difficulty = np.zeros(len(side))
    for _ in range(100):
        unseen = expit(cells.data * (difficulty[item] - ability[cells.row]))
        expected = np.bincount(item, weight * unseen)
        information = np.bincount(item, weight * unseen * (1 - unseen))
        step = np.clip(np.log(EXTREME_CREDIT / expected) * expected / information, -2, 2)
        difficulty += side * step
        if np.abs(step).max() < 1e-10:
            break
    return difficulty, 1 / np.sqrt(information, dtype=float)
