"""All judges here are scripted or simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import rankdata

from howhard.errors import InputError
from howhard.stats.bootstrap import bootstrap_spearman
from howhard.stats.bradley_terry import fit_bradley_terry

pytestmark = pytest.mark.filterwarnings("error")
REFERENCE = Path(__file__).parent / "reference"
quick = settings(max_examples=30, derandomize=True, deadline=None)


def fit(*rows):
    return fit_bradley_terry(pd.DataFrame(rows, columns=["first", "second", "p_first_harder"]))


def round_robin(n, judge):
    first, second = np.triu_indices(n, 1)
    ids = np.array([f"{i:03}" for i in range(n)])
    return pd.DataFrame({"first": ids[first], "second": ids[second], "p_first_harder": judge(first, second)})


@pytest.mark.parametrize("decision", ["soft", "hard"])
def test_agrees_with_bradleyterry2(decision):
    pairs = pd.read_csv(REFERENCE / "bradleyterry2_pairs.csv").rename(columns={decision: "p_first_harder"})
    expected = pd.read_csv(REFERENCE / "bradleyterry2_fit.csv").query("decision == @decision and ~position")
    result = fit_bradley_terry(pairs)
    assert (result.penalised, result.notice) == (False, "")
    assert list(result.items.item_id) == list(expected.item_id)
    assert_allclose(result.items[["score", "se"]], expected[["score", "se"]], atol=1e-5)


def test_a_chain_of_single_wins_is_ordered_evenly_and_flagged():
    result = fit(("A", "B", 1), ("B", "C", 1), ("C", "D", 1), ("D", "E", 1))
    gaps = -np.diff(result.items.score)
    assert 0 < gaps[0] < 5
    assert_allclose(gaps, gaps[0])
    assert result.penalised
    assert "penalty" in result.notice


def test_an_item_whose_every_verdict_was_truncated_is_finite_and_on_top():
    truth = np.linspace(8, -8, 20)
    result = fit_bradley_terry(round_robin(20, lambda i, j: np.where(i == 0, 1, expit(truth[i] - truth[j]))))
    assert result.penalised
    assert np.isfinite(result.items[["score", "se"]]).all(axis=None)
    assert result.items.score.idxmax() == 0
    assert_allclose(np.diff(result.items.score[1:]), np.diff(truth[1:]), atol=0.01)


def test_unlinked_groups_are_named():
    with pytest.raises(InputError, match=r"2 unlinked groups.*\(A, B\); \(C, D\)"):
        fit(*[("A", "B", p) for p in (1, 1, 0)], *[("C", "D", p) for p in (1, 1, 1, 0)], ("B", "C", np.nan))


def test_a_draw_is_half_a_win():
    result = fit(("A", "B", 1.0), ("A", "B", 0.5))
    assert not result.penalised
    assert_allclose(result.items.score, [np.log(3) / 2, -np.log(3) / 2])


def test_a_cycle_is_a_tie_and_its_correlation_undefined():
    items = fit(("A", "B", 1), ("B", "C", 1), ("C", "A", 1)).items
    assert items.score.nunique() == 1
    estimates = items.assign(domain="d", condition="c", difficulty=[1, 2, 3])
    assert bootstrap_spearman(estimates, 10).summary.rho.isna().all()


def test_a_judge_that_is_always_right_correlates_plus_one():
    items = fit(("a", "b", 0), ("c", "b", 1), ("a", "c", 0)).items
    estimates = items.assign(domain="d", condition="c", difficulty=[-1, 0, 1])
    assert bootstrap_spearman(estimates, 10).summary.rho.item() == 1


@quick
@given(st.integers(0, 1000), st.integers(2, 60), st.sampled_from([0.3, 3, 30, 300]))
def test_a_hard_round_robin_is_ranked_by_wins_with_ties_kept(seed, n, sharpness):
    rng = np.random.default_rng(seed)
    truth = sharpness * rng.normal(size=n)
    pairs = round_robin(n, lambda i, j: rng.random(len(i)) < expit(truth[i] - truth[j]))
    winners = pairs["first"].where(pairs.p_first_harder, pairs["second"]).astype(int)
    score = fit_bradley_terry(pairs).items.score
    assert list(rankdata(score)) == list(rankdata(np.bincount(winners, minlength=n)))


@quick
@given(st.lists(st.sampled_from([0.3, 0.5, 0.999, 1e-6, 1e-8, 1 - 1e-8]), min_size=1, max_size=8))
def test_a_chain_reproduces_its_probabilities(ps):
    result = fit(*[(i, i + 1, p) for i, p in enumerate(ps)])
    assert not result.penalised
    assert_allclose(-np.diff(result.items.score), logit(ps), atol=1e-5)


@pytest.mark.parametrize("spread", [1, 10, 30])
def test_a_consistent_judge_gives_back_its_scale(spread):
    truth = np.sort(np.random.default_rng(0).uniform(-spread, spread, 25))
    result = fit_bradley_terry(round_robin(25, lambda i, j: expit(truth[i] - truth[j])))
    assert_allclose(result.items.score, truth - truth.mean(), atol=1e-5)


def test_judgements_too_sure_to_solve_for_still_give_their_order():
    truth = np.sort(np.random.default_rng(0).uniform(-300, 300, 25))
    assert (np.diff(fit_bradley_terry(round_robin(25, lambda i, j: expit(truth[i] - truth[j]))).items.score) > 0).all()
    assert (np.diff(fit((0, 1, 0.3), (1, 2, 1e-40), (2, 3, 1e-12)).items.score) > 0).all()


@quick
@given(st.integers(0, 1000))
def test_neither_row_order_nor_sides_matter(seed):
    rng = np.random.default_rng(seed)
    pairs = round_robin(6, lambda i, j: rng.choice([0, 0.25, 1], len(i)))
    swapped = pairs.assign(first=pairs.second, second=pairs["first"], p_first_harder=1 - pairs.p_first_harder)
    pd.testing.assert_frame_equal(fit_bradley_terry(swapped[::-1]).items, fit_bradley_terry(pairs).items, atol=1e-7)


def test_missing_judgements_are_counted_and_stay_missing():
    result = fit(("007", "8", 0.8), ("007", "8", np.nan), ("9", "8", np.nan))
    assert result.n_missing == 2
    assert list(result.items.item_id) == ["007", "8", "9"]
    assert_allclose(result.items.score, [np.log(2), -np.log(2), np.nan])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("A", "B", 1.5), "p_first_harder holds 1.5"),
        (("A", "B", np.nan), "nothing to fit"),
        (("A", "A", 0.5), "A is paired with itself"),
        (("A", None, 0.5), "blank id"),
    ],
)
def test_bad_pairs_are_refused(row, message):
    with pytest.raises(InputError, match=message):
        fit(row)
