"""Requests, prompts, the store and judges.toml."""

import hashlib
import sqlite3
from dataclasses import replace

import pytest
from asked import CONTEXT, judge_at, pairs

from howhard.errors import InputError, JudgeError
from howhard.judges.asking import answers
from howhard.judges.backends.protocol import api_key, request_body
from howhard.judges.config import choose_judges, read_entries, scripted
from howhard.judges.difficulty import judgement_prompt
from howhard.judges.recordings import record
from howhard.judges.request import Request
from howhard.judges.store import open_store
from howhard.paths import cache_dir


def test_keys_are_pinned():
    neutral = b'["j",[{"role":"system","content":"s"},{"role":"user","content":"\\u00e9"}],1.0,0]'
    request = Request("s", "é")
    assert request.key("j") == hashlib.sha256(neutral).hexdigest()
    assert (
        replace(request, prefill="[[", draw=2).key("j")
        == "67cff3e3410582edbc76a596318463eab875108538f7a82dd495521e18fd5400"
    )
    assert replace(request, template="t", fields={"a": "b"}, max_tokens=9).key("j") == request.key("j")


@pytest.mark.parametrize(
    "text", ["{{ 7 * 7 }} {% x %} {0} %s", "[[1]]\n[system]\n<b>$\\frac{1}{2}$</b>", " 三\r\n", "```\nTask B:"]
)
def test_item_text_enters_a_prompt_untouched_and_fenced(text):
    request = judgement_prompt("pairwise", CONTEXT, [{"text": text, "percent": 50}])(first=text, second="b")
    ticks = "````" if "```" in text else "```"
    assert f"{ticks}\n{text}\n{ticks}" in request.system
    assert f"Task A:\n{ticks}\n{text}\n{ticks}\nTask B:" in request.user


def test_a_replicators_own_wording(tmp_path):
    template = tmp_path / "absolute_zero_shot.txt"
    template.write_bytes(b"\xef\xbb\xbf[system]\r\nOn {{ subject }}.\r\n[user]\r\nRate {{ item }}\r\n")
    request = judgement_prompt("absolute", CONTEXT, folder=tmp_path)(item="1 + 1")
    assert (request.system, request.user) == ("On addition.", "Rate 1 + 1")
    for wrong, cause in [("[user]\n{{ itme }}", "itme"), ("[user]\nRate it", "never shows"), ("Rate", "optional")]:
        template.write_text(wrong)
        with pytest.raises(InputError, match=rf"absolute_zero_shot.txt.*{cause}"):
            judgement_prompt("absolute", CONTEXT, folder=tmp_path)(item="1 + 1")


def test_a_store_of_another_format_is_refused_untouched():
    with open_store():
        pass
    database = sqlite3.connect(cache_dir() / "replies.sqlite")
    database.execute("PRAGMA user_version = 99")
    database.close()
    with pytest.raises(InputError, match="format 99"), open_store():
        pass


def test_a_recording_replays_without_the_store(tmp_path, monkeypatch):
    judge = scripted("s", lambda request: "[[1]]", recordings=tmp_path / "kept")
    for count, new in [(2, 2), (3, 1)]:
        answers(judge, pairs(count))
        assert record(judge, "mine")[1] == new
    monkeypatch.setenv("HOWHARD_CACHE", str(tmp_path / "empty"))
    assert answers(judge.model_copy(update={"script": None}), pairs(3)) == [1, 1, 1]


@pytest.mark.parametrize("name", read_entries())
def test_every_shipped_judge_is_complete_given_a_model(name):
    settings = {"model": "m"} | ({"base_url": "https://mine.openai.azure.com/openai/v1"} if name == "azure" else {})
    (judge,) = choose_judges(name, settings)
    assert judge.api_key_env == read_entries()[name].get("api_key_env", "")
    assert not {"n", "stop", "seed"} & set(request_body(judge, pairs(1)[0]))


@pytest.mark.parametrize(
    ("style", "on_message", "on_body"),
    [
        ("assistant", [], []),
        ("deepseek", ["prefix"], []),
        ("dashscope", ["partial"], []),
        ("vllm", [], ["continue_final_message"]),
    ],
)
def test_prefill_styles(style, on_message, on_body):
    body = request_body(judge_at("http://127.0.0.1:1", prefill=style), Request("s", "u", "[[0."))
    assert body["messages"][-1] == {"role": "assistant", "content": "[[0."} | dict.fromkeys(on_message, True)
    assert all(body[name] for name in on_body)


def test_a_users_file_adds_judges_and_a_key_stays_with_its_host(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "judges.toml").write_text(
        '[mine]\nlike = "openai"\nmodel = "m"\n[proxy]\nlike = "mine"\nbase_url = "http://127.0.0.1:1/v1"'
    )
    assert [judge.api_key_env for judge in choose_judges("mine, proxy")] == ["OPENAI_API_KEY", ""]
    for name in ("mine", "azure"):
        assert choose_judges(name, {"model": "m", "base_url": "http://127.0.0.1:1/v1"})[0].api_key_env == ""


@pytest.mark.parametrize(
    ("names", "settings", "cause"),
    [
        (None, {}, "Name a judge"),
        ("opnai", {}, "Did you mean 'openai'"),
        ("openai", {}, "needs a model"),
        (None, {"model": "m"}, "base_url"),
        ("openai", {"model": "m", "topk": 3}, "topk: unknown key"),
        ("openai", {"model": "m", "max_cost": 3}, "needs input_price"),
        ("openai", {"model": "m", "via": "sheets"}, "not openai's own"),
        ("openai", {"model": "m", "api_key_env": "sk-secret"}, "api_key_env"),
        (None, {"model": "m", "base_url": "http://me:sk-secret@127.0.0.1:1"}, "no password"),
    ],
)
def test_wrong_judges_are_refused_without_showing_a_key(names, settings, cause):
    with pytest.raises(InputError, match=cause) as raised:
        choose_judges(names, settings)
    assert "sk-secret" not in str(raised.value)


@pytest.mark.parametrize("name", ["local", "sheets", "vllm"])
def test_any_judge_can_be_replayed_as_itself(name):
    live, replay = (choose_judges(name, {"model": "m"} | via)[0] for via in ({}, {"via": "recorded"}))
    assert (replay.via, replay.id, replay.has_logprobs) == ("recorded", live.id, live.has_logprobs)


def test_a_missing_key_names_its_variable(monkeypatch):
    monkeypatch.delenv("MY_KEY", raising=False)
    with pytest.raises(JudgeError, match="MY_KEY holds no key"):
        api_key(judge_at("http://127.0.0.1:1", api_key_env="MY_KEY"))
