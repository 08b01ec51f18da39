"""Ability that moves between sessions, and priors. All pupils here are simulated."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import optimize
from scipy.special import expit, roots_hermitenorm

from howhard.errors import InputError
from howhard.stats import rasch_errors
from howhard.stats.answer_matrix import answer_matrix
from howhard.stats.rasch import expected_p_correct, fit_rasch
from howhard.stats.rasch_abilities import Population
from howhard.stats.rasch_likelihood import Likelihood
from howhard.stats.rasch_search import Objective, minimise
from howhard.stats.simulated_logs import Platform, planted_bank, platform_log
from howhard.study.recovery import GROWING, compare_abilities, recovery_table

TINY = pd.DataFrame(
    {
        "user_id": 5 * ["ann"] + 3 * ["bo"] + 2 * ["cy"],
        "session_id": [1, 1, 2, 2, 3, 1, 2, 2, 1, 1],
        "item_id": list("abcabcacba"),
        "correct": [1, 0, 0, 1, 1, 1, 0, 1, 1, 0],
    }
)


def brute_force(point):
    """Minus the log-likelihood of TINY and each session's mean ability, summed over every path of abilities."""
    difficulty, (sigma, step_sd, growth, practice, mean) = dict(zip("abc", point, strict=False)), point[3:]
    z, weight = roots_hermitenorm(30)
    loss, abilities = 0.0, []
    for _, own in TINY.groupby("user_id"):
        first, *steps = np.meshgrid(*[z] * own.session_id.max())
        chance = np.prod(np.meshgrid(*[weight / weight.sum()] * own.session_id.max()), axis=0)
        path = np.cumsum([mean + sigma * first, *(growth + step_sd * step for step in steps)], axis=0)
        for answer, again in zip(own.itertuples(), own.item_id.duplicated(), strict=True):
            p = expit(path[answer.session_id - 1] + practice * again - difficulty[answer.item_id])
            chance = chance * (p if answer.correct else 1 - p)
        loss -= np.log(chance.sum())
        abilities += [np.average(ability, weights=chance) - mean for ability in path]
    return loss, abilities


@pytest.mark.parametrize(("step_sd", "tolerance"), [(0.5, 1e-5), (0.25, 1e-3)])
def test_the_likelihood_and_its_gradient_agree_with_brute_force(step_sd, tolerance):
    point = np.array([-0.7, 0.2, 0.9, 0.9, step_sd, 0.2, 0.4, -0.3])
    likelihood = Likelihood(answer_matrix(TINY))
    likelihood.refine(0.9)
    ours, (loss, abilities) = likelihood(point[:3], Population(*point[3:])), brute_force(point)
    assert ours.loss == pytest.approx(loss, abs=tolerance)
    assert_allclose(ours.ability, abilities, atol=tolerance)
    assert_allclose(ours.gradient, optimize.approx_fprime(point, lambda x: brute_force(x)[0]), atol=10 * tolerance)


@pytest.fixture(scope="module")
def log():
    platform = replace(GROWING, choice="random", pupils=200, sessions=4, length=5, step_sd=0.5)
    return platform_log(planted_bank(15, 0), platform, 0)


def test_errors_agree_with_a_numerical_hessian(log):
    objective = Objective(Likelihood(answer_matrix(log)), np.zeros(15), np.zeros(15))
    point = minimise(objective)[0]
    hessian = optimize.approx_fprime(point, lambda x: objective(x).gradient, 1e-4)[:-1, :-1]
    assert_allclose(fit_rasch(log).items.se, np.sqrt(np.linalg.inv(hessian).diagonal())[:15], rtol=0.05)


@pytest.mark.parametrize("choice", ["adaptive", "forms"])
def test_errors_for_large_logs_are_close_to_the_full_ones(monkeypatch, choice):
    log = platform_log(planted_bank(150, 0), replace(GROWING, choice=choice, pupils=300, sessions=6), 0)
    full = fit_rasch(log).items.se
    monkeypatch.setattr(rasch_errors, "MAX_WALK_CELLS", 0)
    assert_allclose(fit_rasch(log).items.se, full, rtol=0.05)


def test_with_one_session_each_the_three_models_are_one(log):
    walk, *others = (fit_rasch(log[log.session_id == 0], ability=model) for model in ("walk", "session", "fixed"))
    for other in others:
        assert_frame_equal(walk.items, other.items)


@pytest.mark.parametrize(
    ("platform", "session", "fixed"),
    [
        (Platform(), (0, 0.3), (0.8, 0.95)),
        (GROWING, (0, 0.3), (0.4, 0.75)),
        (replace(GROWING, choice="random"), (0.95, 1.05), (0.92, 1.02)),
    ],
)
def test_only_the_walk_keeps_the_scale_of_an_adaptive_log(platform, session, fixed):
    found = recovery_table(compare_abilities(replace(platform, pupils=600), 120, seed=0), "ability")
    assert found.slope["walk"] == pytest.approx(1, abs=0.05) and found.spearman["walk"] > 0.99
    assert session[0] < found.slope["session"] < session[1]
    assert fixed[0] < found.slope["fixed"] < fixed[1]


def test_intervals_cover_with_uneven_sessions_jumps_and_practice():
    platform, z = replace(GROWING, pupils=100, sessions=4, uneven=True, jumps=0.05, practice=0.3), []
    for seed in range(25):
        planted = planted_bank(30, seed)
        items = fit_rasch(platform_log(planted, platform, seed)).items.set_index("item_id")
        z.append((items.difficulty - planted) / items.se)
    assert 0.92 < (pd.concat(z).abs() < 1.96).mean() < 0.98


def test_growth_and_practice_are_told_apart():
    fit = fit_rasch(platform_log(planted_bank(60, 0), replace(GROWING, pupils=600, practice=0.5), 0))
    assert_allclose(fit.population, Population(sigma=1.5, step_sd=0.25, growth=0.1, practice=0.5), atol=0.1)
    assert fit.population.growth == pytest.approx(0.1, abs=3 * fit.population_se["growth"])


def timed(log):
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(log.session_id, unit="D")
    return log.assign(timestamp=start)


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.assign(session_id=-log.session_id),
        lambda log: timed(log).assign(session_id=-log.session_id).sample(frac=1, random_state=0),
        lambda log: timed(log).drop(columns="session_id")[::-1].astype(str),
        lambda log: log.assign(session_id="day " + (log.session_id + 8).astype(str)).sort_values("item_id"),
        lambda log: log.assign(weight=7),
        lambda log: log.assign(correct=2 * log.correct, max_points=2),
    ],
)
def test_sessions_are_walked_in_time_order_however_the_log_is_written(log, change):
    assert_frame_equal(fit_rasch(change(log)).items, fit_rasch(log).items, atol=1e-3)


def test_a_pupils_weight_counts_like_copies_of_them(log):
    twice = pd.concat([log, log[log.user_id < 80].assign(user_id=log.user_id + 1000)])
    weighted, copied = fit_rasch(log.assign(weight=1 + (log.user_id < 80))).items, fit_rasch(twice).items
    assert_allclose(weighted.difficulty, copied.difficulty, atol=0.01)
    assert 1.15 < (weighted.se / copied.se).mean() < 1.35  # copies would claim more than they know


def test_two_tests_on_two_days_are_linked_and_their_errors_allow_for_growth():
    planted = planted_bank(20, 0)
    log = platform_log(planted, Platform("forms", 300, sessions=1, length=20), 0)
    log["session_id"] = (log.item_id.astype(int) >= 10).astype(int)
    items = fit_rasch(log.sort_values("session_id")).items.set_index("item_id").loc[planted.index]
    assert_allclose(items.difficulty, planted, atol=0.6)
    assert items.se[:10].max() < 0.3 and items.se[10:].min() > 0.5
    with pytest.raises(InputError, match=r'2 unlinked groups.*"walk"'):
        fit_rasch(log, ability="session")


@pytest.mark.parametrize("class_mean", [-2, 0, 2])
def test_a_class_of_any_ability_leaves_the_priors_scale_alone(class_mean):
    planted = planted_bank(40, 1)
    prior = planted.rename("difficulty").rename_axis("item_id").reset_index().assign(se=[0.05, 0.7] * 20)
    log = platform_log(planted - class_mean, Platform("forms", 60, sessions=1, length=40, sigma=1), 0)
    fit = fit_rasch(log, prior)
    items = fit.items.set_index("item_id").loc[planted.index]
    moved = items.difficulty - planted
    assert moved[::2].abs().max() < 0.03 and items.se[::2].between(0.045, 0.05).all()
    assert abs(moved[1::2].mean()) < 0.12
    assert fit.population.mean == pytest.approx(class_mean, abs=0.3)
    assert fit.abilities.ability.mean() == pytest.approx(class_mean, abs=0.3)
    assert_allclose(items.p_correct, expected_p_correct(items.difficulty, fit.sigma))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda log: log.assign(weight=log.session_id + 1), 'weight varies.*ability="session"'),
        (lambda log: log.assign(correct=log.correct / 2), "correct holds 0.5"),
        (lambda log: log.assign(correct=3 * log.correct, max_points=2), "correct holds 3"),
        (lambda log: log.assign(timestamp="monday"), "timestamp holds 'monday'"),
    ],
)
def test_bad_logs_are_refused(log, change, message):
    with pytest.raises(InputError, match=message):
        fit_rasch(change(log))


def test_an_unknown_model_is_refused(log):
    with pytest.raises(InputError, match="walk, session, fixed"):
        fit_rasch(log, ability="drift")
