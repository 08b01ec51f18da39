"""`howhard explain` on the bundled studies, and on a user's study with a live judge."""

import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
from loopback import serve
from word_bank import bank, study_of

from howhard.explain import discovery
from howhard.explain.discovery import discover
from howhard.explain.evaluation import planted_factors
from howhard.explain.findings import REAL, verdict
from howhard.explain.prediction import predict, prediction_table
from howhard.judges.replies import make_reply
from howhard.report.tables import committed
from howhard.study.settings import load_study


@pytest.fixture(autouse=True)
def without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "howhard.explain.encoder", None)


def replay(name):
    study = load_study(name)
    judge = study.one_judge(None)
    found = discover(study, judge)
    return (study, found, prediction_table(study, found.items, predict(study, judge, found.items, found.matches)))


def explain(*arguments):
    command = [sys.executable, "-c", "from howhard.cli import main; main()", "explain", *map(str, arguments)]
    subprocess.run(command, check=True)


def test_the_example_finds_its_planted_factors():
    study, found, table = replay("example")
    planted = planted_factors(study.data.truth, found.matches)
    assert len(planted) == 5
    assert (planted.correlation.abs() > 0.6).all()
    assert table.set_index("method").low["hypotheses"] > 0.3


def test_with_shuffled_difficulties_nothing_predicts(monkeypatch):
    study = load_study("example")
    control = discovery.shuffled_difficulties(discovery.planned_items(study), study.seed)
    monkeypatch.setattr(discovery, "planned_items", lambda *_: control)
    monkeypatch.setattr(discovery, "planned_ranking", partial(discovery.planned_ranking, shuffle=True))
    *_, table = replay("example")
    assert verdict(table).startswith("Nothing predicts")
    assert not (table.low > 0).any()


def test_a_live_judge_that_finds_nothing_gives_a_report_that_says_so(tmp_path):
    def script(body, **_):
        system = body["messages"][0]["content"]
        if system.startswith("You check"):
            return make_reply("0", "blind")
        return make_reply("- It is <b>$odd$</b>." if system.startswith("You study") else "[[1]]", "blind")

    study, out = study_of(tmp_path, bank(40)), tmp_path / "out"
    with serve(script) as server:
        explain(study.file, "--out", out, "--model", "blind", "--base-url", server.url, "--top-k", 0)
    assert pd.read_csv(out / "hypotheses.csv").empty
    assert pd.read_csv(out / "prediction.csv").set_index("method").r2["hypotheses"] <= 0
    report = (out / "report.html").read_text(encoding="utf-8")
    assert "Nothing predicts" in report and "<b>$odd$" not in report


@pytest.mark.download
@pytest.mark.parametrize("name", REAL)
def test_a_real_study_replays_to_its_committed_tables(name, tmp_path):
    explain(name, "--out", tmp_path)
    for table in ("splits", "fit_curve", "hypotheses", "ablations", "prediction", "combination", "answer_key"):
        replayed = pd.read_csv(tmp_path / "tables" / f"{table}.csv")
        pd.testing.assert_frame_equal(replayed, committed(f"{name}/{table}"), atol=2e-3)
