"""One score from several predictors of difficulty, with weights that the anchors choose.

The predictors are the columns of a table with a row per item, each standardised. `group` gives each item's
domain: only differences within a domain count.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howhard.stats.anchors import ALPHA, correlation_test, within_groups
from howhard.stats.inputs import Codes, Floats

PENALTY = 8.0  # of the ridge regression. It pulls the weights towards equal ones, about as hard as this many anchors
OTHERS_SIZE = 0.6  # a predictor that is no judge is shrunk more, since nothing but the anchors speaks for it
FOLDS = 10


@dataclass(frozen=True)
class Weighing:
    score: pd.Series  # by item. An anchor's comes from weights that did not see it, so it can test them
    predictors: pd.DataFrame  # by predictor: weight (their sizes add up to 1), r_anchors and its one-sided p


def weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Of each row, over the values that it has."""
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(values) @ weights / (~np.isnan(values) @ np.abs(weights))


def _tests(x: Floats, y: Floats, group: Codes) -> Floats:
    """A row of r and a row of p, with a column for each predictor."""
    tests = []
    for column in x.T:
        has = ~np.isnan(column)
        tests.append(correlation_test(column[has], y[has], group[has]) if has.any() else (np.nan, np.nan))
    return np.transpose(tests)


def _weights(x: Floats, y: Floats, group: Codes, is_judge: np.ndarray, unaided: Floats) -> Floats:
    """Ridge weights for the predictors that pass their test. A judge must run the right way; others run either way."""
    from sklearn.linear_model import Ridge  # slow to import, and one judge alone does not need it

    r, p = _tests(x, y, group)
    passes = np.where(is_judge, p < ALPHA, np.minimum(p, 1 - p) < ALPHA / 2 / max(np.sum(~is_judge), 1))
    if not passes.any():  # too few anchors to tell: the judges count as far as they seem to run the right way
        forwards = is_judge * np.nan_to_num(r).clip(0) ** 2
        return forwards if forwards.any() else unaided
    signs, weights = np.sign(r[passes]), np.zeros(len(r))
    size = signs * np.where(is_judge[passes], 1, OTHERS_SIZE)
    # A value that is missing is taken to be the mean of the item's others.
    signed = x[:, passes] * signs
    filled = np.where(np.isnan(signed), np.nan_to_num(weighted_mean(signed, np.ones(len(signs))))[:, None], signed)
    ridge = Ridge(PENALTY, fit_intercept=False, positive=True)
    centred = within_groups(y, group)
    weights[passes] = size * ridge.fit(within_groups(filled, group) * np.abs(size), centred / centred.std()).coef_
    return weights if weights.any() else unaided


def _unaided_weights(x: Floats, group: Codes, is_judge: np.ndarray) -> Floats:
    """Equal weights for the judges. Among three or more, one that goes clearly against the rest gets none."""
    weights = is_judge.astype(float) if is_judge.any() else np.ones(len(is_judge))
    while is_judge.any() and weights.sum() >= 3:
        against = np.zeros(len(weights))
        for judge in np.flatnonzero(weights):
            rest = weighted_mean(x, np.where(np.arange(len(weights)) == judge, 0, weights))
            has = ~np.isnan(rest)
            against[judge] = np.nan_to_num(_tests(x[has][:, [judge]], rest[has], group[has])[1, 0])
        if against.max() <= 1 - ALPHA:
            break
        weights[against.argmax()] = 0
    return weights


def weigh(predictors: pd.DataFrame, known: pd.Series, group: pd.Series, judges: Sequence[str]) -> Weighing:
    """The weighted mean of the predictors. `known` is NaN except for anchors; with too few, only judges count."""
    x, y, codes = predictors.to_numpy(dtype=float), known.to_numpy(dtype=float), pd.factorize(group)[0]
    is_judge, anchors = predictors.columns.isin(judges), np.flatnonzero(known.notna())
    weights = unaided = _unaided_weights(x, codes, is_judge)
    r, p = _tests(x[anchors], y[anchors], codes[anchors])
    score = weighted_mean(x, weights)
    if len(weights) > 1 and not np.isnan(r).all():
        weights = _weights(x[anchors], y[anchors], codes[anchors], is_judge, unaided)
        score = weighted_mean(x, weights)
        for fold in range(min(FOLDS, len(anchors))):
            left_out, rest = anchors[fold::FOLDS], np.delete(anchors, slice(fold, None, FOLDS))
            score[left_out] = weighted_mean(x[left_out], _weights(x[rest], y[rest], codes[rest], is_judge, unaided))
    table = pd.DataFrame({"weight": weights / np.abs(weights).sum(), "r_anchors": r, "p": p}, predictors.columns)
    return Weighing(pd.Series(score, predictors.index), table)
