"""Rasch difficulties from a response log, by marginal maximum likelihood.

P(right) = expit(ability - difficulty). Abilities start from N(0, sigma^2), and may move between sessions.
"""

import warnings
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize.elementwise import find_root
from scipy.special import expit

from howhard.errors import InputError
from howhard.stats.answer_matrix import Ability, AnswerMatrix, answer_matrix, linked_groups
from howhard.stats.inputs import Floats, normal_priors, require_linked, with_unseen
from howhard.stats.rasch_abilities import Population
from howhard.stats.rasch_errors import standard_errors
from howhard.stats.rasch_likelihood import Likelihood
from howhard.stats.rasch_search import Objective, minimise
from howhard.stats.ties import tie

EXTREME_CREDIT = 0.3  # the part of one answer by which an all-right or all-wrong item is moved inwards
_NO_PRIOR = pd.DataFrame({"item_id": [], "difficulty": [], "se": []})


@dataclass(frozen=True)
class RaschFit:
    """A larger `difficulty` is harder. Zero is the mean ability in a first session, or the prior's zero.

    `p_correct` is for pupils with abilities N(0, sigma^2) who meet the item for the first time.
    """

    items: pd.DataFrame  # item_id, difficulty, se, p_correct, n; sorted by id
    abilities: pd.DataFrame  # user_id, session (from 1, in time order), ability, se, n
    population: Population
    population_se: dict[str, float]  # of those of growth, practice and mean that were estimated
    converged: bool
    iterations: int
    extreme: list[str]  # items that everyone or no one solved
    answers: AnswerMatrix = field(repr=False)  # those that counted, with a row for each of `abilities`

    @property
    def sigma(self) -> float:
        """The SD of ability in a first session."""
        return self.population.sigma


def fit_rasch(
    responses: pd.DataFrame, prior: pd.DataFrame | None = None, ability: Ability = "walk", *, errors: bool = True
) -> RaschFit:
    """Calibrate one domain's log: user_id, item_id, correct, and optionally session_id, timestamp and weight.

    `ability` says how a user's sessions hang together:

    - "walk": ability takes a random step from each session to the next, and an item that is met again
      may be easier. This stays right when a platform chose the items from earlier answers.
    - "session": each session is a new respondent, weighted by one over its user's sessions, as in paper 1.
    - "fixed": a user has one ability, and all their answers are one session.

    Only the first answer to an item in a session counts (by `timestamp`, or else by row), and a blank
    is missing. Beside a column `max_points`, `correct` holds points, and counts as their share.

    An item that everyone or no one solved has no finite estimate. It is left out of the fit, then
    placed where its respondents would be expected to give 0.3 wrong, or right, answers.

    `prior` (item_id, difficulty, se) gives normal priors, and the result is then the posterior mode. The
    priors fix the scale's zero, and these users' mean ability is estimated. An item with a prior and no
    answers keeps its prior.

    Without `errors`, the standard errors of the fitted items and of the population are NaN, which saves time.
    """
    answers = answer_matrix(responses, ability)
    ids = answers.item_ids
    # Weights that sum to the effective sample size: their unit must not matter against a prior.
    weight = answers.weight[answers.step == 0]
    answers = replace(answers, weight=answers.weight * weight.sum() / np.sum(weight**2))
    priors = normal_priors(_NO_PRIOR if prior is None else prior, "difficulty", "se")
    mean, precision = priors.reindex(ids, fill_value=0.0).to_numpy().T
    cause = 'No session has items of two groups; ability = "walk" links a user\'s sessions.'
    require_linked(
        linked_groups(answers), ids, precision > 0, cause if ability == "session" else "No user answered two groups."
    )

    n, solved = np.bincount(answers.item), answers.credit.sum(axis=0)
    extreme = (solved == 0) | (solved == n)
    free = ~extreme | (precision > 0)
    if not free.any():
        raise InputError("No item has both a right and a wrong answer, so there is nothing to estimate.")
    objective = Objective(Likelihood(answers.only(free)), mean[free], precision[free])
    point, at_fit, iterations, converged = minimise(objective)
    difficulty, se = np.empty((2, len(ids)))
    difficulty[free], population = objective.estimates(point)
    if not converged:
        warnings.warn(
            f"The Rasch fit did not converge in {iterations} iterations (ability SD {population.sigma:.3g}). "
            "The log may be too small, or its answers too orderly, to fix a scale.",
            RuntimeWarning,
            stacklevel=2,
        )

    abilities = _abilities(answers, at_fit.ability + population.mean, np.sqrt(at_fit.ability_variance))
    if not free.all():
        difficulty[~free], se[~free] = _place_extremes(answers.only(~free), abilities.ability.to_numpy(), population)
    if errors:
        found = standard_errors(objective.information(point, at_fit), *objective.sd_curvature(point, at_fit))
        se[free], effects_se = np.split(found, [free.sum()])
    else:
        se[:], effects_se = np.nan, np.full(len(objective.effects), np.nan)

    items = with_unseen(pd.DataFrame({"difficulty": tie(difficulty, 1e-9), "se": se}, ids), priors, "difficulty")
    items["p_correct"] = expected_p_correct(items["difficulty"], population.sigma)
    items["n"] = pd.Series(n, ids).reindex(items.index, fill_value=0)
    return RaschFit(
        items=items.reset_index(names="item_id"),
        abilities=abilities,
        population=population,
        population_se=dict(zip(objective.effects, effects_se.tolist(), strict=True)),
        converged=converged,
        iterations=iterations,
        extreme=list(ids[extreme]),
        answers=answers,
    )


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


def _abilities(answers: AnswerMatrix, ability: Floats, se: Floats) -> pd.DataFrame:
    user = answers.user
    session = np.arange(len(user)) - np.searchsorted(user, user) + 1
    user_id = pd.Categorical.from_codes(user, answers.user_ids)
    return pd.DataFrame({"user_id": user_id, "session": session, "ability": ability, "se": se, "n": answers.length})


def _place_extremes(answers: AnswerMatrix, ability: Floats, population: Population) -> tuple[Floats, Floats]:
    """Difficulty and standard error of items with one kind of answer, given each session's ability."""
    item, weight, sign = answers.item, answers.by_answer(answers.weight), 2 * answers.credit.data - 1
    ability = answers.by_answer(ability) + population.practice * answers.again
    weight = weight * (np.bincount(item, weight) / np.bincount(item, weight**2))[item]
    side = np.sign(np.bincount(item, sign))
    # Newton's method on the log of the expected number of unseen outcomes, which is nearly linear.
    difficulty = np.zeros(len(side))
    for _ in range(100):
        unseen = expit(sign * (difficulty[item] - ability))
        expected = np.bincount(item, weight * unseen)
        information = np.bincount(item, weight * unseen * (1 - unseen))
        step = np.clip(np.log(EXTREME_CREDIT / expected) * expected / information, -2, 2)
        difficulty += side * step
        if np.abs(step).max() < 1e-10:
            break
    return difficulty, 1 / np.sqrt(information, dtype=float)
