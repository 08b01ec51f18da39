"""The real SDK against a loopback server that injects each fault."""

import asyncio
import json
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from asked import judge_at, pairs, singles
from loopback import error, sensible, serve

from howhard.errors import DryRun, JudgeError
from howhard.judges.asking import answers, ask
from howhard.judges.backends.providers import Failure, Kind
from howhard.judges.backends.throttle import Throttle
from howhard.judges.difficulty import judge_all
from howhard.judges.replies import make_reply, scripted_reply
from howhard.judges.store import open_store
from howhard.paths import cache_dir

KEY = "sk-scripted-0123456789"
PRICES = {"input_price": 1000, "output_price": 1000}  # 0.105 dollars a call


def stored():
    with open_store() as store:
        return store.sql("SELECT count(*) FROM replies")[0][0]


def prompts(server):
    return Counter(body["messages"][1]["content"] for body in server.calls)


def test_nothing_is_paid_for_twice_and_any_change_asks_again():
    with serve() as server, serve() as other:
        first = answers(judge_at(server.url), pairs(40))
        assert answers(judge_at(server.url), pairs(40) * 2) == first * 2
        assert (len(server.calls), set(first)) == (40, {0, 1})
        answers(judge_at(server.url), pairs(1, "{} + 2"))
        answers(judge_at(server.url, model="another"), pairs(1))
        answers(judge_at(server.url, extra_body={"reasoning_effort": "high"}), pairs(1))
        assert len(server.calls) == 43
        answers(judge_at(other.url), pairs(2))
        answers(judge_at(other.url, identity=judge_at(server.url).id), pairs(40))
        assert len(other.calls) == 2


def test_it_works_inside_a_running_event_loop():
    async def cell(url):
        return answers(judge_at(url), pairs(3))

    with serve() as server:
        assert asyncio.run(cell(server.url)) == [0, 0, 0]


PASSING = {
    "rate limit": error(429, "rate_limit_exceeded", retry_after="0"),
    "500": error(500),
    "503 page": (503, "<html>busy</html>", {}),
    "HTML 200": (200, "<html>sign in</html>", {}),
    "blank 200": (200, "", {}),
    "list 200": (200, [], {}),
    "error in a 200": (200, {"error": {"code": 502, "message": "host trouble"}}, {}),
    "empty text": (200, make_reply("", "m"), {}),
    "broken off": (200, make_reply("[[", "m", "insufficient_system_resource"), {}),
}


@pytest.mark.parametrize("fault", PASSING.values(), ids=PASSING)
def test_a_passing_fault_is_retried_and_never_stored(fault):
    with serve(lambda body, number, **_: fault if number in (1, 2, 9) else None) as server:
        assert None not in answers(judge_at(server.url), pairs(12))
    assert (len(server.calls), stored()) == (15, 12)


def test_a_timeout_is_retried():
    with serve(lambda body, number, **_: time.sleep(3) if number == 1 else None) as server:
        assert answers(judge_at(server.url, timeout=1), pairs(1)) == [0]
    assert len(server.calls) == 2


def test_a_request_that_keeps_failing_is_missing_now_and_asked_again_next_run():
    with serve(lambda body, **_: error(500) if "```\n33 + 1" in body["messages"][1]["content"] else None) as server:
        decoded = judge_all(judge_at(server.url, attempts=3), pairs(40), ["pairwise"] * 40)
        assert [n for n, one in enumerate(decoded) if one.reason == "call failed"] == [33]
        assert len(server.calls) == 39 + 3
        server.script = lambda body, **_: None
        assert None not in answers(judge_at(server.url), pairs(40))
        assert len(server.calls) == 43


def test_a_mostly_failed_run_stops_and_keeps_what_it_got():
    with serve(lambda body, number, **_: error(500) if number > 25 else None) as server:
        with pytest.raises(JudgeError, match="HTTP 500"):
            answers(judge_at(server.url, attempts=2), pairs(500))
        assert (len(server.calls) < 200, stored()) == (True, 25)


def test_calls_back_off_to_what_the_server_allows():
    at_once, burst = [], threading.Barrier(19)

    def four_at_a_time(body, number, flying, **_):
        at_once.append(flying)
        if 2 <= number <= 20:  # the probe arrives whole, however busy this machine is
            burst.wait(60)
        return error(429) if flying > 4 else None

    with serve(four_at_a_time, latency=0.02) as server:
        assert None not in answers(judge_at(server.url, concurrency=64), pairs(200))
    assert len(server.calls) > 200 == stored()
    assert max(at_once[-100:]) <= 10 < max(at_once)


def test_a_burst_of_rate_limits_halves_the_calls_once_and_replies_grow_them_back():
    throttle = Throttle(judge_at("http://127.0.0.1:1", concurrency=64))
    throttle.meter.work_done, throttle.meter.seconds_busy = 1e6, 1  # a fast server
    (request,) = pairs(1)
    for expected in (32, 16):
        for call in [throttle.start_call(request) for _ in range(10)]:
            throttle.end_call(call, Failure(Kind.TOO_FAST, "rate limit", 429))
        assert throttle.allowed == expected
    for _ in range(17):
        throttle.end_call(throttle.start_call(request), make_reply("[[1]]", "m"))
    assert int(throttle.allowed) == 17


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (error(401, "invalid_api_key"), "key is missing, wrong"),
        (error(404, "model_not_found"), "model or the URL is unknown"),
        (error(429, "insufficient_quota"), "quota or credit"),
        (error(402), "quota or credit"),
        (error(400, message="top_logprobs is at most 5"), "top_logprobs is at most 5"),
        ((400, [{"error": {"message": "unknown field logprobs"}}], {}), "unknown field logprobs"),
        (make_reply("[[1]]", "m"), "gives no log-probabilities"),
    ],
)
def test_the_first_call_finds_a_wrong_setting(fault, cause):
    with serve(lambda body, **_: fault) as server, pytest.raises(JudgeError, match=cause):
        answers(judge_at(server.url), pairs(100))
    assert len(server.calls) == 1


def empty_top_lists():
    reply = scripted_reply("[[", "1", "]]")
    for token in reply["choices"][0]["logprobs"]["content"]:
        token["top_logprobs"] = []
    return reply


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (scripted_reply("[[", {"1": 1, "0": 0}, "]]"), "no usable log-probabilities"),
        (empty_top_lists(), "no usable log-probabilities"),
        (make_reply("", "m", "length"), "thinks first"),
        (make_reply("It depends.", "m"), "It depends"),
    ],
)
def test_the_probe_finds_useless_replies(reply, cause):
    with serve(lambda body, **_: reply) as server, pytest.raises(JudgeError, match=cause):
        answers(judge_at(server.url), pairs(100))
    assert len(server.calls) == 20


def test_a_quota_that_runs_out_midway_stops_at_once():
    with serve(lambda body, number, **_: error(429, "insufficient_quota") if number > 50 else None) as server:
        with pytest.raises(JudgeError, match="quota"):
            answers(judge_at(server.url), pairs(500))
        assert (len(server.calls) <= 50 + 8, stored()) == (True, 50)


def test_where_that_code_is_a_rate_limit_it_is_retried():
    with serve(lambda body, number, **_: error(429, "insufficient_quota") if number == 1 else None) as server:
        assert answers(judge_at(server.url, passing_codes=["insufficient_quota"]), pairs(1)) == [0]


@pytest.mark.parametrize(
    "refusal",
    [error(400, "content_filter"), make_reply(None, "m", "content_filter"), make_reply("No.", "m")],
    ids=["blocked prompt", "blocked answer", "unparsable"],
)
def test_a_refusal_gets_two_more_draws_then_replays_as_missing(refusal):
    with serve(lambda body, **_: refusal if "```\n0 + 1" in body["messages"][1]["content"] else None) as server:
        for _ in range(2):
            assert answers(judge_at(server.url), pairs(5)) == [None, 0, 0, 0, 0]
    assert len(server.calls) == 4 + 3


def test_a_reply_without_probabilities_does_not_answer_a_request_for_them():
    with serve() as server:
        answers(judge_at(server.url, top_k=0), pairs(3))
        assert "logprobs" not in server.calls[0]
        assert {one.method for one in judge_all(judge_at(server.url), pairs(3), ["pairwise"] * 3)} == {"logprobs"}
        answers(judge_at(server.url), pairs(3))
    assert len(server.calls) == 6


def test_a_dry_run_and_a_run_over_its_cap_send_nothing():
    with serve() as server:
        with pytest.raises(DryRun, match=r"50 calls .* prompt tokens .* about \$"):
            ask(judge_at(server.url, dry_run=True, **PRICES), pairs(50))
        for cap in ({"max_calls": 49}, {"max_cost": 1, **PRICES}):
            with pytest.raises(JudgeError, match="cap"):
                ask(judge_at(server.url, **cap), pairs(50))
    assert not server.calls


def test_the_cap_holds_when_calls_cost_more_than_was_estimated():
    usage = {"usage": {"prompt_tokens": 450, "completion_tokens": 5}}
    with serve(lambda body, **_: sensible(body) | usage) as server, pytest.raises(JudgeError, match="max_cost"):
        ask(judge_at(server.url, max_cost=12, **PRICES), pairs(50))
    assert 11 < 0.455 * len(server.calls) <= 12
    assert stored() == len(server.calls)


def test_the_cap_counts_resamples():
    with serve(lambda body, **_: scripted_reply("[[", {"1": 0.9, "0": 0.1}, ".0]]")) as server:
        with pytest.raises(JudgeError, match="max_calls"):
            judge_all(judge_at(server.url, max_calls=10), singles(2), ["absolute"] * 2)
        assert len(server.calls) == 10


def test_no_credential_goes_to_a_host_it_was_not_set_for(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}")
    with serve() as server:
        answers(judge_at(server.url), pairs(1))
    assert KEY not in json.dumps(server.headers)


def test_a_key_follows_no_redirect(monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with serve() as elsewhere, serve(lambda body, **_: (307, "", {"location": elsewhere.url})) as server:
        with pytest.raises(JudgeError, match="307"):
            answers(judge_at(server.url, api_key_env="MY_KEY"), pairs(1))
        assert (server.headers[0]["Authorization"], elsewhere.calls) == (f"Bearer {KEY}", [])


def test_an_echoed_key_reaches_no_message_or_store(monkeypatch, capsys):
    monkeypatch.setenv("MY_KEY", KEY)

    def echo(body, number, **_):
        return sensible(body) | {"id": KEY} if number == 1 else error(401, message=f"Wrong key {KEY}")

    with serve(echo) as server, pytest.raises(JudgeError) as raised:
        answers(judge_at(server.url, api_key_env="MY_KEY"), pairs(2))
    files = b"".join(path.read_bytes() for path in cache_dir().rglob("*") if path.is_file())
    assert stored() == 1
    assert KEY not in f"{raised.value}{capsys.readouterr()}{files}"


def test_a_recorded_judge_sends_nothing():
    with serve() as server:
        answers(judge_at(server.url), pairs(2))
        assert answers(judge_at(server.url, via="recorded"), pairs(2)) == [0, 0]
        with pytest.raises(JudgeError, match="no reply to 1 of these 3"):
            answers(judge_at(server.url, via="recorded"), pairs(3))
    assert len(server.calls) == 2


def test_two_runs_share_a_store_and_ask_each_request_once():
    with serve(latency=0.01) as server, ThreadPoolExecutor() as pool:
        a, b = pool.map(lambda _: answers(judge_at(server.url), pairs(60)), range(2))
    assert a == b
    assert len(server.calls) == 60


def test_a_killed_run_resumes_with_only_the_unanswered():
    reached, killed = threading.Event(), threading.Event()

    def hold(body, number, **_):
        if number == 48:  # each of the eight threads has stored its last reply and waits for another
            reached.set()
        if number > 40:
            killed.wait(60)

    code = "import sys, asked, howhard.judges.asking as a; a.ask(asked.judge_at(sys.argv[1]), asked.pairs(100))"
    with serve(hold) as server:
        run = subprocess.Popen(
            [sys.executable, "-c", code, server.url], cwd=Path(__file__).parents[2] / "support", env=os.environ
        )
        assert reached.wait(60)
        run.kill()
        run.wait()
        killed.set()
        assert stored() == 40
        assert None not in answers(judge_at(server.url), pairs(100))
    assert Counter(prompts(server).values()) == {1: 92, 2: 8}


def test_the_odd_reply_without_probabilities_is_not_paid_for_again():
    with serve(lambda body, number, **_: make_reply("[[1]]", "m") if number == 25 else None) as server:
        for _ in range(2):
            decoded = judge_all(judge_at(server.url), pairs(30), ["pairwise"] * 30)
            assert sum(one.reason == "no log-probabilities" for one in decoded) == 1
    assert len(server.calls) == 30


def test_a_few_rejected_requests_block_no_run():
    def reject(body, **_):
        return error(400) if re.search(r"```\n1[01]\d \+", body["messages"][1]["content"]) else None

    with serve(reject) as server:
        for _ in range(2):
            assert answers(judge_at(server.url), pairs(420)).count(None) == 20


@pytest.mark.parametrize("draws", [1, 5])
def test_the_probe_tries_every_prompt(draws):
    def only_absolute(body, **_):
        return make_reply("A", "m") if "Task A" in body["messages"][1]["content"] else None

    with serve(only_absolute) as server, pytest.raises(JudgeError, match="no usable answer"):
        judge = judge_at(server.url, top_k=0, pairwise_draws=draws)
        judge_all(judge, singles(50) + pairs(50), ["absolute"] * 50 + ["pairwise"] * 50)
    assert len(server.calls) == 20
