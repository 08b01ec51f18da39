"""Whole jobs as an item writer does them, with simulated pupils and a scripted server."""

import numpy as np
import pandas as pd
import pytest
from command_line import howhard as command
from levels import bank, counting, list_reply
from loopback import serve
from made_banks import moodle_file, moodle_question
from scipy.special import expit

from howhard import rate
from howhard.errors import InputError
from howhard.explain.items import scaled_bank
from howhard.judges.replies import make_reply
from howhard.study.bank import calibrate_study, load_data
from howhard.study.settings import load_study


def export(path, difficulty, abilities, rng):
    """A row per pupil and a column per item, with the totals that such files have."""
    right = rng.random((len(abilities), len(difficulty))) < expit(abilities[:, None] - difficulty.to_numpy())
    table = pd.DataFrame(right.astype(int), columns=difficulty.index)
    table.assign(Total=table.sum(axis=1)).rename("pupil {}".format).to_csv(path, index_label="Student", sep=";")
    return path


def test_last_years_export_this_years_bank_and_a_pilot_go_to_a_report_in_two_commands(tmp_path):
    rng, options = np.random.default_rng(0), [("right", 100), ("wrong", 0), ("worse", 0)]
    truth = pd.Series(rng.normal(size=50), [f"q{n}" for n in range(50)])
    seen, new = (truth + rng.normal(0, 0.6, 50)).round(2), truth.index[25:]
    questions = [moodle_question(name, f"level {value}", options) for name, value in seen.items()]
    this_year = moodle_file(tmp_path / "bank.xml", *questions)
    last_year = export(tmp_path / "last_year.csv", truth[:25], rng.normal(size=300), rng)
    pilot = export(tmp_path / "pilot.csv", truth[20:], rng.normal(1, 1, size=20), rng)  # an able class

    assert command("calibrate", last_year, "--out", tmp_path / "known") == 0
    errors = {}
    with serve(lambda body, **_: make_reply(list_reply(body["messages"][1]["content"]), "m")) as server:
        for name, more in {"alone": [], "piloted": ["--responses", pilot]}.items():
            given = ["--anchors", tmp_path / "known" / "difficulties.csv", *more, "--out", tmp_path / name]
            assert command("rate", this_year, *given, "--model", "m", "--base-url", server.url) == 0
            ratings = pd.read_csv(tmp_path / name / "ratings.csv", index_col="item_id")
            errors[name] = (ratings.difficulty - truth)[new]
    assert (errors["piloted"] ** 2).mean() < (errors["alone"] ** 2).mean() and abs(errors["piloted"].mean()) < 0.3
    report = (tmp_path / "piloted" / "report.html").read_text(encoding="utf-8")
    assert "You can use the ratings" in report and "Total" in report and report.count("<meter") == 150


def test_a_pilot_of_chosen_letters_is_marked_with_the_banks_key(tmp_path):
    items = bank(30, anchors=15).assign(option_a="x", option_b="y", option_c="z", answer="y")
    right = pd.DataFrame(np.random.default_rng(0).integers(2, size=(20, 30)), columns=items.item_id)
    ratings = []
    for answers in (right, right.map("CB".__getitem__)):
        answers.rename("pupil {}".format).to_csv(tmp_path / "pilot.csv", index_label="Student")
        ratings.append(rate(items, counting()[0], responses=tmp_path / "pilot.csv").items)
    pd.testing.assert_frame_equal(*ratings)
    assert set(ratings[0].answers) == {20}


def study_of(folder, items, more=""):
    pd.DataFrame(items).to_csv(folder / "items.csv", index=False)
    (folder / "study.toml").write_text(f'[data]\nitems = "items.csv"\n{more}')
    return load_study(folder / "study.toml")


def test_a_study_stops_at_difficulties_that_are_no_logits_until_their_scale_is_named(tmp_path):
    items = {"item_id": list("abc"), "text": list("xyz"), "difficulty": [400, 500, 600], "se": 10}
    with pytest.raises(InputError, match="anchor_scale"):
        load_data(study_of(tmp_path, items))
    study = study_of(tmp_path, items, 'anchor_scale = "own"')
    calibrated = calibrate_study(study, load_data(study))
    assert list(calibrated.bank.difficulty / calibrated.bank.se) == pytest.approx([-10, 0, 10])
    assert "0 is 500 on your scale" in calibrated.notes[0]


def test_a_study_shows_whole_items_and_leaves_out_one_whose_picture_is_missing(tmp_path):
    items = {"item_id": list("abc"), "passage": "Read.", "text": "Which?", "option_a": list("xyz"), "option_b": "w"}
    study = study_of(tmp_path, items | {"image": ["", "", "gone.png"], "difficulty": [-1, 0, 1.5]})
    assert list(scaled_bank(study).text) == [f"Read.\n\nWhich?\n(A) {option}\n(B) w" for option in "xy"]
    assert any("Item c is left out" in note and "gone.png" in note for note in load_data(study).notes)
