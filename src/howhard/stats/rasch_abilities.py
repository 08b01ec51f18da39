"""Two ways to integrate out the unknown abilities: for sessions that stand alone, and along a walk.

Both turn the integral into a sum over a set of abilities, the nodes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import roots_hermitenorm, softmax

from howhard.stats.inputs import Codes, Floats

NODES = 60  # the paper's rule, and our coarsest
LEAST_LOG = -100  # smaller terms count for nothing, and their underflow is slow
FURTHEST = 30  # logits, or SDs, beyond which no rule is widened


class Population(NamedTuple):
    """What the model says about the pupils, in logits."""

    sigma: float  # the SD of ability in a first session
    step_sd: float = 0.0  # the SD of the change from one session to the next
    growth: float = 0.0  # the mean of that change
    practice: float = 0.0  # how much easier an item is when it is met again
    mean: float = 0.0  # of ability in a first session


@dataclass
class Bell:
    """Gauss-Hermite quadrature over N(0, sigma^2), for sessions of up to `longest` answers."""

    longest: int
    n_nodes: int = 0
    reach: float = 6.0  # nodes further out, in SDs, carry no weight and are skipped

    def nodes(self, population: Population) -> Floats:
        return population.sigma * _gauss_hermite(self.n_nodes, self.reach)[0]

    def log_weights(self) -> Floats:
        return _gauss_hermite(self.n_nodes, self.reach)[1]

    def refine(self, sigma: float, edge_mass: Floats) -> bool:
        """Become fine and wide enough, given the most mass on each outer node. Say whether anything changed."""
        before = self.n_nodes, self.reach
        # Nodes lie pi * sigma / sqrt(n) apart; this n makes that the SD of the narrowest posterior.
        needed = np.pi**2 * (1 + sigma**2 * self.longest / 4)
        if self.n_nodes < 0.6 * needed:
            self.n_nodes = max(NODES, int(needed))
        if edge_mass.sum() > 1e-3 and self.reach < FURTHEST:
            self.reach *= 1.5
        return (self.n_nodes, self.reach) != before


@dataclass
class Walk:
    """An even grid on which ability starts at N(0, sigma^2) and moves by N(growth, step_sd^2) a session."""

    spacing: float
    low: float = -6.0
    high: float = 6.0

    def nodes(self, population: Population) -> Floats:
        return self.spacing * np.arange(
            round(self.low / self.spacing), round(self.high / self.spacing) + 1, dtype=np.float64
        )

    def log_start(self, population: Population) -> Floats:
        """The log chance of each node in a first session."""
        z = self.nodes(population) / population.sigma
        scale = max(np.sqrt(2 * np.pi) * population.sigma / self.spacing, np.exp(-(z**2) / 2).sum())
        return np.maximum(-(z**2) / 2 - np.log(scale), LEAST_LOG)

    def moves(self, population: Population) -> tuple[Floats, Floats]:
        """The changes of ability that the grid allows, and the chance of each.

        This is the normal curve, tilted so that its mean stays `growth` where it is narrower than the grid.
        """
        n_nodes = len(self.nodes(population))
        change = self.spacing * np.arange(1 - n_nodes, n_nodes, dtype=np.float64)

        def chance(centre: float) -> Floats:
            return softmax(-(((change - centre) / population.step_sd) ** 2) / 2)

        centre = brentq(lambda centre: chance(centre) @ change - population.growth, -1e3, 1e3, xtol=1e-14)
        return change, chance(centre)

    def log_transition(self, population: Population) -> Floats:
        """The log chance to go from the node of a row to the node of a column."""
        log_chance = np.log(self.moves(population)[1] + np.exp(LEAST_LOG))
        place = np.arange(len(self.nodes(population)))
        return log_chance[place - place[:, None] + place[-1]]

    def step_sd(self, population: Population) -> float:
        """The SD of the moves on the grid. It is under `population.step_sd` where that is under the spacing."""
        change, chance = self.moves(population)
        return float(np.sqrt(chance @ (change - population.growth) ** 2))

    def refine(self, sigma: float, edge_mass: Floats) -> bool:
        """Widen the grid where the average posterior reaches its edge. Say whether anything changed."""
        before = self.low, self.high
        if edge_mass[0] > 2e-5 and self.low > -FURTHEST:
            self.low *= 1.3
        if edge_mass[1] > 2e-5 and self.high < FURTHEST:
            self.high *= 1.3
        return (self.low, self.high) != before


def forward_backward(
    likelihood: Floats, walkers: Codes, weight: Floats, start: Floats, transition: Floats
) -> tuple[Floats, Floats, Floats]:
    """Each session's posterior given its whole walk, its likelihood given the sessions before it, and the
    expected number of moves between each two nodes.

    The rows hold all first sessions, then all second ones, and so on, with the longest walks first.
    `walkers` counts the rows of each step.
    """
    steps = [slice(*ends) for ends in pairwise(np.append(0, walkers.cumsum()).tolist())]
    # The rows of each step but the first, after the rows that the same walks had a step earlier.
    links = [(slice(last.start, last.start + rows.stop - rows.start), rows) for last, rows in pairwise(steps)]
    posterior, marginal = np.empty_like(likelihood), np.empty(len(likelihood))
    # Forwards: what the sessions so far say about ability.
    for going_on, rows in [(None, steps[0]), *links]:
        expected = start if going_on is None else posterior[going_on] @ transition
        marginal[rows] = np.vecdot(expected, likelihood[rows])
        likelihood[rows] *= 1 / marginal[rows, None]
        np.multiply(expected, likelihood[rows], out=posterior[rows])
    # Backwards: add what the later sessions say.
    moves = np.zeros_like(transition)
    for going_on, later in reversed(links):
        moves += (posterior[going_on].T * weight[later]) @ likelihood[later]
        future = likelihood[later] @ transition.T
        posterior[going_on] *= future
        likelihood[going_on] *= future
    return posterior, marginal, moves * transition


def derivative(function: Callable[[Population], Floats], population: Population, name: str) -> Floats:
    """How a cheap function changes with one of the population's values, by a central difference."""
    up, down = (function(population._replace(**{name: getattr(population, name) + step})) for step in (1e-6, -1e-6))
    return (up - down) / 2e-6


@lru_cache(maxsize=32)
def _gauss_hermite(n_nodes: int, reach: float) -> tuple[Floats, Floats]:
    """Nodes and log weights for a standard normal."""
    z, weight = roots_hermitenorm(n_nodes)
    kept = np.abs(z) <= reach
    return z[kept], np.log(weight[kept] / weight.sum())
