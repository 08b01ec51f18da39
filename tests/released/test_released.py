"""What users stored with release 0.1.0 opens whole, and costs no new call.

`0.1.0/` was written by that release, with a scripted server as judge and simulated pupils: a reply store, a
rating with its plan, a sheet that waits to be filled, and a study with its run folder. Never write it again.
The judge's address is a closed port, so any call would fail.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from command_line import howhard

from howhard.study.runs import open_run

RELEASED = Path(__file__).with_name("0.1.0")


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def test_a_rating_goes_on_from_its_plan_and_the_store():
    assert howhard("rate", "items.csv", "--judge", "scripted", "--no-screen", "--out", "ratings") == 0
    now, then = (pd.read_csv(folder / "ratings" / "ratings.csv") for folder in (Path(), RELEASED))
    columns = ["item_id", "score", "se", "rank"]
    pd.testing.assert_frame_equal(now[columns], then[columns], atol=1e-3)


def test_a_waiting_sheet_is_taken():
    (path,) = Path("panel/requests/teachers").iterdir()
    sheet = pd.read_csv(path)
    sheet["answer"] = 1 / sheet["item"].str.len()
    sheet.to_csv(path, index=False)
    assert howhard("import", path) == 0
    options = ["--judge", "teachers", "--no-screen", "--format", "fine", "--budget", 8, "--out", "panel"]
    assert howhard("rate", "items.csv", *options) == 0
    ratings = pd.read_csv("panel/ratings.csv")
    assert ratings.text.str.len().is_monotonic_increasing and ratings.score.count() == 8


def test_a_run_folder_is_read():
    estimates = open_run("study/study.toml", "study/results").read_judges("estimates")
    assert len(estimates) == 8 * 4 and estimates.score.notna().all()


def test_a_study_runs_again_from_its_plan_and_the_store():
    assert howhard("run", "study/study.toml", "--out", "study/results") == 0
    now, then = (pd.read_csv(folder / "study" / "results" / "correlations.csv") for folder in (Path(), RELEASED))
    pd.testing.assert_frame_equal(now[["judge", "format", "rho"]], then[["judge", "format", "rho"]])
