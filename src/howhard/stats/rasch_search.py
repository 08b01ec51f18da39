"""The search for the difficulties and the population that make a log most likely."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize
from scipy.special import logit

from howhard.stats.inputs import Codes, Floats
from howhard.stats.rasch_abilities import Population
from howhard.stats.rasch_information import Information
from howhard.stats.rasch_likelihood import Evaluation, Likelihood

MAX_ITERATIONS = 500
TOLERANCE = 1e-4  # on the gradient, scaled to be a distance in standard errors
WALK_TOLERANCE = 1e-2  # the same for a walk, whose every evaluation costs more
SIGMA_RANGE = (1e-3, 10.0)
# The SDs of weak normal priors around 0. They settle what a log cannot show, such as growth if no item recurs.
EFFECT_SD = {"growth": 0.5, "practice": 0.25, "mean": 3.0}


@dataclass(frozen=True)
class Objective:
    """Minus the log posterior of a point: the difficulties, then the values of the population."""

    likelihood: Likelihood
    prior_mean: Floats  # of each difficulty
    prior_precision: Floats

    @property
    def sds(self) -> list[str]:
        """The standard deviations that this log has."""
        return ["sigma", "step_sd"] if self.likelihood.walk else ["sigma"]

    @property
    def effects(self) -> list[str]:
        """The shifts of ability that this log has. Only priors on items leave room for a mean."""
        has = {"growth": self.likelihood.walk, "practice": self.likelihood.meetings > 1}
        return [name for name, given in (has | {"mean": self.prior_precision.any()}).items() if given]

    def places(self, names: list[str]) -> Codes:
        """Where these values of the population stand in a point."""
        return self.likelihood.n_items + np.array([Population._fields.index(name) for name in names], np.intp)

    @property
    def linear(self) -> Codes:
        """Where the difficulties and the effects stand."""
        return np.append(np.arange(self.likelihood.n_items), self.places(self.effects))

    @property
    def precision(self) -> Floats:
        """Of the priors on the difficulties and the effects."""
        return np.append(self.prior_precision, [EFFECT_SD[name] ** -2 for name in self.effects])

    def split(self, point: Floats) -> tuple[Floats, Population]:
        return point[: self.likelihood.n_items], Population(*point[self.likelihood.n_items :].tolist())

    def estimates(self, point: Floats) -> tuple[Floats, Population]:
        """As `split`, with the SD that the steps really have on the grid."""
        difficulty, population = self.split(point)
        walk = self.likelihood.walk
        return difficulty, population._replace(step_sd=walk.step_sd(population) if walk else 0.0)

    def __call__(self, point: Floats) -> Evaluation:
        difficulty, population = self.split(point)
        at = self.likelihood(difficulty, population)
        distance = np.append(difficulty - self.prior_mean, point[self.places(self.effects)])
        loss, gradient = at.loss + float(self.precision @ distance**2) / 2, at.gradient.copy()
        gradient[self.linear] += self.precision * distance
        if self.prior_precision.any():
            # Priors are for the first few pupils, too few to fix sigma: it gets a Gamma(2, 1) prior then.
            loss += population.sigma - np.log(population.sigma)
            gradient[self.places(["sigma"])] += 1 - 1 / population.sigma
        return replace(at, loss=loss, gradient=gradient)

    def information(self, point: Floats, at: Evaluation) -> Information:
        return Information(self.likelihood.answers, *self.estimates(point), at, self.effects, self.precision)

    def sd_curvature(self, point: Floats, at: Evaluation, step: float = 1e-5) -> tuple[Floats, Floats]:
        """The Hessian's columns for the SDs: their rows for the difficulties and effects, and their own."""
        places = self.places(self.sds)
        moved = [point + step * (np.arange(len(point)) == place) for place in places]
        columns = np.column_stack([(self(near).gradient - at.gradient) / step for near in moved])
        return columns[self.linear], columns[places]


def minimise(objective: Objective) -> tuple[Floats, Evaluation, int, bool]:
    """The best point, the likelihood there, the iterations that it took, and whether the search converged."""
    likelihood, point, iterations = objective.likelihood, _start(objective), 0
    likelihood.refine(objective.split(point)[1].sigma)
    at = objective(point)
    # A walk starts far from its optimum, so its units are worked out afresh after a few steps.
    allowed = 5 if likelihood.walk else MAX_ITERATIONS
    while True:
        point, at, steps, converged = _descend(objective, point, at, min(allowed, MAX_ITERATIONS - iterations))
        iterations += max(steps, 1)
        sigma = objective.split(point)[1].sigma
        refined = iterations < MAX_ITERATIONS and likelihood.refine(sigma)
        if iterations >= MAX_ITERATIONS or not (refined or (steps == allowed and not converged)):
            return point, at, iterations, converged and sigma < 0.999 * SIGMA_RANGE[1]
        if refined:
            at = objective(point)
        allowed = max(allowed, 25)


def _start(objective: Objective) -> Floats:
    """A first guess, from the observed proportions and the priors."""
    likelihood, answers = objective.likelihood, objective.likelihood.answers
    sigma = max(float(logit((likelihood.score + 0.5) / (answers.length + 1)).std()), 1.0)
    answered = answers.holding(answers.by_answer(answers.weight)).sum(axis=0)
    p = (answers.credit.T @ answers.weight + 0.25) / (answered + 0.5)
    observed = -logit(p) * np.sqrt(1 + np.pi * sigma**2 / 8)
    trust = objective.prior_precision / (objective.prior_precision + answered * p * (1 - p))
    return np.append(observed + (objective.prior_mean - observed) * trust, Population(sigma, step_sd=0.3))


def _units(objective: Objective, point: Floats, at: Evaluation) -> tuple[Floats, Floats]:
    """Moves of about one standard error: of each value alone, and, as columns, of many together.

    Moving all items together is resisted by the ability distribution alone. EM crawls in such directions.
    """
    answers, (_, population) = objective.likelihood.answers, objective.split(point)
    sigma, first = max(population.sigma, 0.5), answers.step == 0
    length = np.add.reduceat(answers.length, np.flatnonzero(first))
    weight, reliability = answers.weight[first], length / (length + 6 / sigma**2)
    alone = np.zeros(len(point))
    alone[: len(at.information)] = np.maximum(at.information + objective.prior_precision, 1e-6) ** -0.5
    alone[objective.places(["sigma"])] = sigma / np.sqrt(2 * weight @ reliability**2 + 1)
    if objective.likelihood.walk:
        signal = population.step_sd**2 * (answers.length[~first] + 1) / 6  # a step's variance over the noise
        shown = signal**2 * (signal + 2) / (signal**2 + 4 * signal) ** 1.5
        alone[objective.places(["step_sd"])] = population.step_sd / np.sqrt(2 * answers.weight[~first] @ shown + 1)
    if not objective.effects:
        together = np.zeros((len(point), 1))
        together[objective.linear] = sigma / np.sqrt(max(weight @ reliability, 1e-6))
        return alone, together
    information = objective.information(point, at)
    slow, within = information.slow_directions()
    values, vectors = np.linalg.eigh(within)
    alone[objective.linear] = information.diagonal() ** -0.5
    together = np.zeros((len(point), len(values)))
    together[objective.linear] = slow @ vectors * np.sqrt(np.maximum(1 / np.abs(values) - 1, 0))
    return alone, together


def _descend(
    objective: Objective, start: Floats, at: Evaluation, max_steps: int
) -> tuple[Floats, Evaluation, int, bool]:
    """L-BFGS in units of rough standard errors, which takes a tenth of the steps of EM."""
    alone, together = _units(objective, start, at)
    last = np.zeros(len(start) + together.shape[1])

    def point_at(x: Floats) -> Floats:
        return start + alone * x[: len(start)] + together @ x[len(start) :]

    def loss(x: Floats) -> tuple[float, Floats]:
        nonlocal at, last
        if not np.array_equal(x, last):
            at, last = objective(point_at(x)), x.copy()
        return at.loss, np.append(alone * at.gradient, at.gradient @ together)

    walk = objective.likelihood.walk
    ranges = [SIGMA_RANGE, (0.3 * walk.spacing, 5.0)] if walk else [SIGMA_RANGE]
    low, high = np.full(len(last), -np.inf), np.full(len(last), np.inf)
    for place, limits in zip(objective.places(objective.sds), ranges, strict=True):
        low[place], high[place] = (np.array(limits) - start[place]) / alone[place]
    tolerance = WALK_TOLERANCE if walk else TOLERANCE
    options = {"maxiter": max_steps, "gtol": tolerance, "ftol": 0, "maxcor": 20}
    bounds = optimize.Bounds(low, high)
    result = optimize.minimize(loss, last, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    # On millions of answers, rounding in the loss can end the search just short of the tolerance.
    remaining = np.clip(result.x - loss(result.x)[1], low, high) - result.x
    return point_at(result.x), at, result.nit, bool(np.abs(remaining).max() < tolerance + 100 * TOLERANCE)
