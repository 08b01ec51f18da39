"""The providers' forms of errors and replies, as public reports show them, from a scripted server."""

import json
import time
from email.utils import formatdate

import httpx2
import pytest
from asked import judge_at, pairs
from loopback import error, sensible, serve

from howhard.errors import JudgeError
from howhard.judges.asking import answers, ask
from howhard.judges.backends.endpoint import asked_wait
from howhard.judges.backends.protocol import request_body
from howhard.judges.backends.providers import interpret
from howhard.judges.config import choose_judges
from howhard.judges.difficulty import judge_all
from howhard.judges.replies import is_refusal, make_reply, scripted_reply
from howhard.judges.request import Request
from howhard.paths import cache_dir

BLOCKS = {
    "azure": error(400, "content_filter"),
    "openai": error(400, "invalid_prompt", "Your prompt was flagged as potentially violating our usage policy."),
    "deepseek": error(400, "invalid_request_error", "Content Exists Risk"),
    "older deepseek": (400, {"detail": "Content Exists Risk"}, {}),
    "anthropic": error(400, message="Output blocked by content filtering policy"),
    "qwen": error(400, message="<400> InternalError.Algo.DataInspectionFailed: inappropriate content"),
    "openrouter": (403, {"error": {"code": 403, "message": "flagged", "metadata": {"flagged_input": "x"}}}, {}),
    "gemini": {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]},
    "gemini's own word": make_reply(None, "m", "SAFETY"),
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_blocked_items_are_refusals_and_the_others_are_answered(block):
    blocked = [request.user for request in pairs(40)[::10]]
    with serve(lambda body, **_: block if body["messages"][1]["content"] in blocked else None) as server:
        draws = ask(judge_at(server.url), pairs(40))
    assert [is_refusal(draw.reply) for draw in draws] == [n % 10 == 0 for n in range(40)]


def gemini_limit(quota):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel"}]}, {"retryDelay": "0.01s"}]
    return 429, [{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}], {}


STOPS = {
    "anthropic": (error(400, message="Your credit balance is too low to access the API."), "quota or credit"),
    "gemini's day": (gemini_limit("PerDay"), "quota or credit"),
    "gemini's key": (error(400, message="API key not valid. API_KEY_INVALID"), "key is missing"),
    "qwen": (error(400, "Arrearage"), "quota or credit"),
    "unknown wording": (error(400, message="Guthaben aufgebraucht"), "in a row failed.*Guthaben"),
    "unknown wording in a reply": (make_reply("Bitte warten", "m"), "no usable answer.*Bitte warten"),
}


@pytest.mark.parametrize(("fault", "cause"), STOPS.values(), ids=STOPS)
def test_an_error_that_repeats_stops_the_run_quickly(fault, cause):
    with serve(lambda body, number, **_: fault if number > 25 else None) as server:
        with pytest.raises(JudgeError, match=cause):
            answers(judge_at(server.url), pairs(500))
        assert len(server.calls) < 100


LIMITS = {
    "openrouter": (402, {"error": {"code": 402, "metadata": {"reason": "in_flight_budget_exhausted"}}}, {}),
    "any 402 with a time": error(402, retry_after="0.01"),
    "gemini": gemini_limit("PerMinute"),
    "anthropic": error(529, message="Overloaded"),
    "a notice as the reply": make_reply("The service is busy. Please try again later.", "m"),
}


@pytest.mark.parametrize("limit", LIMITS.values(), ids=LIMITS)
def test_a_passing_limit_is_waited_out(limit):
    with serve(lambda body, number, **_: limit if number in (1, 2, 3, 9) else None) as server:
        assert None not in answers(judge_at(server.url), pairs(12))


def test_every_way_to_name_a_wait_is_read():
    assert asked_wait(httpx2.Headers({"retry-after-ms": "1500", "retry-after": "2"})) == 1.5
    assert 500 < asked_wait(httpx2.Headers({"retry-after": formatdate(time.time() + 600, usegmt=True)})) <= 600
    assert asked_wait(httpx2.Headers({"retry-after": "soon"})) == 0
    assert interpret(*gemini_limit("PerMinute")[:2]).wait == 0.01


def without_a_logprob():
    reply = scripted_reply("[[", {"1": 0.6, "x": 0.2, "0": 0.2}, "]]")
    for token in reply["choices"][0]["logprobs"]["content"]:
        del token["top_logprobs"][len(token["top_logprobs"]) // 2]["logprob"]
    return reply


def test_odd_shapes_of_a_reply_are_read():
    def odd(body, number, **_):
        parts = [{"type": "thinking", "thinking": [{"text": "[[0]]"}]}, {"type": "text", "text": "[[1]]"}]
        return {
            2: without_a_logprob() | {"usage": {"prompt_tokens": "100", "completion_tokens": "5"}},
            3: {"choices": [{"message": {"content": parts}, "logprobs": ["?"]}], "usage": "none"},
        }.get(number)

    with serve(odd) as server:
        judge = judge_at(server.url, concurrency=1, input_price=1, output_price=1)
        decoded, draws = judge_all(judge, pairs(4), ["pairwise"] * 4), ask(judge, pairs(4))
    assert sorted(one.hard for one in decoded) == [0, 0, 1, 1]
    assert pytest.approx(0.75) in [one.soft for one in decoded]
    assert [draw.usage for draw in draws].count((100, 5)) == 3


def test_a_model_that_refuses_temperature_0_is_asked_without():
    refusal = error(400, "unsupported_value", "Unsupported value: 'temperature' does not support 0 with this model.")
    with serve(lambda body, **_: refusal if body.get("temperature") == 0 else make_reply("7", "m")) as server:
        assert answers(judge_at(server.url), [Request("", f"{n}?", temperature=0) for n in range(30)]) == ["7"] * 30
    assert len(server.calls) == 31


def test_llama_cpp_begins_no_reply_with_thinking_on_and_keeps_its_stored_replies():
    (judge,) = choose_judges("llama-cpp", {"model": "m"})
    assert request_body(judge, Request("s", "u", "[["))["chat_template_kwargs"] == {"enable_thinking": False}
    assert judge.id == 'm at http://127.0.0.1:8080/v1 {"min_p": 0, "top_k": 0, "top_p": 1}'


@pytest.mark.parametrize("slash", ["\\/", "\\u002F", "%2f", "&#x2F;"])
def test_a_key_that_is_echoed_with_escapes_is_blanked(monkeypatch, slash):
    key = "sk-scripted/0123456789"
    monkeypatch.setenv("MY_KEY", key)

    def echo(body, number, **_):
        status, content = (200, sensible(body) | {"id": key}) if number == 1 else (401, {"error": f"Wrong: {key}"})
        return status, json.dumps(content).replace("/", slash), {}

    with serve(echo) as server, pytest.raises(JudgeError, match=r"Wrong: \[key\]"):
        answers(judge_at(server.url, api_key_env="MY_KEY"), pairs(2))
    assert not [path for path in cache_dir().glob("*.sqlite*") if b"0123456789" in path.read_bytes()]
