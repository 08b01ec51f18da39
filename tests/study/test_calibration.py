import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from pydantic import ValidationError
from scipy.special import expit

from howhard.errors import InputError
from howhard.stats.answer_matrix import answer_matrix
from howhard.study.calibration import calibrate
from howhard.study.filters import Filters, prepare, summarise


def log_of(*sessions):
    """Each session is (user, session, its items as letters)."""
    rows = [(user, session, item, 1) for user, session, items in sessions for item in items]
    return pd.DataFrame(rows, columns=["user_id", "session_id", "item_id", "correct"])


def simulated(difficulties, domain, seed, users=1500):
    rng = np.random.default_rng(seed)
    chance = expit(rng.normal(size=(users, 1)) - difficulties)
    user, item = np.indices(chance.shape).reshape(2, -1)
    correct = (rng.random(chance.shape) < chance).astype(int).ravel()
    return pd.DataFrame({"user_id": user, "item_id": item, "correct": correct, "domain": domain})


LOG = log_of(("a", "1", "xyzx"), ("a", "2", "xy"), ("a", "3", "w"), ("b", "1", "xyz"), ("c", "1", "x"))


def test_defaults_drop_only_repeats():
    prepared = prepare(LOG)
    assert prepared.removed.to_numpy().tolist() == [
        ["all", "whole log", 11, 3, 4, 0],
        ["all", "repeats within a session", 10, 3, 4, 1],
    ]
    assert summarise(prepared).iloc[0].tolist() == ["all", "all", 3, 5, 4, 10, 2.5]


@pytest.mark.parametrize(
    ("setting", "column", "left"),
    [
        ({"min_item_responses": 3}, "item_id", "xy"),
        ({"min_item_responses": 5}, "item_id", "x"),
        ({"min_item_users": 2}, "item_id", "xyz"),
        ({"min_item_users": 3}, "item_id", "x"),
        ({"min_user_responses": 3}, "user_id", "ab"),
        ({"max_user_responses": 3}, "user_id", "bc"),
        ({"min_session_items": 3}, "user_id", "ab"),
        ({"min_item_responses": 3, "min_user_responses": 3}, "user_id", "a"),  # items go first
    ],
)
def test_bounds_are_inclusive(setting, column, left):
    prepared = prepare(LOG, Filters(**setting))
    assert set(prepared.log[column]) == set(left)
    assert prepared.removed.removed.sum() == len(LOG) - len(prepared.log)


def test_weights_count_the_sessions_left_in_each_domain():
    log = pd.concat([LOG.assign(domain="one"), log_of(("a", "1", "xy")).assign(domain="two")])
    left = prepare(log, Filters(min_session_items=2)).log.groupby("domain")
    weights = {domain: sorted(answer_matrix(own, "session").weight) for domain, own in left}
    assert weights == {"one": [0.5, 0.5, 1], "two": [1]}


def test_the_first_attempt_is_the_earliest_answer():
    times = pd.to_datetime(["2024-03-01 10:02", "2024-03-01 10:01", None])
    log = pd.DataFrame({"user_id": "a", "item_id": "x", "correct": [1, 0, None], "timestamp": times})
    prepared = prepare(log)
    assert prepared.log.correct.tolist() == [0]
    assert prepared.removed.set_index("step").removed["blank answers"] == 1


def test_a_dropped_item_does_not_split_a_session():
    times = pd.date_range("2024-03-01", periods=3, freq="20min")
    log = pd.DataFrame({"user_id": "a", "item_id": list("xyx"), "correct": 1, "timestamp": times})
    assert len(prepare(log, Filters(min_item_responses=2)).log) == 1


def test_grades():
    log = LOG.assign(grade=LOG.user_id.map({"a": 3, "b": 4, "c": 4}))
    assert set(prepare(log, Filters(one_grade=True)).log.user_id) == {"a"}
    named = prepare(log, Filters(one_grade=True, grades={"all": 4}))
    assert set(named.log.user_id) == {"b", "c"}
    assert summarise(named).grade.tolist() == ["4"]


@pytest.mark.parametrize(
    ("log", "setting", "message"),
    [
        (LOG, {"min_item_responses": 301}, "domain 'all'.*`min_item_responses`"),
        (LOG, {"min_session_items": 4}, "`min_session_items`"),
        (LOG, {"one_grade": True}, "no grade"),
        (LOG.assign(grade="3"), {"grades": {"all": 5}}, "`grades`.*'5'.*'3'"),
        (LOG, {"grades": {"adition": 3}}, "adition"),
        (LOG.assign(correct=np.nan), {}, "blank answers"),
        (LOG.assign(user_id=None), {}, "no user_id"),
        (LOG.assign(timestamp="monday"), {}, "timestamp"),
        (LOG.drop(columns="correct"), {}, "no column correct"),
        (LOG[:0], {}, "no responses"),
    ],
)
def test_refusals_name_the_cause(log, setting, message):
    with pytest.raises(InputError, match=message):
        prepare(log, Filters(**setting))


def test_a_misspelt_filter_is_refused():
    with pytest.raises(ValidationError, match="min_items"):
        Filters(min_items=3)


def test_domains_that_share_ids_are_calibrated_apart():
    truth = np.linspace(-1.5, 1.5, 7)
    log = pd.concat([simulated(truth, "up", 0), simulated(-truth, "down", 1)])
    result = calibrate(prepare(log))
    estimates = result.difficulties.pivot(index="item_id", columns="domain", values="difficulty")
    assert estimates.up.to_numpy() == pytest.approx(truth, abs=0.2)
    assert estimates.down.to_numpy() == pytest.approx(-truth, abs=0.2)
    assert result.fits.converged.all() and result.fits.sigma.between(0.85, 1.15).all()
    shuffled = calibrate(prepare(log.sample(frac=1, random_state=0)))
    assert_frame_equal(shuffled.difficulties, result.difficulties, atol=1e-6)


def test_extreme_items_are_named():
    fits = calibrate(prepare(simulated(np.array([-1, 0, 1, 50]), "d", 0, users=100))).fits
    assert fits.extreme.tolist() == [["3"]]


def test_an_unlinked_domain_is_named():
    log = simulated(np.zeros(6), "split", 0, users=100)
    with pytest.raises(InputError, match="Domain 'split'"):
        calibrate(prepare(log[log.user_id % 2 == log.item_id % 2]))
