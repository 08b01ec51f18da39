"""Hard against soft ratings of hosted models."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from howhard.agreement.hosted import hard_against_soft
from howhard.paths import BUNDLED
from howhard.report.tables import committed


def test_the_gain_is_paired_and_a_copied_language_adds_no_certainty():
    rng = np.random.default_rng(0)
    difficulty = rng.normal(size=80)
    soft = difficulty + rng.normal(size=80)
    ratings = {"gpt-5.2_soft": soft, "gpt-5.2_hard": soft.round(), "gpt-4.1_soft": soft, "gpt-4.1_hard": soft}
    words = pd.DataFrame({"item_id": [str(n) for n in range(80)], "difficulty": difficulty} | ratings)
    table = hard_against_soft(pd.concat([words.assign(domain="es"), words.assign(domain="de")]), 300, 0)
    gains = table[table.decision == "soft minus hard"].set_index(["model", "domain"])[["rho", "low", "high"]]
    expected = spearmanr(soft, difficulty).statistic - spearmanr(soft.round(), difficulty).statistic
    assert gains.rho["gpt-5.2", "es"] == pytest.approx(expected)
    assert list(gains.loc["gpt-5.2", "mean"]) == pytest.approx(list(gains.loc["gpt-5.2", "es"]))
    assert list(gains.loc["gpt-4.1", "mean"]) == [0, 0, 0]


@pytest.mark.download
def test_the_replay_gives_the_committed_table(tmp_path):
    out = tmp_path / "decoding.csv"
    subprocess.run([sys.executable, "-m", "benchmarks.hosted_decoding", "--out", out], cwd=BUNDLED, check=True)
    pd.testing.assert_frame_equal(pd.read_csv(out), committed("hosted/decoding"), atol=1e-5)
