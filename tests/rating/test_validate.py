"""`howhard validate`: on a made-up bank with a scripted server, and the real studies from their recordings."""

import json

import pandas as pd
import pytest
from command_line import benchmark
from command_line import howhard as command
from levels import bank, counting, level, list_reply
from loopback import serve
from scipy.stats import spearmanr

from howhard.judges.replies import make_reply
from howhard.rating.validation import run_trials, validation_items
from howhard.rating.validity import distractor_table, validation_table
from howhard.report.tables import committed
from howhard.study.bank import calibrate_study, load_data
from howhard.study.settings import load_study


def test_a_model_is_tested_on_a_users_bank_without_seeing_its_difficulties(tmp_path):
    items = bank(48, anchors=48).round(4)
    items.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "study.toml").write_text('resamples = 200\n[data]\nitems = "items.csv"\n[validation]\nanchors = [20]')
    with serve(lambda body, **_: make_reply(list_reply(body["messages"][1]["content"]), "m")) as server:
        options = ["--model", "m", "--base-url", server.url, "--out", tmp_path / "out"]
        assert command("validate", tmp_path / "study.toml", *options) == 0
    assert not any(f"{value:.4f}" in json.dumps(server.calls) for value in items.difficulty)
    table = pd.read_csv(tmp_path / "out" / "validation.csv").query("domain == 'mean'")
    unanchored, anchored = table[table.method == "default"].itertuples()
    assert unanchored.rho == pytest.approx(spearmanr(items.text.map(level), items.difficulty).statistic, abs=0.02)
    assert unanchored.calls == len(server.calls) == 5  # the screen, and two passes of two lists
    assert anchored.n_items == 28 and 0.35 < anchored.rmse < 0.7  # the bank's noise has SD 0.5
    assert set(table.method) == {"default", "number size", "text length"}


def test_a_users_items_may_bring_a_split_predictors_shares_and_descriptions(tmp_path):
    items = bank(60, anchors=60).round(4)
    items = items.assign(split=["train", "test"] * 30, expert=items.difficulty.round(), description="In words.")
    items = items.assign(option_a="x", option_b="y", option_c="z", answer="A", share_b="30%", share_c="10%")
    items.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "study.toml").write_text(
        'resamples = 200\n[data]\nitems = "items.csv"\n[validation]\nanchors = [20]\nrepeats = 1\nsplit = "test"\n'
        'anchor_split = "train"\npredictors = ["expert"]\nalso = { sensible = ["descriptions"] }'
    )
    study = load_study(tmp_path / "study.toml")
    data = load_data(study)
    chosen = validation_items(study, data, calibrate_study(study, data).bank)
    trials = run_trials(study, chosen, [counting()[0]])
    means = validation_table(study, chosen, trials).query("domain == 'mean'")
    assert {"predictors alone", "descriptions"} <= set(means.method) and set(means.n_items) == {30}
    assert distractor_table(chosen, trials).named.tolist() == [0.5, 0.5]  # the judge ties the two wrong options


@pytest.mark.download
@pytest.mark.parametrize("study", ["naep", "enem", "children", "kvl"])
def test_the_replay_gives_the_committed_table(tmp_path, study):
    assert command("validate", study, "--out", tmp_path / "out") == 0
    for path in (tmp_path / "out" / "tables").iterdir():
        pd.testing.assert_frame_equal(pd.read_csv(path), committed(f"{study}/{path.stem}"), atol=2e-3, obj=path.name)
    assert (tmp_path / "out" / "validation.csv").exists()


@pytest.mark.download
def test_the_controls_replay(tmp_path):
    benchmark("list_controls", "--out", tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "controls.csv"), committed("naep/controls"), atol=1e-3)
