"""The real study, replayed from the raw logs."""

import numpy as np
import pandas as pd
import pytest
from command_line import benchmark

from howhard.paths import BUNDLED
from howhard.pipeline import run_study
from howhard.stats.ceiling import noise_ceiling
from howhard.stats.rasch import fit_rasch
from howhard.study.bank import calibrate_study, load_data
from howhard.study.filters import prepare
from howhard.study.settings import load_study

pytestmark = pytest.mark.download
STUDY = load_study("children")


def test_the_replay_gives_the_committed_tables(tmp_path):
    run_study("children", range(1, 7), tmp_path, "children")
    made_elsewhere = ("validation", "pupils_saved", "pairs_apart")
    committed = sorted(p for p in (BUNDLED / "figures" / "children").glob("*.csv") if p.stem not in made_elsewhere)
    assert [path.name for path in committed] == sorted(path.name for path in (tmp_path / "tables").iterdir())
    for path in committed:
        ours, theirs = (pd.read_csv(table) for table in (tmp_path / "tables" / path.name, path))
        pd.testing.assert_frame_equal(ours, theirs, atol=1e-3, obj=path.name)


def test_the_pairs_that_were_asked_apart_replay(tmp_path):
    benchmark("pairs_apart", "--out", tmp_path)
    ours = pd.read_csv(tmp_path / "pairs_apart.csv")
    pd.testing.assert_frame_equal(ours, pd.read_csv(STUDY.publish / "pairs_apart.csv"), atol=1e-3)


def test_the_noise_ceiling_agrees_with_split_half_reliability():
    data, rng = load_data(STUDY), np.random.default_rng(0)
    bank = calibrate_study(STUDY, data).bank
    for domain, log in prepare(data.responses, STUDY.filters).log.groupby("domain"):
        if len(items := bank[bank.domain == domain]) < STUDY.sample.min_items:
            continue
        users = np.array(log.user_id.unique())
        halves = [log.user_id.isin(rng.permutation(users)[::2]) for _ in range(10)]
        fits = [[fit_rasch(log[rows], ability="session").items.difficulty for rows in (half, ~half)] for half in halves]
        r = np.mean([a.corr(b, method="spearman") for a, b in fits])
        assert noise_ceiling(items.difficulty, items.relative_se) == pytest.approx(np.sqrt(2 * r / (1 + r)), abs=0.05)
