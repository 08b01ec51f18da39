"""What is stored stays apart by model, can be asked again, and is never lost. The servers are scripted."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from asked import judge_at, pairs
from command_line import howhard
from loopback import sensible, serve

from howhard import paths
from howhard.errors import InputError, JudgeError
from howhard.judges.asking import answers, ask
from howhard.judges.config import scripted
from howhard.judges.models import described
from howhard.judges.recordings import record
from howhard.judges.replies import make_reply
from howhard.judges.request import Request
from howhard.judges.store import open_store

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0" / "cache" / "replies.sqlite"


def models(server, count, **settings):
    return {draw.model for draw in ask(judge_at(server.url, **settings), pairs(count))}


def test_another_model_behind_the_url_stops_the_run_and_either_can_go_on():
    with serve() as server:
        server.model = "A"
        models(server, 40)
        server.model = "B"
        ask(judge := judge_at(server.url), pairs(40))
        assert described(judge) == "m, answered by A"
        with pytest.raises(JudgeError, match=r"(?s)'A' and 'B'.*howhard forget m --answered-by A"):
            models(server, 50)
        assert len(server.calls) == 41
        with pytest.raises(JudgeError, match="'A' and 'B'"):
            models(server, 41)
        assert models(server, 41, aliases=["B"]) == {"A", "B"}

        assert howhard("forget", "m", "--answered-by", "A") == 0
        assert (models(server, 50), len(server.calls)) == ({"B"}, 90)
        assert howhard("forget", "--model", "m", "--base-url", server.url) == 0
        assert howhard("forget", "m", "--undo", "--answered-by", "A") == 0
        assert (models(server, 40), len(server.calls)) == ({"A"}, 90)


@pytest.mark.parametrize("count", [8, 60])
@pytest.mark.parametrize(
    "bad", [make_reply("The service is busy", "m"), make_reply("Wartung", "m"), make_reply("", "m", "length")]
)
def test_bad_replies_that_stopped_a_run_are_asked_again(bad, count):
    with serve(lambda body, **_: bad) as server:
        with pytest.raises(JudgeError):
            answers(judge_at(server.url), pairs(count))
        server.script = lambda body, **_: None
        assert None not in answers(judge_at(server.url), pairs(count))


def test_unusable_replies_can_be_forgotten_also_if_the_model_still_gives_no_answer():
    hard = [request.user for request in pairs(6)]
    with serve(lambda body, **_: make_reply("No.", "m") if body["messages"][1]["content"] in hard else None) as server:
        for _ in range(2):
            assert answers(judge_at(server.url), pairs(30)).count(None) == 6
            assert howhard("forget", "m", "--unusable") == 0
        server.script, server.calls = lambda body, **_: None, []
        assert None not in answers(judge_at(server.url), pairs(30))
    assert len(server.calls) == 6


def test_the_answer_to_a_prompt_that_the_server_cut_is_never_used():
    long = pairs(3, "{} " + "word " * 7000)

    def counting(tokens):
        return lambda body, **_: sensible(body) | {"usage": {"prompt_tokens": tokens, "completion_tokens": 5}}

    with serve(counting(2050)) as server:
        judge = judge_at(server.url)
        with pytest.raises(JudgeError, match=r"cut a prompt of over 7,\d+ tokens to 2,050"):
            answers(judge, long)
        with open_store() as store:  # as an earlier release, or a batch, would have stored it
            store.put(judge.id, long[0].key(judge.id), counting(2050)({"messages": long[0].messages}) | {"model": "m"})
        server.script = counting(7300)
        assert {draw.usage[0] for draw in ask(judge_at(server.url), long)} == {7300}


@pytest.mark.parametrize(
    ("start", "end"), [("<think>", "</think>"), ("<thought>", "</thought>"), ("[THINK]", "[/THINK]")]
)
def test_thinking_is_never_an_answer(start, end):
    cut_off = make_reply(f"{start}I reply [[1]] if task A is harder. Task A needs", "s", "length")
    assert ask(scripted("unfinished", lambda _: cut_off), pairs(1))[0].value is None
    notes = scripted("finished", lambda _: f"{start}\n- a note\n{end}\n- It is long.")
    assert answers(notes, [Request("", "Why?")]) == ["- It is long."]


def test_thinking_that_the_template_opened_is_no_answer_but_a_short_reply_that_runs_on_is_one():
    thinking = "I reply [[1]] if task A is harder. " + "Task A needs a carry. " * 20
    for name, text, value in [("thinks", thinking, None), ("chats", "It is [[1]], because", 1)]:
        judge = scripted(name, lambda _, text=text: make_reply(text, "s", "length"))
        assert ask(judge, pairs(1))[0].value == value


def test_the_last_line_of_a_list_that_was_cut_off_is_not_read():
    request = replace(Request("", "list"), tasks=("a", "b"))
    assert answers(scripted("s", lambda _: make_reply("1: 70%\n2: 1", "s", "length")), [request]) == ["1: 70%"]


def rows(path, table):
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute(f"SELECT * FROM {table}"))


@pytest.fixture
def users_folders(tmp_path, monkeypatch):
    """The platform's cache and data folders, in a test's own place."""
    monkeypatch.setattr(paths, "user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.setattr(paths, "user_data_path", lambda _: tmp_path / "data")
    monkeypatch.delenv("HOWHARD_CACHE")
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache", tmp_path / "data"


@pytest.mark.parametrize("has_new_store", [False, True])
def test_the_store_of_the_first_release_moves_out_of_the_cache(users_folders, tmp_path, has_new_store):
    cache, data = users_folders
    if has_new_store:
        answers(scripted("s", lambda _: "[[1]]"), pairs(2))
    for folder in (cache, tmp_path):
        shutil.copy(RELEASED, folder)
    with open_store():
        pass
    shutil.rmtree(cache)
    for table, more in [("replies", 2 * has_new_store), ("tickets", 0)]:
        then, now = (rows(folder / "replies.sqlite", table) for folder in (tmp_path, data))
        assert then and then <= now and len(now) == len(then) + more


def test_a_store_that_cannot_be_moved_stays_where_it_is(users_folders):
    old = users_folders[0] / "replies.sqlite"
    old.write_text("not a database, but long enough to be read as one" * 10)
    with pytest.raises(InputError, match=r"cache.replies\.sqlite is damaged"), open_store():
        pass
    assert old.exists()


def test_a_damaged_or_full_store_and_a_damaged_recording_are_named(tmp_path):
    judge = scripted("s", lambda _: "[[1]]", recordings=tmp_path / "kept")
    answers(judge, pairs(200))
    with open_store() as store:
        store.sql("UPDATE replies SET reply = '{\"cho' WHERE rowid = 1")
    assert answers(judge, pairs(200)) == [1] * 200
    path, _ = record(judge, "mine")
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"mine\.parquet is damaged"):
        answers(judge, pairs(1))
    path.unlink()

    with open_store() as store, pytest.raises(InputError, match=r"replies\.sqlite: database or disk is full"):
        store.sql("PRAGMA max_page_count = 1")
        store.put("s", "key", make_reply("x" * 100_000, "s"))
    data = store.path.read_bytes()
    store.path.write_bytes(data[:4096] + b"?" * (len(data) - 4096))
    with pytest.raises(InputError, match=r"replies\.sqlite is damaged"):
        answers(judge, pairs(200))
