import numpy as np
import pytest
from scipy import stats

from howhard.errors import InputError
from howhard.stats.anchors import fit_anchor_line


@pytest.mark.parametrize("n", [5, 10, 20, 500])
def test_exact_anchors_give_the_textbook_prediction_interval(n):
    rng = np.random.default_rng(n)
    score, new = rng.normal(size=n), np.array([-3.0, 0.0, 1.0])
    known = 1 + 0.8 * score + rng.normal(0, 0.5, n)
    ols = stats.linregress(score, known, alternative="greater")
    scatter = np.sqrt(np.sum((known - ols.intercept - ols.slope * score) ** 2) / (n - 2))
    leverage = 1 / n + (new - score.mean()) ** 2 / (n * score.var())
    half = stats.t.ppf(0.975, n - 2) * scatter * np.sqrt(1 + leverage)
    line = fit_anchor_line(score, known)
    rated = line.predict(new)
    np.testing.assert_allclose(rated.difficulty, ols.intercept + ols.slope * new)
    np.testing.assert_allclose([rated.high - rated.difficulty, rated.difficulty - rated.low], [half] * 2, 1e-3)
    assert line.p_value == pytest.approx(ols.pvalue)


def test_intervals_cover_the_truth_and_do_not_blame_the_judge_for_noisy_anchors():
    rng, covered, widths = np.random.default_rng(0), [], []
    for _ in range(80):
        score = rng.normal(size=60)
        truth, se = score + rng.normal(0, 0.6, 60), rng.uniform(0.1, 0.7, 20)
        known = truth[:20] + rng.normal(0, se)
        told, untold = (fit_anchor_line(score[:20], known, given).predict(score[20:]) for given in (se, np.nan))
        covered.append(np.mean((told.low < truth[20:]) & (truth[20:] < told.high)))
        widths.append([(rated.high - rated.low).mean() for rated in (told, untold)])
    assert 0.92 < np.mean(covered) < 0.98
    assert np.divide(*np.mean(widths, axis=0)) < 0.9


def test_a_perfect_line_through_noisy_anchors_still_has_doubt():
    score = np.linspace(-1, 1, 10)
    assert fit_anchor_line(score, score, 0.3).predict([0.0]).se.item() > 0.1


def test_a_noisier_score_gets_a_wider_interval():
    line = fit_anchor_line(np.arange(8), 2 * np.arange(8) + np.tile([0.5, -0.5], 4))
    se = line.predict([3, 3], [0, 1]).se
    assert se[1] ** 2 - se[0] ** 2 == pytest.approx(line.slope**2)


def test_backwards_scores_do_not_track_and_too_few_anchors_are_refused():
    assert not fit_anchor_line(np.arange(20), -np.arange(20) + np.tile([0, 1], 10)).tracks
    with pytest.raises(InputError, match="5 anchors"):
        fit_anchor_line([1, 2, 3, 4], [1, 2, 3, 5])


def test_groups_share_the_slope_as_in_least_squares_with_an_intercept_each():
    rng, group = np.random.default_rng(0), np.repeat(list("abcd"), [1, 3, 3, 6])
    score = rng.normal(size=13)
    known = score + 3 * (group == "b") + rng.normal(0, 0.5, 13)
    x, new = np.column_stack([group[:, None] == list("abcd"), score]), np.array([0, 1, 0, 0, 1.5])
    weights, (squares,), *_ = np.linalg.lstsq(x, known)
    covariance = squares / 8 * np.linalg.inv(x.T @ x)
    half = stats.t.ppf(0.975, 8) * np.sqrt(squares / 8 + new @ covariance @ new)
    line = fit_anchor_line(score, known, group=group)
    rated = line.predict([1.5], group="b").iloc[0]
    assert (rated.difficulty, rated.high - rated.difficulty) == pytest.approx((new @ weights, half), rel=1e-3)
    assert line.p_value == pytest.approx(stats.t.sf(weights[-1] / np.sqrt(covariance[-1, -1]), 8))
