"""What calls will cost, and the hard cap on what they may."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from howhard.errors import JudgeError
from howhard.files.pictures import pictures_in
from howhard.judges.config import Judge
from howhard.judges.request import Reply, Request

CHARACTERS_PER_TOKEN = 3.0  # prose has about four and sums fewer, so estimates err on the high side
TOKENS_AROUND_MESSAGES = 16
PICTURE_TOKENS, MOST_PICTURE_TOKENS = 600, 6_000  # usual, and for the largest picture that is sent


@dataclass
class Meter:
    """What one judge has spent in this run, calls still in flight included."""

    calls: int = 0
    dollars: float = 0.0
    probed: bool = False
    saw_pictures: bool = False


_METERS: dict[tuple[str, str], Meter] = defaultdict(Meter)


def meter_of(judge: Judge) -> Meter:
    return _METERS[judge.run_id, judge.name]


def price(judge: Judge, prompt_tokens: float, reply_tokens: float) -> float:
    return (prompt_tokens * (judge.input_price or 0) + reply_tokens * (judge.output_price or 0)) / 1e6


def tokens_in(text: str) -> int:
    """About how many tokens a text takes, with the pictures that it names."""
    return round(len(text) / CHARACTERS_PER_TOKEN) + PICTURE_TOKENS * len(pictures_in(text))


def estimated_tokens(request: Request) -> int:
    """The size of a prompt, without any one provider's tokeniser."""
    return tokens_in(request.system + request.user + request.prefill) + TOKENS_AROUND_MESSAGES


def worst_cost(judge: Judge, request: Request) -> float:
    """No tokeniser makes more tokens than the text has bytes."""
    size = sum(len(message["content"].encode()) for message in request.messages) + TOKENS_AROUND_MESSAGES
    size += MOST_PICTURE_TOKENS * len(request.pictures)
    return price(judge, size, request.max_tokens + judge.thinking_tokens)


def usage_of(reply: Reply) -> tuple[int, int] | None:
    """The prompt and reply tokens that the judge reported, if it did."""
    usage = reply.get("usage") or {}
    return (usage["prompt_tokens"], usage.get("completion_tokens") or 0) if usage.get("prompt_tokens") else None


def estimate(judge: Judge, requests: Sequence[Request]) -> tuple[int, int, float]:
    """Prompt tokens, most reply tokens and dollars."""
    prompts = sum(map(estimated_tokens, requests))
    replies = sum(request.max_tokens + judge.thinking_tokens for request in requests)
    return prompts, replies, price(judge, prompts, replies)


def quote(judge: Judge, requests: Sequence[Request]) -> str:
    prompts, replies, dollars = estimate(judge, requests)
    cost = "no prices set" if judge.input_price is None else f"about ${dollars:,.2f} (cap ${judge.max_cost:,.2f})"
    return (
        f"{judge.name}: {len(requests):,} calls (cap {judge.max_calls:,}), "
        f"about {prompts:,} prompt tokens and at most {replies:,} reply tokens, {cost}."
    )


def check_cap(judge: Judge, calls: int, dollars: float) -> None:
    """Refuse calls that would take the run past either cap."""
    if meter_of(judge).calls + calls > judge.max_calls:
        passed = f"max_calls = {judge.max_calls:,}"
    elif meter_of(judge).dollars + dollars > judge.max_cost:
        passed = f"max_cost = ${judge.max_cost:,.2f}"
    else:
        return
    raise JudgeError(
        f"{judge.name}: stopped after {meter_of(judge).calls:,} calls, because {calls:,} more would pass the cap "
        f"{passed}. Every reply so far is stored; raise the cap (--max-calls, --max-cost) to go on."
    )


def announce(judge: Judge, requests: Iterable[Request]) -> None:
    """Say what these requests will cost, and refuse them if that is past a cap."""
    listed = list(requests)
    print(quote(judge, listed), file=sys.stderr)
    check_cap(judge, len(listed), estimate(judge, listed)[2])
