import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import PredefinedSplit

from howhard.explain.prediction import blended
from howhard.explain.selection import fit_against_null, stability_selection
from howhard.stats import lasso
from howhard.stats.bootstrap import resamples_of
from howhard.stats.ceiling import r2_ceiling
from howhard.stats.rasch import fit_rasch
from howhard.stats.regression import adjusted_r2, ols, r2_interval, separation
from howhard.study.job_settings import Explain

QUICK = Explain(subsamples=20, permutations=19)


def planted(seed, n=200, columns=25, weights=(1.5, -1.0, 1.0)):
    """Correlated 0/1 columns, of which the first few matter."""
    rng = np.random.default_rng(seed)
    latent = rng.normal(size=(n, 3)) @ rng.normal(0, 0.5, (3, columns)) + rng.normal(size=(n, columns))
    matches = pd.DataFrame((latent > 0.5) * 1.0).add_prefix("h")
    return matches, matches.iloc[:, : len(weights)] @ np.array(weights) + rng.normal(size=n)


@pytest.mark.parametrize("seed", range(4))
def test_lasso_agrees_with_scikit_learn(seed, monkeypatch):
    monkeypatch.setattr(lasso, "TOLERANCE", 1e-8)
    matches, y = planted(seed)
    x, outcomes = stats.zscore(matches.to_numpy()), stats.zscore(np.column_stack([y, y + 2 * matches.h9]))
    subsamples = np.array([np.random.default_rng(k).permutation(200)[:150] for k in range(2)])
    weights = lasso.lasso_cv(x, outcomes, subsamples)
    for k, rows in enumerate(subsamples):
        for column in range(2):
            folds = PredefinedSplit(np.arange(150) % 5)
            reference = LassoCV(alphas=16, eps=0.01, cv=folds, tol=1e-10).fit(x[rows], outcomes[rows, column])
            assert weights[k, :, column] == pytest.approx(reference.coef_, abs=1e-5)


def test_default_tolerance_gives_the_same_frequencies(monkeypatch):
    matches, y = planted(0)
    quick = stability_selection(matches, y, Explain()).ranking.set_index("hypothesis").frequency
    monkeypatch.setattr(lasso, "TOLERANCE", 1e-7)
    exact = stability_selection(matches, y, Explain()).ranking.set_index("hypothesis").frequency
    assert (quick - exact).abs().max() <= 0.05


@pytest.mark.parametrize("seed", range(3))
def test_selection_ranks_the_planted_first_whatever_the_scale(seed):
    matches, y = planted(seed)
    ranking = stability_selection(matches, y, QUICK).ranking
    assert set(ranking.hypothesis[:3]) == {"h0", "h1", "h2"}
    pd.testing.assert_frame_equal(stability_selection(matches, 500 + y / 1000, QUICK).ranking, ranking)


def test_selection_leaves_out_copies_constants_and_items_without_a_verdict():
    matches, y = planted(0)
    messy = matches.assign(copy=matches.h0, mirror=1 - matches.h1, always=1.0, once=np.eye(200)[50])
    messy.loc[:9, "h7"] = np.nan
    expected = stability_selection(matches[10:], y, QUICK).ranking
    pd.testing.assert_frame_equal(stability_selection(messy, y, QUICK).ranking, expected)
    assert stability_selection(messy[["always"]], y, QUICK).ranking.empty


def test_the_null_includes_the_selection():
    """Selection makes noise fit; the null knows that, and held-out items do too."""
    curves, held_out = [], []
    for seed in range(12):
        matches, noise = planted(seed, n=100, columns=40, weights=(0.0,))
        stability = stability_selection(matches, noise, QUICK, seed)
        curves.append(fit_against_null(matches, noise, stability.ranking, QUICK, seed).iloc[7])
        held_out.append(stability.held_out_r2)
    mean = pd.DataFrame(curves).mean()
    assert mean.adjusted_r2 > 0.1
    assert mean.null == pytest.approx(mean.adjusted_r2, abs=0.05)
    assert 0.3 < mean.p < 0.75
    assert np.mean(held_out) < 0.02
    matches, y = planted(0)
    assert fit_against_null(matches, y, stability_selection(matches, y, QUICK).ranking, QUICK).p[2] == 1 / 20


def test_least_squares_agrees_with_scikit_learn():
    matches, y = planted(1, columns=6)
    fits = [LinearRegression().fit(matches.iloc[:, :k], y) for k in range(1, 7)]
    r2 = np.array([fit.score(matches.iloc[:, :k], y) for k, fit in enumerate(fits, 1)])
    expected = 1 - (1 - r2) * 199 / (199 - np.arange(1, 7))
    assert adjusted_r2(matches.to_numpy(), y.to_numpy()) == pytest.approx(expected)
    intercept, weights = ols(matches, y[::-1])  # by id, not by position
    assert [intercept, *weights] == pytest.approx([fits[-1].intercept_, *fits[-1].coef_])


def test_r2_and_its_interval_agree_with_scipy():
    matches, y = planted(2)
    predicted = (1.2 * matches.h0 - matches.h1).where(matches.index >= 20)
    reference = stats.bootstrap(
        (y[20:].to_numpy(), predicted[20:].to_numpy()),
        lambda a, b, axis: 1 - np.mean((a - b) ** 2, axis) / np.var(a, axis),
        paired=True,
        method="percentile",
        rng=0,
    )
    r2, *bounds = r2_interval(predicted, y)
    assert r2 == pytest.approx(r2_score(y[20:], predicted[20:]))
    assert bounds == pytest.approx(reference.confidence_interval, abs=0.01)


def test_separation_agrees_with_the_t_test():
    matches, y = planted(3)
    yes, no, counts = y[matches.h0 == 1], y[matches.h0 == 0], resamples_of(200, 4000, 0)
    effect = separation(matches.h0, y, counts)
    assert effect["sep"] == pytest.approx(yes.mean() - no.mean())
    assert effect["prevalence"] == len(yes) / 200
    assert effect["cohens_d"] == pytest.approx(
        stats.ttest_ind(yes, no).statistic * np.hypot(len(yes) ** -0.5, len(no) ** -0.5)
    )
    welch = stats.ttest_ind(yes, no, equal_var=False).confidence_interval()
    assert (effect["low"], effect["high"]) == pytest.approx(welch, abs=0.04)
    assert np.isnan(separation(pd.Series(np.eye(200)[0]), y, counts)["low"])
    assert np.isnan(separation(matches.h0 * 0, y, counts)["sep"])


def test_a_blend_gives_no_weight_to_a_score_that_runs_backwards():
    matches, y = planted(4)
    scores = pd.DataFrame({"good": matches.h0, "backwards": matches.h1.where(matches.index < 190)})
    predicted, weights = blended(scores, y, scores.index[:150])
    assert weights.backwards == 0 and weights.good > 1
    assert predicted.notna().all()


def test_noise_ceiling_is_what_the_true_difficulties_reach():
    rng = np.random.default_rng(0)
    truth, ability = rng.normal(size=400), rng.normal(size=40)
    correct = rng.logistic(size=(40, 400)) < ability[:, None] - truth
    log = pd.DataFrame(correct * 1).rename_axis(index="user_id", columns="item_id").stack().rename("correct")
    items = fit_rasch(log.reset_index().astype({"user_id": str, "item_id": str})).items
    reached = np.corrcoef(items.difficulty, truth[items.item_id.astype(int)])[0, 1] ** 2
    assert r2_ceiling(items.assign(relative_se=items.se)) == pytest.approx(reached, abs=0.05)
