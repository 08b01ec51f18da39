"""Hard and soft answers from a chat completion (paper 1, appendix D)."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

from howhard.errors import InputError
from howhard.judges.replies import (
    BRACKETS,
    UNMEASURED,
    Reply,
    answer_of,
    continued,
    has_probabilities,
    is_cut_off,
    is_refusal,
    text_of,
    tokens_of,
)

Format = Literal["absolute", "pairwise"]
# What may stand between the brackets.
ANSWER = {"absolute": r"0?[.,]\d+|0|1(?:[.,]0+)?", "pairwise": "[01]"}
SURE = 0.99  # appendix D asks no further when the leading 1 is this likely
FALLBACK_FRACTION = 0.9

_VALID = {format: re.compile(pattern, re.ASCII) for format, pattern in ANSWER.items()}
_UNITS = {"0": 0.0, "1": 1.0}
_TENTHS = {str(digit): digit / 10 for digit in range(10)}
_WHOLE = _UNITS | {f"{tenths / 10:.1f}": tenths / 10 for tenths in range(11)}


@dataclass(frozen=True)
class Decoded:
    """A proportion correct (absolute) or the probability that the first item is harder (pairwise)."""

    hard: float = math.nan
    soft: float = math.nan
    reason: str = ""  # why a value is missing
    method: str = ""  # how the soft value came about
    dropped: float = math.nan  # the most probability, at one position, that was on no valid answer
    truncated: bool = False  # one of 0 and 1 was not in the top list, and so counts as impossible
    p_one: float = math.nan  # P(I = 1)
    fraction: float = math.nan  # the expected tenths, given I = 0

    @property
    def best(self) -> float:
        """The soft answer where there is one, and else the hard one."""
        return self.hard if math.isnan(self.soft) else self.soft

    @property
    def wants_fraction(self) -> bool:
        """Case B: the answer was 1.0, the judge was not sure, and another call could show its tenths."""
        return self.method == "fallback"


def _number(text: str, format: str) -> float | None:
    return float(text.replace(",", ".")) if _VALID[format].fullmatch(text) else None


def parse_answer(text: str, format: str) -> float | None:
    """The hard answer in a reply's text. None if there is none, or if the reply gives two."""
    *earlier, last = BRACKETS.findall(text) or [""]
    # An earlier [[0.5]] only quotes the instructions' example.
    return _number(last, format) if set(earlier) <= {last, "0.5"} else None


@lru_cache(maxsize=100_000)
def _candidate(token: str, head: str) -> str:
    """What a token would put in the answer's place, without the spaces and brackets around it."""
    text = token.strip()
    return text[len(head) :].rstrip("].,").lstrip() if text.startswith(head) else ""


def _expectation(token: dict[str, Any], before: int, values: dict[str, float]) -> tuple[float, float, int]:
    """The mean value of the valid candidates, their total probability and how many values they cover.

    `before` characters of the token precede the answer, as in ` 1` or `[[1`.
    """
    head, top = token["token"][:before].strip(), token.get("top_logprobs") or []
    if top and token["token"] not in (entry["token"] for entry in top):
        top = [*top, token]
    total = weighted = 0.0
    seen = set()
    for entry in top:
        value = values.get(_candidate(entry["token"], head))
        if value is not None and entry.get("logprob") is not None and entry["logprob"] > UNMEASURED:
            probability = math.exp(entry["logprob"])
            total, weighted = total + probability, weighted + probability * value
            seen.add(value)
    return (weighted / total if total else math.nan), total, len(seen)


def _token_at(tokens: list[dict[str, Any]], from_end: int) -> tuple[dict[str, Any], int] | None:
    """The token that holds a character, and the character's place in it. None inside a prefill."""
    for token in reversed(tokens):
        from_end -= len(token["token"])
        if from_end <= 0:
            return token, -from_end
    return None


def _soft(hard: float, reply: Reply, format: str, prefill: str) -> Decoded:
    tokens = tokens_of(reply)
    joined, content = "".join(token["token"] for token in tokens), text_of(reply, prefill)
    # The tokens may start earlier than the text (thinking) or later (a prefill), so count from the end.
    text = content if content.endswith(joined) else continued(prefill, joined)
    *_, match = None, *BRACKETS.finditer(text)
    if match is None or _number(match[1], format) != hard:
        return Decoded(hard, reason="tokens differ from the text")
    number, from_end = match[1], len(text) - match.start(1)
    lead = _token_at(tokens, from_end)
    tenths = _token_at(tokens, from_end - 2) if len(number) > 2 else None
    # Further decimals do no harm while the tenths have a token of their own: `7` `5`, but not `75`.
    merged = tenths and tenths[0]["token"][tenths[1] + 1 :][:1].isdigit()
    if format == "absolute" and hard < 1 and (merged or not re.match("0[.,]", number)):
        return Decoded(hard, reason="not one decimal")

    if lead and re.match(r"[01][.,]\d", lead[0]["token"][lead[1] :]):  # the whole number is one token
        soft, mass, _ = _expectation(*lead, _WHOLE)
        result = Decoded(hard, soft, method="logprobs", dropped=1 - mass)
    else:
        p_one, mass, covered = _expectation(*lead, _UNITS) if lead else (math.nan, 1.0, 2)
        result = Decoded(hard, p_one, method="logprobs", dropped=1 - mass, truncated=covered == 1, p_one=p_one)
        if format == "absolute" and hard == 1:
            method = "shortcut" if p_one >= SURE - 1e-12 else "fallback"
            result = replace(result, soft=p_one + (1 - p_one) * FALLBACK_FRACTION, method=method)
        elif format == "absolute":
            fraction, digits, _ = _expectation(*tenths, _TENTHS) if tenths else (math.nan, 0.0, 0)
            soft = p_one + (1 - p_one) * fraction
            result = replace(result, soft=soft, fraction=fraction, dropped=1 - min(mass, digits))
    if math.isnan(result.soft):
        return Decoded(hard, reason="no valid answer in the top list", fraction=result.fraction)
    return replace(result, dropped=0.0) if result.dropped < 0 else result


def decode(reply: Reply, format: Format, prefill: str = "") -> Decoded:
    """The hard and soft answer of one chat completion. What it does not hold is NaN, with a reason.

    An unsure `[[1.0]]` gets appendix D's fallback here; `with_fraction` improves on it from later replies.
    """
    if format not in ANSWER:
        raise InputError(f"The format is 'absolute' or 'pairwise', not {format!r}.")
    hard = parse_answer(answer_of(reply, prefill), format)
    if hard is None:
        return Decoded(reason="refused" if is_refusal(reply) else "cut off" if is_cut_off(reply) else "unparsable")
    if not has_probabilities(reply):
        return Decoded(hard, reason="no usable log-probabilities" if tokens_of(reply) else "no log-probabilities")
    return _soft(hard, reply, format, prefill)


def with_fraction(first: Decoded, later: Sequence[Decoded], method: str) -> Decoded:
    """Case B: the first reply's P(I = 1) with the tenths of the first later reply of the form 0.d."""
    for decoded in later:
        if not math.isnan(decoded.fraction):
            soft = first.p_one + (1 - first.p_one) * decoded.fraction
            return replace(first, soft=soft, fraction=decoded.fraction, method=method)
    return first
