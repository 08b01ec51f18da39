"""Which items work as the Rasch model expects, and how reliably they measure the pupils."""

import numpy as np
import pandas as pd
from scipy.special import bdtr, expit

from howhard.stats.inputs import Floats
from howhard.stats.rasch import RaschFit

TOO_FEW = "too few answers"
MISKEYED = "probably miskeyed"
BELOW_CHANCE = "below chance"
NO_SEPARATION = "does not separate pupils"
FEWEST_ANSWERS = 20
# Three Gauss-Hermite nodes, in posterior SDs, with their weights.
_POSTERIOR = ((-np.sqrt(3), 1 / 6), (0.0, 2 / 3), (np.sqrt(3), 1 / 6))


def analyse_items(fit: RaschFit, n_options: pd.Series | None = None) -> pd.DataFrame:
    """item_id, discrimination, infit, outfit, over_chance and flag, which is blank when all is well.

    `n_options`, by item id, says how many options a multiple-choice item has. `over_chance` is then its
    share of right answers less that of blind guessing.
    """
    answers = fit.answers
    item, credit, n = answers.item, answers.credit.data, np.bincount(answers.item)
    difficulty = fit.items.set_index("item_id").difficulty[answers.item_ids].to_numpy()
    ability, se = answers.by_answer(fit.abilities.ability.to_numpy()), answers.by_answer(fit.abilities.se.to_numpy())
    logit = ability + fit.population.practice * answers.again - difficulty[item]

    def mean(values: Floats) -> Floats:
        return np.bincount(item, values) / n

    # Each answer's residual and variance, averaged over what the pupil's ability may be.
    residual, variance, squared, outfit = np.zeros((4, len(item)))
    for node, weight in _POSTERIOR:
        p = expit(np.clip(logit + node * se, -30, 30))
        residual += weight * (credit - p)
        variance += weight * p * (1 - p)
        squared += weight * (credit - p) ** 2
        outfit += weight * (credit - p) ** 2 / (p * (1 - p))

    # Take this answer out of the pupil's ability again, and predict it from the rest.
    rest_variance = se**2 / np.maximum(1 - variance * se**2, 0.2)
    own_part = rest_variance * residual
    predicted = expit((logit - own_part) / np.sqrt(1 + np.pi * rest_variance / 8))
    # Scores compare only if everyone had the same items.
    same_test = (answers.length == len(n)).all()
    rest = answers.by_answer(answers.credit.sum(axis=1)) - credit if same_test else ability - own_part
    rest -= mean(rest)[item]
    observed, expected = mean(credit * rest), mean(predicted * rest)
    spread = np.sqrt(np.maximum(mean(credit**2) - mean(credit) ** 2, 0) * mean(rest**2))
    discrimination = np.clip(observed / np.where(spread > 1e-9, spread, np.nan), -1, 1)
    shortfall_se = np.sqrt(mean(predicted * (1 - predicted) * rest**2) / n)

    chance = 1 / (pd.Series() if n_options is None else n_options).reindex(answers.item_ids).to_numpy(dtype=float)
    # Each flag needs evidence beyond luck. The first that applies is given.
    flags = {
        TOO_FEW: n < FEWEST_ANSWERS,
        MISKEYED: discrimination * np.sqrt(n) < -1.96,
        BELOW_CHANCE: bdtr(np.bincount(item, credit), n, chance) < 0.05,
        NO_SEPARATION: (observed < expected / 2) & (observed < expected - 2.33 * shortfall_se),
    }
    return pd.DataFrame(
        {
            "item_id": answers.item_ids,
            "discrimination": discrimination,
            "infit": np.where(answers.item_ids.isin(fit.extreme), np.nan, mean(squared) / mean(variance)),
            "outfit": np.where(answers.item_ids.isin(fit.extreme), np.nan, mean(outfit)),
            "over_chance": mean(credit) - chance,
            "flag": np.select(list(flags.values()), list(flags), ""),
        }
    )


def reliability(abilities: pd.DataFrame) -> float:
    """The share of the variance in ability that the estimates capture: the EAP reliability."""
    captured = abilities.ability.var()
    return float(captured / (captured + (abilities.se**2).mean()))
