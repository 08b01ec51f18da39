"""One difficulty judgement: its request, the calls it may take, and its value."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from howhard.judges.asking import ask, ask_draws, draw_again
from howhard.judges.config import Judge
from howhard.judges.decoding import ANSWER, Decoded, Format, decode, parse_answer, with_fraction
from howhard.judges.draws import Draw
from howhard.judges.prompts import prompt
from howhard.judges.replies import Reply
from howhard.judges.request import Request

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


def _wants_fraction(draw: Draw) -> bool:
    return draw.value == 1 and decode(draw.reply or {}, "absolute", draw.request.prefill).wants_fraction


def draw_judgements(judge: Judge, requests: Sequence[Request], formats: Sequence[Format]) -> list[list[Draw]]:
    """All the calls behind each judgement: repeated draws without log-probabilities, case B with them."""
    repeats = {"absolute": judge.absolute_draws, "pairwise": judge.pairwise_draws}
    draws = ask_draws(judge, requests, [1 if judge.has_logprobs else repeats[format] for format in formats])
    absolute = [group for group, format in zip(draws, formats, strict=True) if format == "absolute"]
    unsure = [group for group in absolute if _wants_fraction(group[-1])]
    if judge.prefill == "none":
        draw_again(judge, unsure, [1] * len(unsure), RESAMPLES, rejects=lambda draw: draw.unusable or draw.value == 1)
    else:
        forced = ask(judge, [replace(group[0].request, prefill=BELOW_ONE) for group in unsure])
        for group, draw in zip(unsure, forced, strict=True):
            group.append(draw)
    return draws


def judgement(replies: Sequence[tuple[Reply | None, str]], format: Format, sampled: bool) -> Decoded:
    """The value of one judgement from its (reply, prefill) in the order drawn.

    The hard answer is the first usable one. With `sampled`, the soft one is the mean of all of them.
    """
    decoded = [decode(reply, format, prefill) if reply else Decoded(reason="call failed") for reply, prefill in replies]
    usable = [one for one in decoded if not math.isnan(one.hard)]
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
        judgement([(draw.reply, draw.request.prefill) for draw in group], format, not judge.has_logprobs)
        for group, format in zip(draw_judgements(judge, requests, formats), formats, strict=True)
    ]
