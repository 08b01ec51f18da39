"""Appendix D, and the faults that other tools have had in it."""

import math

import pytest
from asked import singles
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from howhard import decode
from howhard.judges.asking import answers
from howhard.judges.config import scripted
from howhard.judges.difficulty import judge_all
from howhard.judges.replies import make_reply, scripted_reply
from howhard.judges.request import Request

UNITS, TENTHS = {"0": 0.8, "1": 0.2}, {"7": 0.5, "8": 0.3, "6": 0.2}


def test_candidates_for_the_same_answer_add_up():
    decoded = decode(scripted_reply("[[", {"1": 0.5, " 1": 0.1, "0": 0.2, "The": 0.2}, "]]"), "pairwise")
    assert (decoded.hard, decoded.soft, decoded.dropped) == approx((1, 0.75, 0.2))


@pytest.mark.parametrize("logprobs", [{"logprobs": None}, {}, {"logprobs": {"content": []}}])
def test_a_hard_answer_never_poses_as_a_soft_one(logprobs):
    decoded = decode({"choices": [{"message": {"content": "[[0.7]]"}, **logprobs}]}, "absolute")
    assert (decoded.hard, decoded.reason) == (0.7, "no log-probabilities")
    assert math.isnan(decoded.soft)


def test_a_top_list_without_a_digit_gives_no_soft_value():
    reply = scripted_reply("[[", {"1": 0, "]]": 0.99, " ": 0.01}, "]]")
    del reply["choices"][0]["logprobs"]["content"][1]["top_logprobs"][0]
    decoded = decode(reply, "pairwise")
    assert (decoded.hard, decoded.reason) == (1, "no valid answer in the top list")
    assert math.isnan(decoded.soft)


@pytest.mark.parametrize("start", [["\n\n", "[["], ["[["], ["[", "["], ["Très ", "difficile", " [["], ["[[", " "]])
def test_the_answer_is_found_by_character(start):
    assert decode(scripted_reply(*start, UNITS, ".", TENTHS, "]]."), "absolute").soft == approx(0.768)


def test_tokens_that_merge_the_answer_with_its_neighbours():
    assert decode(scripted_reply("[", {"[1": 0.6, "[0": 0.2, "0": 0.2}, "]]"), "pairwise").soft == approx(0.75)
    assert decode(scripted_reply("[[", UNITS, {".7": 0.5, ".9": 0.5}, "]]"), "absolute").soft == approx(0.84)
    assert decode(scripted_reply("[[", {"0.7": 0.5, "1.0": 0.25, "x": 0.25}, "]]"), "absolute").soft == approx(0.8)


def test_two_digit_candidates_count_as_dropped():
    decoded = decode(scripted_reply("[[", "0", ".", {"7": 0.6, "75": 0.4}, "]]"), "absolute")
    assert (decoded.soft, decoded.dropped) == approx((0.7, 0.4))
    assert decode(scripted_reply("[[", UNITS, ".", TENTHS, "5", "]]"), "absolute").soft == approx(0.768)
    assert decode(scripted_reply("[[", UNITS, ".", {"75": 0.6, "7": 0.4}, "]]"), "absolute").reason == "not one decimal"


def test_thinking_tokens_and_prefills_shift_nothing():
    thinking = scripted_reply("Maybe [[", {"0": 0.5, "1": 0.5}, "]]? ", "[[", {"1": 0.9, "0": 0.1}, "]]")
    repeated, left_out = (scripted_reply({"1": 0.9, "0": 0.1}, "]]") for _ in range(2))
    for reply in (thinking, repeated):
        reply["choices"][0]["message"]["content"] = "[[1]]"
        assert decode(reply, "pairwise").soft == approx(0.9)
    assert decode(left_out, "pairwise", prefill="[[").soft == approx(0.9)


def test_all_zero_or_unmeasured_is_no_probability():
    assert decode(scripted_reply("[[", {"1": 1, "0": 0}, "]]"), "pairwise").reason == "no usable log-probabilities"


def test_a_null_log_probability_is_no_measurement():
    reply = scripted_reply("[[", {"1": 0.6, " 1": 0.2, "0": 0.2}, "]]")
    reply["choices"][0]["logprobs"]["content"][1]["top_logprobs"][0]["logprob"] = None
    assert decode(reply, "pairwise").soft == approx(0.5)


def test_a_label_outside_the_top_list_is_flagged():
    decoded = decode(scripted_reply("[[", {"1": 0.9985}, "]]"), "pairwise")
    assert (decoded.soft, decoded.truncated) == (1, True)


@pytest.mark.parametrize(
    ("text", "format", "hard"),
    [
        ("You want the form [[0.5]]. Mine is [[0.8]]", "absolute", 0.8),
        ("[[0.8]], in the form [[0.5]]", "absolute", math.nan),
        ("[[0.5]]", "pairwise", math.nan),
        ("[[1]] or [[0]]", "pairwise", math.nan),
        ("<think>[[1]]?</think>[[0]]", "pairwise", 0),
        ("<think>I reply [[1]] if task A is harder. Task A needs", "pairwise", math.nan),
        ("[[ 0,7 ]]", "absolute", 0.7),
        ("[[1.5]]", "absolute", math.nan),
        ("0.7", "absolute", math.nan),
        (None, "absolute", math.nan),
    ],
)
def test_hard_answers(text, format, hard):
    assert decode(make_reply(text, "scripted"), format).hard == approx(hard, nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.floats(0.01, 0.98), st.lists(st.floats(0.001, 0.1), min_size=10, max_size=10))
def test_case_a_is_the_mean_of_all_eleven_answers(p_one, weights):
    reply = scripted_reply("[[", {"0": 1 - p_one, "1": p_one}, ".", dict(zip("0123456789", weights, strict=True)), "]]")
    joint = {1.0: p_one} | {d / 10: (1 - p_one) * w / sum(weights) for d, w in enumerate(weights)}
    assert decode(reply, "absolute").soft == approx(sum(value * p for value, p in joint.items()))


@pytest.mark.parametrize(
    ("p_one", "below_one_at", "prefill", "method", "fraction", "calls"),
    [
        (0.99, 1, "none", "shortcut", 0.9, 1),
        (0.6, 3, "none", "resampled", 0.71, 4),
        (0.6, None, "none", "fallback", 0.9, 101),
        (0.6, None, "vllm", "prefill", 0.71, 2),
    ],
)
def test_case_b(p_one, below_one_at, prefill, method, fraction, calls):
    asked = []

    def script(request):
        asked.append(request)
        if request.prefill:
            return scripted_reply(TENTHS, "]]")
        if request.draw == below_one_at:
            return scripted_reply("[[", UNITS, ".", TENTHS, "]]")
        return scripted_reply("[[", {"1": p_one, "0": 1 - p_one}, ".", "0", "]]")

    (decoded,) = judge_all(scripted("unsure", script, top_k=5, prefill=prefill), singles(1), ["absolute"])
    assert (decoded.hard, decoded.method, len(asked)) == (1, method, calls)
    assert decoded.soft == approx(p_one + (1 - p_one) * fraction)


def test_repeated_draws_give_a_sampled_soft_value_and_one_draw_gives_none():
    def script(request):
        return ["[[0.2]]", "no idea", "[[0.4]]", "[[0.9]]"][request.draw]

    (thrice,) = judge_all(scripted("s", script, absolute_draws=3), singles(1), ["absolute"])
    (once,) = judge_all(scripted("s", script), singles(1), ["absolute"])
    assert (thrice.hard, thrice.soft, thrice.method) == (0.2, approx(0.5), "sampled")
    assert (once.hard, math.isnan(once.soft)) == (0.2, True)


def test_no_parser_sees_a_models_thinking():
    judge = scripted("thinker", lambda request: "<think>- a note [[ABC]]</think>- the answer")
    assert answers(judge, [Request("", "Anything?")]) == ["- the answer"]
