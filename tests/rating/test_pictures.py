"""Items with pictures, from a bank to each kind of judge."""

import base64
import json

import pandas as pd
import pytest
from command_line import howhard as command
from levels import list_reply
from loopback import error, serve
from made_banks import moodle_file, moodle_question, picture

import howhard
from howhard.errors import JudgeError, Pending
from howhard.judges.replies import make_reply

IMAGE = '<img src="@@PLUGINFILE@@/p.png">'


def bank(folder, colour="red"):
    options = [("right", 100), ("wrong", 0), ("<b>worse</b>", 0)]
    questions = [moodle_question(f"q{n}", f"<p>level {n - 3}</p>", options) for n in range(6)]
    questions += [moodle_question("seen", f"level 0.5 {IMAGE}", options, files=[("p.png", picture(colour))])]
    return moodle_file(folder / "bank.xml", *questions, moodle_question("lost", f"level 9 {IMAGE}", options))


def parts_of(body):
    content = body["messages"][1]["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def pictures_of(body):
    return [
        base64.b64decode(part["image_url"]["url"].partition(",")[2]) for part in parts_of(body) if "image_url" in part
    ]


def seeing(body, **_):
    return make_reply(list_reply("".join(part.get("text", "") for part in parts_of(body))), "m")


def test_a_moodle_export_goes_to_ratings_and_option_shares(tmp_path, capsys):
    with serve(seeing) as server:
        options = ["--model", "m", "--base-url", server.url, "--out", tmp_path / "out"]
        assert command("rate", bank(tmp_path), *options) == 0
        assert [pictures_of(body) for body in server.calls[1:]] == [[picture("red")]] * 2
        assert "level 9" not in json.dumps(server.calls) and "SECRET" not in json.dumps(server.calls)
        assert command("rate", bank(tmp_path, "blue"), *options) == 0  # the same name, and another picture
        assert [pictures_of(body) for body in server.calls[3:]] == [[picture("blue")]] * 2
    ratings = pd.read_csv(tmp_path / "out" / "ratings.csv", index_col="item_id")
    assert list(ratings.index) == ["q0", "q1", "q2", "q3", "seen", "q4", "q5", "lost"]
    assert pd.isna(ratings.score.lost) and "p.png' is missing" in ratings.flag.lost
    assert "Not rated: lost" in capsys.readouterr().out
    options = pd.read_csv(tmp_path / "out" / "options.csv")
    assert list(options) == ["domain", "item_id", "option", "is_key", "share"]
    assert list(options.share[options.item_id == "q3"]) == [0.5, 0.25, 0.25]
    report = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert report.count("data:image/jpeg") == 1 and report.count("<meter") == 21


@pytest.mark.parametrize("screen", [True, False])
@pytest.mark.parametrize("blind", [error(400, message="image input is not supported"), make_reply("NO PICTURES", "m")])
def test_a_judge_that_cannot_see_stops_at_its_first_call(tmp_path, blind, screen):
    with serve(lambda body, **_: blind if pictures_of(body) else seeing(body)) as server:
        with pytest.raises(JudgeError, match="Name a model that can see"):
            howhard.rate(bank(tmp_path), judge_settings={"model": "m", "base_url": server.url}, screen=screen)
        assert len(server.calls) == 1


def test_pictures_go_into_batch_files_and_stand_beside_sheets(tmp_path):
    settings = {"model": "m", "outbox": tmp_path}
    for judge, more in (
        (None, {"via": "jsonl", "base_url": "http://127.0.0.1:1"}),
        ("sheets", {"sheet_format": "csv"}),
    ):
        with pytest.raises(Pending):
            howhard.rate(bank(tmp_path), judge, judge_settings=settings | more, screen=False)
    (batch,) = tmp_path.glob("m/*.jsonl")
    assert pictures_of(json.loads(batch.read_text().splitlines()[0])["body"]) == [picture()]
    sheet = next(tmp_path.glob("sheets/*.csv"))
    (named,) = pd.read_csv(sheet).pictures.dropna()
    assert (sheet.parent / named).read_bytes() == picture()
