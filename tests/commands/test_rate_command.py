"""`howhard rate` when the server or the folder is not as hoped. The judge is scripted."""

import re
from pathlib import Path

import pandas as pd
import pytest
from command_line import howhard
from loopback import error, serve

from howhard.judges.replies import make_reply


def by_level(body, **_):
    """Rates each item of a list by the level that its text names."""
    levels = re.findall(r"level (\d+)", body["messages"][-1]["content"])
    return make_reply("\n".join(f"{n}: {0.95 - int(level) / 60:.2f}" for n, level in enumerate(levels, 1)), "m")


def write_items(name, count=40, text="level {}", encoding="utf-8"):
    table = pd.DataFrame({"item_id": range(count), "text": [text.format(n) for n in range(count)]})
    table.to_csv(name, index=False, encoding=encoding)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_items("items.csv")
    with serve(by_level) as server:
        yield server


def rate(server, *words):
    return howhard("rate", *words, "--model", "m", "--base-url", server.url, "--no-screen")


def test_added_items_are_never_rated_by_another_model(server):
    server.model = "A"
    assert rate(server, "items.csv", "--out", "o") == 0
    server.model = "B"
    write_items("items.csv", 50)
    assert "howhard forget m --answered-by A" in rate(server, "items.csv", "--out", "o")
    assert len(pd.read_csv("o/ratings.csv")) == 40
    assert howhard("forget", "m", "--answered-by", "A") == rate(server, "items.csv", "--out", "o") == 0
    assert pd.read_csv("o/ratings.csv").score.count() == 50


@pytest.mark.parametrize(
    "bad", [make_reply("The service is busy", "m"), make_reply("Wartung", "m"), make_reply("", "m", "length")]
)
def test_a_run_succeeds_once_the_server_is_mended(server, bad):
    Path("judges.toml").write_text(f'[quick]\nbase_url = "{server.url}"\nbackoff = 0.001')
    server.script = lambda body, **_: bad
    assert rate(server, "items.csv", "--out", "o") != 0
    server.script = by_level
    assert rate(server, "items.csv", "--out", "o") == 0
    assert pd.read_csv("o/ratings.csv").score.count() == 40


def test_four_blocked_items_leave_36_ratings(server):
    blocked = error(400, "invalid_request_error", "Content Exists Risk")
    server.script = lambda body, **_: blocked if re.search(r"level \d?7\b", str(body)) else by_level(body)
    assert rate(server, "items.csv", "--out", "o") == 0
    ratings = pd.read_csv("o/ratings.csv", index_col="item_id")
    assert sorted(ratings.index[ratings.score.isna()]) == [7, 17, 27, 37]


def test_the_judge_reads_what_was_typed_in_a_code_page(server, capsys):
    write_items("items.csv", text="Сколько будет два плюс три? level {}", encoding="cp1251")
    assert rate(server, "items.csv") == 0
    assert "Сколько будет" in server.calls[0]["messages"][-1]["content"]
    assert capsys.readouterr().err.startswith("items.csv is read as windows-1251")


def test_no_input_is_replaced_and_each_file_has_its_own_folder(server):
    write_items("ratings.csv")
    assert "is an input" in rate(server, "ratings.csv", "--out", ".") and not server.calls
    for grade in (3, 4):
        write_items(f"test.grade{grade}.csv", 10 * grade)
        assert rate(server, f"test.grade{grade}.csv") == 0
    assert [len(pd.read_csv(f"runs/test.grade{grade}-ratings/ratings.csv")) for grade in (3, 4)] == [30, 40]


def test_a_rating_and_a_calibration_do_not_share_a_report(server):
    answers = [[(pupil + item) % 3 > 0 for item in range(4)] for pupil in range(30)]
    pd.DataFrame(answers, columns=list("abcd")).rename_axis("user_id").astype(int).to_csv("test.grade3.csv")
    assert howhard("calibrate", "test.grade3.csv") == 0
    assert "holds results of `howhard calibrate`" in rate(server, "items.csv", "--out", "runs/test.grade3")
    assert not server.calls
