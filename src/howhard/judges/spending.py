"""What calls will cost, and the hard caps on what they may."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NamedTuple

from howhard.errors import JudgeError
from howhard.files.pictures import pictures_in
from howhard.files.plans import digest
from howhard.files.writer import write_text
from howhard.judges.config import Judge
from howhard.judges.replies import Reply, usage_of
from howhard.judges.request import Request

CHARACTERS_PER_TOKEN = 3.0  # prose has about four and sums fewer, so estimates err on the high side
TOKENS_AROUND_MESSAGES = 16
PICTURE_TOKENS, MOST_PICTURE_TOKENS = 600, 6_000  # usual, and for the largest picture that is sent
# A command runs each notebook in a process of its own. This variable names the folder where they share their meters.
METERS = "HOWHARD_METERS"


class Tokens(NamedTuple):
    prompt: int
    reply: int


@dataclass
class Meter:
    """What one judge has spent in this run, calls still in flight included, and what its replies have shown."""

    calls: int = 0
    tokens: int = 0
    dollars: float = 0.0
    extra_prompt: int = 0  # the most tokens that one call was billed beyond its estimate
    extra_reply: int = 0  # and beyond its limit, as for thinking
    work_done: float = 0.0  # these two give the server's pace
    seconds_busy: float = 0.0
    models: list[str] = field(default_factory=list)  # as the replies name them
    takes_temperature: bool = True
    probed: bool = False
    saw_pictures: bool = False


_METERS: dict[tuple[str, str, str], Meter] = {}


def _meter_file(judge: Judge) -> Path | None:
    folder = os.environ.get(METERS)
    return Path(folder, f"{digest([judge.name, judge.id])}.json") if folder else None


def meter_of(judge: Judge) -> Meter:
    """The judge's meter. Within a command, it starts from where the last notebook left it."""
    key = (os.environ.get(METERS) or judge.run_id, judge.name, judge.id)
    if key not in _METERS:
        file = _meter_file(judge)
        _METERS[key] = Meter(**json.loads(file.read_bytes())) if file and file.exists() else Meter()
    return _METERS[key]


def hand_on_meter(judge: Judge) -> None:
    """Leave the meter for the command's next notebook, which has other prompts and so probes again."""
    if file := _meter_file(judge):
        write_text(json.dumps(asdict(meter_of(judge)) | {"probed": False}), file)


def models_in(folder: Path) -> list[str]:
    """The models that answered, by the meters that a command's notebooks have left in this folder."""
    return sorted({model for file in folder.glob("*.json") for model in json.loads(file.read_bytes())["models"]})


def price(judge: Judge, prompt_tokens: float, reply_tokens: float) -> float:
    return (prompt_tokens * (judge.input_price or 0) + reply_tokens * (judge.output_price or 0)) / 1e6


def tokens_in(text: str) -> int:
    """About how many tokens a text takes, with the pictures that it names."""
    return round(len(text) / CHARACTERS_PER_TOKEN) + PICTURE_TOKENS * len(pictures_in(text))


def estimated_tokens(request: Request) -> int:
    """The size of a prompt, without any one provider's tokeniser."""
    return tokens_in(request.system + request.user + request.prefill) + TOKENS_AROUND_MESSAGES


def estimate(judge: Judge, requests: Sequence[Request]) -> Tokens:
    """The likely prompt tokens and the most reply tokens, with what the server has added to earlier calls."""
    meter = meter_of(judge)
    return Tokens(
        sum(estimated_tokens(request) + meter.extra_prompt for request in requests),
        sum(request.max_tokens + judge.thinking_tokens + meter.extra_reply for request in requests),
    )


def worst_use(judge: Judge, request: Request) -> Tokens:
    """No tokeniser makes more tokens than the text has bytes. Thinking varies, so twice the most so far is allowed."""
    meter = meter_of(judge)
    size = sum(len(message["content"].encode()) for message in request.messages) + TOKENS_AROUND_MESSAGES
    size += MOST_PICTURE_TOKENS * len(request.pictures)
    prompt = max(size, estimated_tokens(request) + meter.extra_prompt)
    return Tokens(prompt, request.max_tokens + judge.thinking_tokens + 2 * meter.extra_reply)


def book(judge: Judge, calls: int, tokens: Tokens) -> None:
    """Add to the judge's meter. Negative numbers take a booking back."""
    meter = meter_of(judge)
    meter.calls += calls
    meter.tokens += sum(tokens)
    meter.dollars += price(judge, *tokens)


def settle(judge: Judge, request: Request, booked: Tokens, reply: Reply) -> None:
    """Replace a call's booking by what the server billed, if the reply says that."""
    if usage := usage_of(reply):
        billed, meter = Tokens(*usage), meter_of(judge)
        book(judge, 0, Tokens(billed.prompt - booked.prompt, billed.reply - booked.reply))
        meter.extra_reply = max(meter.extra_reply, billed.reply - request.max_tokens - judge.thinking_tokens)
        # Some servers put a prompt of their own in front. A long text in another script is no sign of that.
        if billed.prompt > booked.prompt:
            meter.extra_prompt = max(meter.extra_prompt, billed.prompt - estimated_tokens(request))


def quote(judge: Judge, requests: Sequence[Request]) -> str:
    tokens = estimate(judge, requests)
    cost = f"about ${price(judge, *tokens):,.2f} (cap ${judge.max_cost:,.2f})"
    if judge.input_price is None:
        cost = "no prices set" + ("" if judge.token_cap is None else f" (cap {judge.token_cap:,} tokens)")
    return (
        f"{judge.name}: {len(requests):,} calls (cap {judge.max_calls:,}), "
        f"about {tokens.prompt:,} prompt tokens and at most {tokens.reply:,} reply tokens, {cost}."
    )


def passed_cap(judge: Judge, calls: int, tokens: Tokens) -> str:
    """The cap that these calls would pass, with the option that raises it, or ""."""
    meter = meter_of(judge)
    if meter.calls + calls > judge.max_calls:
        return f"max_calls = {judge.max_calls:,} (--max-calls)"
    if meter.dollars + price(judge, *tokens) > judge.max_cost:
        return f"max_cost = ${judge.max_cost:,.2f} (--max-cost)"
    if judge.token_cap is not None and meter.tokens + sum(tokens) > judge.token_cap:
        return f"max_total_tokens = {judge.token_cap:,} (--max-total-tokens)"
    return ""


def check_cap(judge: Judge, calls: int, tokens: Tokens) -> None:
    """Refuse calls that would take the run past a cap."""
    if cap := passed_cap(judge, calls, tokens):
        raise JudgeError(
            f"{judge.name}: stopped after {meter_of(judge).calls:,} calls, because {calls:,} more would pass the cap "
            f"{cap}. Every reply so far is stored; raise the cap to go on."
        )


def announce(judge: Judge, requests: Iterable[Request]) -> None:
    """Say what these requests will cost, and refuse them if that is past a cap."""
    listed = list(requests)
    print(quote(judge, listed), file=sys.stderr)
    check_cap(judge, len(listed), estimate(judge, listed))
