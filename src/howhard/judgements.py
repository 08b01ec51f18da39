"""One difficulty judgement: its request, the calls it may take, and its value."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from howhard.decoding import ANSWER, Decoded, Format, decode, parse_answer, with_fraction
from howhard.judges.asking import ask, ask_draws
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.request import Reply, Request
from howhard.prompts import prompt

RESAMPLES = 100  # appendix D, case B
BELOW_ONE = "[[0."


def judgement_prompt(
    format: Format, context: Mapping[str, str], examples: Sequence[Mapping[str, Any]] = (), folder: Path | None = None
) -> Callable[..., Request]:
    """Makes requests from `item=` (absolute) or `first=, second=` (pairwise). Examples have text and percent."""
    return prompt(
        f"{format}_{'few' if examples else 'zero'}_shot",
        {**context, "examples": examples},
        folder,
        parse=partial(parse_answer, format=format),
        bracketed=ANSWER[format],
        logprobs=True,
    )


def draw_judgements(judge: Judge, requests: Sequence[Request], formats: Sequence[Format]) -> list[list[Draw]]:
    """All the calls behind each judgement: repeated draws without log-probabilities, case B with them."""
    repeats = {"absolute": judge.absolute_draws, "pairwise": judge.pairwise_draws}
    draws = ask_draws(judge, requests, [1 if judge.has_logprobs else repeats[format] for format in formats])
    unsure = [
        own
        for own, format in zip(draws, formats, strict=True)
        if format == "absolute"
        and own[-1].value == 1
        and decode(own[-1].reply or {}, format, own[-1].request.prefill).wants_fraction
    ]
    if judge.prefill != "none":
        forced = ask(judge, [replace(own[0].request, prefill=BELOW_ONE) for own in unsure])
        for own, draw in zip(unsure, forced, strict=True):
            own.append(draw)
        return draws
    for _ in range(RESAMPLES):
        again = ask(judge, [replace(own[-1].request, draw=own[-1].request.draw + 1) for own in unsure])
        for own, draw in zip(unsure, again, strict=True):
            own.append(draw)
        if not (unsure := [own for own in unsure if own[-1].raw and own[-1].value in (1, None)]):
            break
    return draws


def judgement(replies: Sequence[tuple[Reply | None, str]], format: Format, sampled: bool) -> Decoded:
    """The value of one judgement from its (reply, prefill) in the order drawn.

    The hard answer is the first usable one. With `sampled`, the soft one is the mean of all of them.
    """
    decoded = [decode(reply, format, prefill) if reply else Decoded(reason="call failed") for reply, prefill in replies]
    usable = [one for one in decoded if one.hard == one.hard]
    if not usable:
        return decoded[-1]
    first, *later = usable
    if sampled:
        if not later:
            return Decoded(first.hard, reason="one draw, no log-probabilities")
        return Decoded(first.hard, fmean(one.hard for one in usable), method="sampled")
    if first.wants_fraction:
        return with_fraction(first, later, "prefill" if replies[-1][1] == BELOW_ONE else "resampled")
    return first


def judge_all(judge: Judge, requests: Sequence[Request], formats: Sequence[Format]) -> list[Decoded]:
    """Ask and decode in one step."""
    return [
        judgement([(draw.reply, draw.request.prefill) for draw in own], format, not judge.has_logprobs)
        for own, format in zip(draw_judgements(judge, requests, formats), formats, strict=True)
    ]
