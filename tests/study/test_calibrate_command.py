"""`howhard calibrate`, and studies, on logs that used to go wrong. All pupils here are simulated."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import howhard

from howhard.agreement.sampling import planned_sample
from howhard.errors import InputError
from howhard.explain.items import one_scale, planned_items
from howhard.stats.simulated_logs import Platform, planted_bank, platform_log
from howhard.study.bank import calibrated_bank
from howhard.study.calibration import calibrate
from howhard.study.calibration_notes import fit_notes
from howhard.study.filters import Filters, prepare
from howhard.study.recovery import GROWING
from howhard.study.settings import load_study

PLANTED = planted_bank(60, 0)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def adaptive():
    return platform_log(PLANTED, replace(GROWING, pupils=300, sessions=8, length=6), 0)


def one_test(pupils=200):
    log = platform_log(PLANTED[:8] / 2, Platform("forms", pupils, sessions=1, length=8), 0)
    return log.pivot(index="user_id", columns="item_id", values="correct")


def result(name):
    return pd.read_csv(f"out/{name}.csv", dtype={"item_id": str}, keep_default_na=False)


def slope(items):
    planted = items.item_id.map(PLANTED)
    return items.difficulty.cov(planted) / planted.var()


def test_the_default_is_right_on_an_adaptive_log_and_session_says_how_wrong_it_is(adaptive, capsys):
    adaptive.to_csv("log.csv", index=False)
    assert howhard("calibrate", "log.csv", "--out", "out") == 0
    walk = result("difficulties")
    assert slope(walk) == pytest.approx(1, abs=0.15) and "distorts" not in capsys.readouterr().out
    assert result("abilities")[["sessions", "n"]].drop_duplicates().to_numpy().tolist() == [[8, 48]]
    assert howhard("calibrate", "log.csv", "--out", "out", "--ability", "session") == 0
    shrunk = result("difficulties").difficulty.cov(walk.difficulty) / walk.difficulty.var()
    assert shrunk < 0.5 and f"comes out as {shrunk:.2f}" in capsys.readouterr().out


def test_session_is_not_blamed_where_it_does_no_harm():
    log = platform_log(PLANTED, replace(GROWING, choice="random", pupils=300, sessions=4), 0)
    prepared = prepare(log, Filters(ability="session"))
    assert not any("distorts" in note for note in fit_notes(prepared, calibrate(prepared)))


def test_filtered_answers_still_inform_the_walk():
    log = platform_log(PLANTED, replace(GROWING, pupils=200, sessions=6, length=5, uneven=True), 0)
    log = log[log.user_id.isin(log.user_id[log.groupby(["user_id", "session_id"]).correct.transform("size") > 7])]
    prepared = prepare(log, Filters(min_item_responses=60, min_session_items=3))
    assert len(prepared.log) < len(prepared.fitted) == len(log)
    filtered, whole = calibrate(prepared), calibrate(prepare(log)).difficulties
    pd.testing.assert_frame_equal(filtered.difficulties, whole[whole.n >= 60].reset_index(drop=True))
    assert "still inform the fit" in fit_notes(prepared, filtered)[0]


def test_a_grade_filter_that_cuts_off_pupils_histories_says_so(adaptive):
    prepared = prepare(adaptive.assign(grade=3 + (adaptive.session_id > 1)), Filters(one_grade=True))
    assert any("300 users began in another grade" in note for note in fit_notes(prepared, calibrate(prepared)))


def test_many_repeats_within_sessions_are_reported(adaptive):
    prepared = prepare(pd.concat([adaptive, adaptive[::4]]))
    assert any(note.startswith("20% of the answers repeat") for note in fit_notes(prepared, calibrate(prepared)))


def test_letters_and_a_wrong_key_give_a_report_that_opens_on_that_item():
    right = one_test().rename(columns={"0": "<b>=0"})
    wrong = np.random.default_rng(0).choice(list("BCD"), right.shape)
    pd.DataFrame(np.where(right, "A", wrong), right.index, right.columns).to_csv("answers.csv")
    pd.DataFrame({"item_id": right.columns, "answer": list("BAAAAAAA")}).to_csv("key.csv", index=False)
    assert howhard("calibrate", "answers.csv", "--key", "key.csv", "--out", "out") == 0
    assert result("difficulties").query("flag != ''")[["item_id", "flag"]].to_numpy().tolist() == [
        ["<b>=0", "probably miskeyed"]
    ]
    options = result("options").query("item_id == '<b>=0'").set_index("option")
    assert options.is_key.to_dict() == {"A": False, "B": True, "C": False, "D": False}
    assert options.share["A"] == pytest.approx(right["<b>=0"].mean()) and options.share.sum() == pytest.approx(1)
    page = Path("out/report.html").read_text()
    assert page.index("&lt;b&gt;=0") < page.index("<img") and "<b>=0" not in page


def test_moodles_grades_go_to_a_report_that_explains_partial_points():
    points = (2.0 * one_test(40)).rename(columns="Q. {} /2.00".format)
    points.iloc[:5, 0] = 0.5
    about = {"Surname": "Lee", "First name": points.index, "State": "Finished", "Grade/16.00": points.sum(axis=1)}
    pd.DataFrame(about).join(points).to_csv("grades.csv", index=False)
    assert howhard("calibrate", "grades.csv", "--out", "out") == 0
    items = result("difficulties")
    assert items.p_correct.to_numpy() == pytest.approx(points.mean().to_numpy() / 2, abs=0.01)
    assert "5 answers earned part" in Path("out/report.html").read_text()


def test_results_never_replace_the_answers():
    one_test().to_csv("abilities.csv")
    assert "would replace" in howhard("calibrate", "abilities.csv", "--out", ".")


def study_of(log, filters="", **item_columns):
    log.to_csv("log.csv", index=False)
    items = pd.DataFrame({"item_id": PLANTED.index, "text": "Item " + PLANTED.index, **item_columns})
    items.to_csv("items.csv", index=False)
    data = '[data]\nitems = "items.csv"\nlog = "log.csv"\n[sample]\nper_stratum = 2\n'
    Path("study.toml").write_text(f"{data}[filters]\n{filters}")
    return load_study("study.toml")


@pytest.mark.parametrize("plan", [planned_items, lambda study: planned_sample(study, calibrated_bank(study))])
def test_plans_from_before_the_walk_stand_until_the_answers_change(adaptive, plan):
    then = plan(study_of(adaptive, 'ability = "session"'))
    now = plan(study_of(adaptive))
    planned = then.columns.intersection(["item_id", "split", "shown", "role", "percent"])
    pd.testing.assert_frame_equal(now[planned], then[planned])
    assert slope(then) < 0.5 < 0.85 < slope(now)
    for changed in ((adaptive, 'ability = "walk"'), (adaptive.assign(correct=1 - adaptive.correct),)):
        with pytest.raises(InputError, match="--replan"):
            plan(study_of(*changed))


def test_explain_links_two_domains_done_on_different_days_and_counts_its_flags():
    log = platform_log(PLANTED, Platform("forms", 100, sessions=1, length=60), 0)
    day = pd.to_timedelta((log.item_id.astype(int) >= 30).astype(int), unit="D")
    log = log.drop(columns="session_id").assign(timestamp=pd.Timestamp("2024-03-01") + day)
    texts = [f"Item {item}\n(A) yes\n(B) no" for item in PLANTED.index]
    under = (log.groupby("item_id").correct.mean() < 0.5).sum()
    fitted = one_scale(study_of(log, domain=["first"] * 30 + ["second"] * 30, text=texts))
    assert slope(fitted.bank) == pytest.approx(1, abs=0.1) and "hardly shows" in fitted.notes[1]
    assert f"{under} of 60 multiple-choice items" in fitted.notes[0]
    below = fitted.bank.item_id[fitted.bank.flag == "below chance"]
    assert set(PLANTED.index[PLANTED > 1.2]) <= set(below) <= set(PLANTED.index[PLANTED > 0])
    assert f"Below chance: {len(below)} " in fitted.notes[-1]
