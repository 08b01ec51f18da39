"""The paper's method, in which each session is a respondent. All pupils here are simulated."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from scipy.special import expit, log_expit, logsumexp

from howhard.errors import InputError
from howhard.stats import rasch, rasch_errors, rasch_search
from howhard.stats.rasch import difficulty_for, expected_p_correct

REFERENCE = Path(__file__).parent / "reference"
fit_rasch = partial(rasch.fit_rasch, ability="session")


def simulate(difficulty, n_users, length=None, sigma=1.0, max_sessions=1, seed=0):
    """Users keep their ability from session to session, and get `length` random items in each."""
    rng = np.random.default_rng(seed)
    difficulty = np.asarray(difficulty, dtype=float)
    user = np.repeat(np.arange(n_users), rng.integers(1, max_sessions + 1, n_users))
    item = rng.random((len(user), len(difficulty))).argsort(axis=1)[:, :length]
    ability = rng.normal(0, sigma, n_users)[user]
    right = rng.random(item.shape) < expit(ability[:, None] - difficulty[item])
    session = np.repeat(np.arange(len(user)), item.shape[1])
    ids = np.array([f"i{i:04}" for i in range(len(difficulty))])
    columns = {"user_id": user[session], "session_id": session, "item_id": ids[item.ravel()]}
    return pd.DataFrame({**columns, "correct": right.ravel().astype(int)})


def plain_loss(log, reach=8):
    """The unweighted marginal likelihood, the slow and obvious way, on a fine even grid."""
    wide = log.pivot(index="session_id", columns="item_id", values="correct").to_numpy()
    z = np.linspace(-reach, reach, 40 * reach + 1)

    def loss(point):
        logit = point[-1] * z - point[:-1, None]
        given_ability = (wide == 1) @ log_expit(logit) + (wide == 0) @ log_expit(-logit)
        return -logsumexp(given_ability - z**2 / 2, axis=1).sum()

    return loss


def assert_same_fit(one, other, tolerance=1e-4):
    pd.testing.assert_frame_equal(one.items, other.items, atol=tolerance, rtol=0)
    assert one.sigma == pytest.approx(other.sigma, abs=tolerance)


@pytest.fixture(scope="module")
def log():
    return simulate(np.linspace(-2, 2, 10), 150, length=6, sigma=1.3, max_sessions=3)


def test_agrees_with_tam_under_session_weights():
    fit, tam = fit_rasch(pd.read_csv(REFERENCE / "tam_log.csv")), pd.read_csv(REFERENCE / "tam_fit.csv")
    assert fit.converged
    assert list(fit.items.item_id) == list(tam.item_id)
    assert_allclose(fit.items.difficulty, tam.difficulty, atol=0.001)
    assert fit.sigma == pytest.approx(tam.sigma[0], abs=0.001)


@pytest.mark.parametrize(("n_items", "length", "sigma"), [(4, 4, 1.0), (8, 4, 2.0), (8, 8, 0.7)])
def test_estimates_and_errors_agree_with_a_plain_likelihood(n_items, length, sigma):
    log = simulate(np.linspace(-2, 2, n_items), 200, length, sigma)
    fit, loss = fit_rasch(log), plain_loss(log)
    point = np.append(fit.items.difficulty, fit.sigma)

    def gradient(x):
        return np.array([(loss(x + h) - loss(x - h)) / 2e-4 for h in 1e-4 * np.eye(len(x))])

    covariance = np.linalg.inv(optimize.approx_fprime(point, gradient, 1e-4))
    assert_allclose(covariance @ gradient(point), 0, atol=2e-4)
    assert_allclose(fit.items.se, np.sqrt(covariance.diagonal())[:-1], rtol=0.04)


def test_errors_match_the_spread_of_estimates_under_session_weights():
    truth = np.linspace(-1.5, 1.5, 12)
    fits = [fit_rasch(simulate(truth, 120, 6, 1.3, max_sessions=8, seed=seed)).items for seed in range(100)]
    z = np.array([(items.difficulty - truth) / items.se for items in fits])
    assert 0.92 < z.std() < 1.08
    assert 0.93 < np.mean(np.abs(z) < 1.96) < 0.97


@pytest.mark.parametrize("max_sessions", [1, 4])
def test_errors_for_large_banks_are_close_to_the_full_ones(monkeypatch, max_sessions):
    log = simulate(np.linspace(-2, 2, 150), 400, 20, 1.3, max_sessions)
    full = fit_rasch(log).items.se
    monkeypatch.setattr(rasch_errors, "MAX_INVERTED", 0)
    assert_allclose(fit_rasch(log).items.se, full, rtol=0.05)


def test_long_tests_recover_the_truth_and_agree_with_a_joint_fit():
    truth = np.random.default_rng(1).normal(0, 1.2, 1319)
    log = simulate(truth, 200, sigma=1.5)
    fit = fit_rasch(log)
    error = fit.items.difficulty - truth
    assert fit.converged
    assert abs(error.mean()) < 3 * 1.5 / np.sqrt(200)
    assert error.std() < 0.22

    # With this many answers each ability is all but known, so a joint fit is nearly unbiased.
    right = log.pivot(index="user_id", columns="item_id", values="correct").to_numpy()
    ability, difficulty = np.zeros(200), np.zeros(1319)
    for _ in range(20):
        p = expit(ability[:, None] - difficulty)
        ability += np.clip((right - p).sum(axis=1) / (p * (1 - p)).sum(axis=1), -1, 1)
        p = expit(ability[:, None] - difficulty)
        difficulty -= np.clip((right - p).sum(axis=0) / (p * (1 - p)).sum(axis=0), -1, 1)
    assert_allclose(fit.items.difficulty, difficulty - ability.mean(), atol=0.015)
    assert fit.sigma == pytest.approx(ability.std(), abs=0.015)


@pytest.mark.parametrize("sigma", [0.2, 2.0])
def test_a_zero_score_and_a_mix_of_short_and_long_sessions(sigma):
    log = simulate(np.linspace(-2, 2, 400), 300, sigma=sigma)
    log.loc[log.user_id == 0, "correct"] = 0
    log = log[(log.user_id < 200) | (log.index % 400 < 10)]
    fit, loss = fit_rasch(log), plain_loss(log, reach=20)
    point = np.append(fit.items.difficulty, fit.sigma)
    # The origin and the spread are what a coarse rule gets wrong.
    for direction in (np.append(np.ones(400), 0), np.append(np.zeros(400), 1)):
        below, at, above = (loss(point + step * direction) for step in (-0.002, 0, 0.002))
        assert abs(0.001 * (above - below) / (above - 2 * at + below)) < 0.002


def test_larger_means_harder():
    fit = fit_rasch(simulate([-1, 0, 1], 20_000))
    assert_allclose(fit.items.difficulty, [-1, 0, 1], atol=0.06)
    assert_allclose(fit.items.p_correct, [0.6967, 0.5, 0.3033], atol=0.01)
    assert_allclose(expected_p_correct([-1, 0, 1], 1), [0.6967, 0.5, 0.3033], atol=5e-5)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.floats(-8, 8), st.floats(0.01, 8))
def test_p_correct_is_the_integral_and_can_be_inverted(difficulty, sigma):
    exact = integrate.quad(lambda z: expit(sigma * z - difficulty) * stats.norm.pdf(z), -10, 10)[0]
    assert expected_p_correct(difficulty, sigma) == pytest.approx(exact, abs=1e-8)
    assert difficulty_for(exact, sigma) == pytest.approx(difficulty, abs=1e-4)


def test_difficulty_for_at_and_beyond_the_ends():
    assert_allclose(difficulty_for([0, 1, np.nan, 0.5], 1), [np.inf, -np.inf, np.nan, 0], atol=1e-12)
    with pytest.raises(InputError, match="70"):
        difficulty_for([70], 1)


def test_extreme_items_are_finite_outermost_and_leave_the_rest_alone(log):
    each = log.drop_duplicates("session_id")
    once = each.assign(item_id="once", correct=(np.arange(len(each)) == 0).astype(int))
    plain = fit_rasch(pd.concat([log, once]))
    extremes = [each.assign(item_id="all", correct=1), each.assign(item_id="none", correct=0)]
    fit = fit_rasch(pd.concat([log, once, *extremes]))
    items = fit.items.set_index("item_id")
    assert fit.extreme == ["all", "none"]
    assert np.isfinite(items).all(axis=None)
    assert (items.difficulty.idxmin(), items.difficulty.idxmax()) == ("all", "none")
    assert_allclose(items.difficulty[plain.items.item_id], plain.items.difficulty, atol=1e-6)


def test_skipping_the_errors_changes_nothing_else(log):
    log = pd.concat([log, log.drop_duplicates("session_id").assign(item_id="all", correct=1)])
    quick, full = (rasch.fit_rasch(log, errors=errors) for errors in (False, True))
    pd.testing.assert_frame_equal(quick.items, full.items.assign(se=np.nan), check_exact=True)
    pd.testing.assert_frame_equal(quick.abilities, full.abilities, check_exact=True)
    assert np.isnan([quick.population_se[name] for name in full.population_se]).all()


def test_a_respondent_who_saw_only_extreme_items(log):
    rows = pd.DataFrame({"user_id": [0, 999], "session_id": [0, 9999], "item_id": "all", "correct": 1})
    fit = fit_rasch(pd.concat([log, rows])).items
    assert np.isfinite(fit.se).all()
    assert_allclose(fit.difficulty[1:], fit_rasch(log).items.difficulty, atol=1e-4)


def test_equal_totals_in_a_full_matrix_are_tied():
    log = simulate(np.zeros(60), 40)
    assert fit_rasch(log).items.difficulty.nunique() == log.groupby("item_id").correct.sum().nunique()


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.sample(frac=1, random_state=0),
        lambda log: log.astype(str),
        lambda log: log.astype(str).astype("category"),
        lambda log: log.assign(item_id=log.item_id.astype("category").cat.add_categories("unused")),
        lambda log: log.assign(correct=log.correct.astype(bool), domain="sums"),
        lambda log: log.assign(session_id=log.groupby("user_id").session_id.rank(method="dense")),
        lambda log: log.assign(weight=50 / log.groupby("user_id").session_id.transform("nunique")),
        lambda log: pd.concat([log, log.assign(correct=1 - log.correct)]),
        lambda log: pd.concat([log.assign(correct=0, timestamp=10), log.assign(timestamp=9)]),
        lambda log: pd.concat([log.assign(correct=0, timestamp="2020-02"), log.assign(timestamp="2020-01")]),
        lambda log: pd.concat([log, log.assign(correct=np.nan, session_id=-1)]),
        lambda log: pd.concat([log.assign(correct=""), log]).astype(str),
    ],
)
def test_the_same_answers_give_the_same_fit(log, change):
    assert_same_fit(fit_rasch(change(log)), fit_rasch(log))


def test_repeating_a_users_sessions_does_not_raise_their_weight(log):
    again = log[log.user_id < 50].assign(session_id=lambda d: d.session_id + 10_000)
    twice, once = fit_rasch(pd.concat([log, again])).items, fit_rasch(log).items
    assert_allclose(twice.difficulty, once.difficulty, atol=1e-4)
    assert_allclose(twice.se, once.se, rtol=0.02)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(3, 30), st.floats(0, 2.5))
def test_swapping_right_and_wrong_mirrors_the_scale(seed, n_items, sigma):
    log = simulate(np.linspace(-2, 2, n_items), 80, 8, sigma, max_sessions=2, seed=seed)
    fit, mirrored = fit_rasch(log), fit_rasch(log.assign(correct=1 - log.correct))
    assert fit.converged
    assert_allclose(fit.items.difficulty, -mirrored.items.difficulty, atol=1e-3)
    assert_allclose(fit.items.se, mirrored.items.se, rtol=0.01)


def test_priors_weigh_against_answers_by_their_precision():
    log = simulate(np.linspace(-1, 1, 20), 400)
    plain = fit_rasch(log).items
    # Sharp priors on the other items fix the origin, leaving one item's normal update.
    prior = plain.assign(se=1e-3)
    prior.loc[10, "se"] = 100
    alone = fit_rasch(log, prior).items.loc[10]
    prior.loc[10, ["difficulty", "se"]] = alone.difficulty + 0.4, alone.se
    updated = fit_rasch(log, prior).items.loc[10]
    assert updated.difficulty == pytest.approx(alone.difficulty + 0.2, abs=0.01)
    assert updated.se == pytest.approx(alone.se / np.sqrt(2), rel=0.02)


def test_the_first_answers_update_a_prior_and_unanswered_items_keep_it():
    prior = pd.DataFrame({"item_id": ["a", "b", "c"], "difficulty": [0.0, 0.0, 2.0], "se": 0.8})
    log = pd.DataFrame({"user_id": [1, 2], "item_id": ["a", "b"], "correct": [1, 0]})
    fit = fit_rasch(log, prior)
    a, b, c = fit.items.itertuples()
    assert fit.converged
    assert -0.4 < a.difficulty < -0.1 < 0.1 < b.difficulty < 0.4
    assert 0.7 < a.se < 0.8
    assert (c.difficulty, c.se, c.n) == (2, pytest.approx(0.8), 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.assign(correct=log.correct + 1), "correct holds 2"),
        (lambda log: log.assign(correct=log.correct.mask(log.index == 5, 9)), "correct holds 9"),
        (lambda log: log.assign(correct="yes"), "correct holds 'yes'"),
        (lambda log: log.assign(domain=np.where(log.user_id < 9, "add", "sub")), "domains .add, sub"),
        (lambda log: log[:0], "empty"),
        (lambda log: log.assign(correct=np.nan), "empty"),
        (lambda log: log.assign(correct=1), "nothing to estimate"),
        (lambda log: log.drop(columns="user_id"), "No column user_id"),
        (lambda log: log.assign(item_id=log.item_id.mask(log.index == 5)), "item_id has a blank"),
        (lambda log: log.assign(weight=-1), "weight holds -1"),
        (lambda log: log.assign(weight=log.index + 1), "weight varies"),
        (lambda log: log[(log.user_id < 70) == (log.item_id < "i0003")], r"\(i0000, i0001, i0002\); \(i0003"),
    ],
)
def test_bad_logs_are_refused(log, change, message):
    with pytest.raises(InputError, match=message):
        fit_rasch(change(log))


@pytest.mark.parametrize(("ids", "se", "message"), [("ab", 0, "se of the prior"), ("aa", 1, "more than once")])
def test_bad_priors_are_refused(log, ids, se, message):
    with pytest.raises(InputError, match=message):
        fit_rasch(log, pd.DataFrame({"item_id": list(ids), "difficulty": 0, "se": se}))


def test_running_out_of_iterations_is_reported(log, monkeypatch):
    monkeypatch.setattr(rasch_search, "MAX_ITERATIONS", 1)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not fit_rasch(log).converged


def test_a_perfect_staircase_has_no_finite_scale():
    rows = [(user, item, int(user % 6 > item)) for user in range(60) for item in range(5)]
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not fit_rasch(pd.DataFrame(rows, columns=["user_id", "item_id", "correct"])).converged
