"""All judges here are scripted or simulated."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit, log_expit

from howhard.errors import InputError
from howhard.stats import sparse_pairs
from howhard.stats.bradley_terry import fit_bradley_terry
from howhard.stats.sparse_pairs import fit_sparse_pairs

pytestmark = pytest.mark.filterwarnings("error")
REFERENCE = Path(__file__).parent / "reference"


def cycles(n, rounds=3, seed=0, neighbours=False):
    """Each round passes through every item; `neighbours` pairs like with like after the first."""
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=n)
    orders = [np.argsort(rng.normal(size=n) + 20 * truth * (neighbours and r > 0)) for r in range(rounds)]
    first, second = np.concatenate(orders), np.concatenate([np.roll(order, 1) for order in orders])
    p = expit(2 * (truth[first] - truth[second]) + 0.8 + rng.normal(size=len(first)))
    ids = np.array([f"{i:04}" for i in range(n)])
    return pd.DataFrame({"first": ids[first], "second": ids[second], "p_first_harder": p})


def test_the_position_effect_agrees_with_bradleyterry2():
    pairs = pd.read_csv(REFERENCE / "bradleyterry2_pairs.csv").rename(columns={"soft": "p_first_harder"})
    expected = pd.read_csv(REFERENCE / "bradleyterry2_fit.csv").query("position")
    fit = fit_sparse_pairs(pairs, ridge=0)
    assert_allclose(fit.items[["score", "se"]], expected[["score", "se"]], atol=1e-5)
    assert_allclose([fit.position, fit.position_se], expected[["effect", "effect_se"]].iloc[0], atol=1e-5)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(2, 60), st.integers(2, 5))
def test_without_the_extras_it_is_the_choix_fit(seed, n, rounds):
    pairs = cycles(n, rounds, seed)
    fit = fit_sparse_pairs(pairs, position=False, ridge=0)
    pd.testing.assert_frame_equal(fit.items, fit_bradley_terry(pairs).items, atol=1e-5)


def test_priors_and_weights_give_the_posterior_mode():
    pairs = cycles(8).assign(weight=np.linspace(0.5, 3, 24))
    mean, sd = np.linspace(2, 5, 8), np.linspace(0.3, 2, 8)
    prior = pd.DataFrame({"item_id": [f"{i:04}" for i in range(8)], "mean": mean, "sd": sd})
    first, second, p = pairs["first"].astype(int), pairs.second.astype(int), pairs.p_first_harder

    def loss(x):
        gap = x[first] - x[second] + x[8]
        fit = pairs.weight @ (p * log_expit(gap) + (1 - p) * log_expit(-gap))
        return np.sum(((x[:8] - mean) / sd) ** 2) / 2 + 0.01 * x[8] ** 2 / 2 - fit

    fit = fit_sparse_pairs(pairs, prior=prior)
    assert_allclose([*fit.items.score, fit.position], optimize.minimize(loss, np.zeros(9)).x, atol=1e-4)
    assert (fit.items.se < sd).all()


@pytest.mark.parametrize("neighbours", [False, True])
@pytest.mark.parametrize("options", [{}, {"ridge": 0, "position": False}])
def test_simulated_errors_are_close_to_exact_ones(monkeypatch, neighbours, options):
    pairs = cycles(300, neighbours=neighbours)
    exact = fit_sparse_pairs(pairs, **options)
    monkeypatch.setattr(sparse_pairs, "MAX_EXACT", 0)
    simulated = fit_sparse_pairs(pairs, **options)
    ratio = simulated.items.se / exact.items.se
    assert ratio.mean() == pytest.approx(1, abs=0.02)
    assert ratio.between(0.85, 1.15).all()
    assert_allclose(simulated.position_se, exact.position_se)


def test_separated_judgements_stay_finite_with_the_ridge_and_are_refused_without():
    chain = pd.DataFrame({"first": list("ABCD"), "second": list("BCDE"), "p_first_harder": 1})
    score = fit_sparse_pairs(chain, position=False).items.score
    assert (np.diff(score) < 0).all()
    assert score.abs().max() < 10
    with pytest.raises(InputError, match="positive ridge"):
        fit_sparse_pairs(chain, ridge=0)


def test_a_judge_that_always_picks_the_first_ranks_nothing():
    fit = fit_sparse_pairs(cycles(30).assign(p_first_harder=1.0))
    assert fit.items.score.nunique() == 1
    assert 4 < fit.position < 10


def test_only_priors_link_separate_groups_and_an_unpaired_item_keeps_its_own():
    pairs = pd.DataFrame({"first": list("ACA"), "second": list("BDF"), "p_first_harder": [0.7, 0.7, np.nan]})
    prior = pd.DataFrame({"item_id": list("ACE"), "mean": [0, 3, 1], "sd": 0.5})
    with pytest.raises(InputError, match=r"\(A, B\); \(C, D\)"):
        fit_sparse_pairs(pairs, prior=prior[:1])
    fit = fit_sparse_pairs(pairs, prior=prior, position=False)
    assert_allclose(fit.items.score, [0, -0.85, 3, 2.15, 1, np.nan], atol=0.13)
    assert (fit.items.se[4], fit.n_missing) == (0.5, 1)
    quick = fit_sparse_pairs(pairs, prior=prior, position=False, errors=False)
    assert quick.items.se.notna().tolist() == [False, False, False, False, True, False]
