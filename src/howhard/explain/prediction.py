"""Section 4.1: the hypotheses against other predictors of difficulty, and added to each."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from howhard.explain.features import embedding_features, recorded_scores, surface_features
from howhard.explain.items import held_out_ids, training_ids
from howhard.explain.judge_predictors import blend_items, few_shot_scores, pairwise_scores, scored_items
from howhard.judges.asking import gather
from howhard.judges.config import Judge
from howhard.stats.bootstrap import estimate_and_interval, resamples_of
from howhard.stats.regression import ols_predictions, r2_draws
from howhard.study.settings import Study

OURS, ADDED, BEST = "hypotheses", " + hypotheses", "best combination"
FEW_SHOT, PAIRWISE = "few-shot judge", "pairwise judge"
Fit = Callable[[pd.DataFrame, pd.Series, pd.Index], pd.Series]


@dataclass(frozen=True)
class Predictions:
    predicted: pd.DataFrame  # test items by methods
    runs: dict[str, pd.DataFrame]  # for a method that predicts on the scale itself: its single seeds or draws
    weights: pd.Series  # of the best combination


def lasso_predictions(features: pd.DataFrame, difficulty: pd.Series, train: pd.Index) -> pd.Series:
    """As `ols_predictions`, for more columns than least squares can bear."""
    known = features.dropna()
    train = train.intersection(known.index)
    lasso = LassoCV(alphas=12, eps=0.03, tol=1e-3, precompute=True, cv=KFold(5, shuffle=True, random_state=0))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # at penalties that lose anyway
        model = make_pipeline(StandardScaler(), lasso).fit(known.loc[train].to_numpy(), difficulty[train])
    return pd.Series(model.predict(known.to_numpy()), known.index).reindex(features.index)


def blended(scores: pd.DataFrame, difficulty: pd.Series, blend: pd.Index) -> tuple[pd.Series, pd.Series]:
    """Scores summed with the weights, none negative, that fit the `blend` items best; and those weights."""
    known = scores.loc[blend].dropna()
    if len(known) <= scores.shape[1]:
        return pd.Series(np.nan, scores.index), pd.Series(np.nan, scores.columns)
    model = LinearRegression(positive=True).fit(known.to_numpy(), difficulty[known.index])
    weights = pd.Series(model.coef_, scores.columns)
    return model.intercept_ + scores.loc[:, weights > 0] @ weights[weights > 0], weights


def _judged_scores(judge: Judge, study: Study, items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    methods = [
        (FEW_SHOT, few_shot_scores, study.explain.few_shot_draws),
        (PAIRWISE, pairwise_scores, study.explain.pairs_per_item),
    ]
    jobs = {method: partial(score, judge, study, items) for method, score, count in methods if count}
    return dict(zip(jobs, gather(jobs.values()), strict=True))


def predict(study: Study, judge: Judge, items: pd.DataFrame, matches: pd.DataFrame) -> Predictions:
    """Every method's predictions for the test items. No test item's difficulty is read."""
    train, test, blend = training_ids(items), held_out_ids(items), pd.Index(blend_items(study, items).item_id)
    difficulty = items.set_index("item_id").difficulty[train]
    features: dict[str, tuple[Fit, pd.DataFrame]] = {
        OURS: (ols_predictions, matches),
        "surface": (ols_predictions, surface_features(items)),
        "embedding": (lasso_predictions, embedding_features(items, study.explain.embedding)),
    }
    predicted, scores = {}, {}
    for method, (fit, values) in features.items():
        predicted[method] = fit(values, difficulty, train)[test]
        scores[method] = pd.concat([fit(values, difficulty, train.difference(blend))[blend], predicted[method]])
        if method != OURS:
            predicted[method + ADDED] = fit(pd.concat([values, matches], axis=1), difficulty, train)

    runs = {name: recorded_scores(study, name, scored_items(study, items)) for name in study.explain.predictions}
    runs |= _judged_scores(judge, study, items)
    for method, values in runs.items():
        scores[method] = values.mean(axis=1)
        predicted[method] = blended(pd.DataFrame(scores)[[method]], difficulty, blend)[0]
        predicted[method + ADDED] = blended(pd.DataFrame(scores)[[method, OURS]], difficulty, blend)[0]
    predicted[BEST], weights = blended(pd.DataFrame(scores), difficulty, blend)
    runs.pop(PAIRWISE, None)  # its scores have a scale of their own
    return Predictions(pd.DataFrame(predicted).reindex(test), runs, weights)


def prediction_table(study: Study, items: pd.DataFrame, predictions: Predictions) -> pd.DataFrame:
    """prediction.csv: each method's test R² with a 95% interval, and the `gain` from adding the hypotheses.

    `r2_single` is the paper's way to score seeds and draws: each as it stands, then the mean.
    """
    predicted = predictions.predicted
    difficulty = items.set_index("item_id").difficulty[predicted.index]
    counts, rows = resamples_of(len(difficulty), study.resamples, study.seed), []
    for method, values in predicted.items():
        draws = r2_draws(values, difficulty, counts)
        row = dict(zip(["r2", "low", "high"], estimate_and_interval(draws), strict=True)) | {"n_items": values.count()}
        if (alone := method.removesuffix(ADDED)) != method:
            gain = draws - r2_draws(predicted[alone].where(values.notna()), difficulty, counts)
            row |= dict(zip(["gain", "gain_low", "gain_high"], estimate_and_interval(gain), strict=True))
        if method in predictions.runs:
            single = predictions.runs[method].apply(lambda run: r2_draws(run, difficulty, counts[:1])[0])
            row |= {"r2_single": single.mean(), "runs": len(single)}
        rows.append({"method": method} | row)
    columns = ["method", "r2", "low", "high", "n_items", "gain", "gain_low", "gain_high", "r2_single", "runs"]
    table = pd.DataFrame(rows, columns=columns).astype({"runs": "Int64"})
    return table.assign(paper=table.method.map(study.explain.paper).astype(float))
