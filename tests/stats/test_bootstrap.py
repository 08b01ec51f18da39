import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr

from howhard.errors import InputError
from howhard.stats.bootstrap import bootstrap_spearman, interval, resample_counts

pytestmark = pytest.mark.filterwarnings("error")


def estimates(n=25, domain="sums", seed=0):
    """Simulated scores: exact, rounded into ties, and with gaps. The difficulties have ties too."""
    rng = np.random.default_rng(seed)
    difficulty = rng.normal(size=n).round(1)
    score = (difficulty + rng.normal(size=n)).round(4)
    items = pd.DataFrame({"domain": domain, "item_id": [f"{i:04}" for i in range(n)], "difficulty": difficulty})
    scores = {"soft": score, "gaps": np.where(np.arange(n) % 4, score, np.nan), "hard": score.round()}
    return pd.concat([items.assign(condition=name, score=values) for name, values in scores.items()])


@pytest.mark.parametrize(("n", "n_resamples", "every"), [(4, 60, 1), (25, 60, 1), (1000, 4500, 300)])
def test_every_draw_is_scipys_spearman_of_that_resample(n, n_resamples, every):
    table = estimates(n)
    result = bootstrap_spearman(table, n_resamples, seed=3)
    counts = np.hstack(list(resample_counts("sums", n, n_resamples, 3))).astype(int)
    assert (counts.sum(axis=0) == n).all()

    def rho(rows):
        rows = rows.dropna()
        defined = rows.score.nunique() > 1 and rows.difficulty.nunique() > 1
        return spearmanr(rows.score, rows.difficulty).statistic if defined else np.nan

    for cell in result.summary.itertuples():
        rows = table[table.condition == cell.condition]
        expected = [rho(rows.iloc[np.repeat(np.arange(n), count)]) for count in counts.T[::every]]
        draws = result.draws["sums", cell.condition]
        assert_allclose(draws[::every], expected, atol=1e-12)
        assert_allclose([cell.low, cell.high], np.nanpercentile(draws, [2.5, 97.5]))
        assert (cell.rho, cell.n_items) == (pytest.approx(rho(rows)), rows.score.count())


def test_resamples_depend_only_on_the_seed_the_domain_and_its_items():
    table = estimates()
    alone = bootstrap_spearman(table[table.condition == "hard"], 200).draws["sums", "hard"]
    shuffled = pd.concat([estimates(domain="other"), table]).sample(frac=1, random_state=0)
    together = bootstrap_spearman(shuffled, 200).draws
    assert alone.equals(together["sums", "hard"])
    assert abs(alone.corr(together["other", "hard"])) < 0.25
    assert not alone.equals(bootstrap_spearman(table, 200, seed=1).draws["sums", "hard"])


def test_a_paired_contrast_is_tighter_than_either_correlation():
    draws = bootstrap_spearman(estimates(60), 1000).draws["sums"]
    low, high = interval(draws.soft - draws.hard)
    assert 0 < high - low < (interval(draws).high - interval(draws).low).min() / 2


def test_intervals_cover_the_population_value():
    table = pd.concat([estimates(60, f"domain {seed}", seed)[:60] for seed in range(150)])
    summary = bootstrap_spearman(table, 400).summary
    population = 6 / np.pi * np.arcsin(np.sqrt(0.5) / 2)
    assert 0.9 <= np.mean((summary.low < population) & (population < summary.high)) <= 0.99


@pytest.mark.parametrize("score", [0.5, np.nan, 0.5 + 1e-12 * np.arange(75)])
def test_constant_or_absent_scores_are_undefined(score):
    result = bootstrap_spearman(estimates().assign(score=score), 50)
    assert result.summary[["rho", "low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pd.concat([estimates(), estimates()[3:4]]), "0003 has more than one row in domain sums"),
        (estimates().drop(columns="score"), "No column score"),
        (estimates().assign(score=np.inf), "holds inf"),
        (estimates().assign(condition=None), "has a blank"),
        (estimates()[:0], "needs some estimates"),
    ],
)
def test_bad_tables_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        bootstrap_spearman(table)
