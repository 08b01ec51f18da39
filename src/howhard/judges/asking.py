"""Asking a judge: the store first, then a quote, a probe and the rest; further draws for unusable answers."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeVar

from filelock import Timeout
from pydantic_core import from_json
from tqdm import tqdm

from howhard.errors import DryRun, JudgeError, NoProbabilities, Pending
from howhard.judges import batch, sheets, spending
from howhard.judges.config import Judge
from howhard.judges.request import (
    Reply,
    Request,
    choice_of,
    has_probabilities,
    make_reply,
    text_of,
    tokens_of,
)
from howhard.judges.store import Store, open_store, recorded

FURTHER_DRAWS = 2  # after a refusal or an unparsable answer
PROBE = 20  # replies seen before the bulk is sent
MOST_FAILED = 0.05  # the share of requests that may stay unanswered in a run that goes on
MOST_UNUSABLE = 0.5

T = TypeVar("T")
Call = Callable[[Judge, dict[str, Request], Callable[[str, Reply], None]], dict[str, str]]


@dataclass(frozen=True)
class Draw:
    """A request as it was asked, and what came of it. `reply` is None if the call failed."""

    request: Request
    reply: Reply | None
    value: Any  # the parsed answer, or None


def _drawn(request: Request, reply: Reply | None) -> Draw:
    return Draw(request, reply, None if reply is None else request.parse(text_of(reply, request.prefill)))


def _lacks_probabilities(judge: Judge, draw: Draw) -> bool:
    wanted = draw.request.logprobs and judge.has_logprobs and draw.value is not None
    return wanted and not has_probabilities(draw.reply or {})


def _look_up(judge: Judge, requests: dict[str, Request], texts: dict[str, str]) -> dict[str, Draw]:
    """A reply without log-probabilities does not answer a request for them, unless nobody can be asked."""
    draws = {key: _drawn(requests[key], from_json(text)) for key, text in texts.items()}
    return {
        key: d for key, d in draws.items() if judge.via == "recorded" or not _lacks_probabilities(judge, d)
    }


def _call_script(
    judge: Judge, requests: dict[str, Request], keep: Callable[[str, Reply], None]
) -> dict[str, str]:
    for key, request in requests.items():
        answer = judge.script(request)  # type: ignore[misc]
        keep(key, make_reply(answer, judge.model) if isinstance(answer, str) else answer)
    return {}


def _caller(judge: Judge) -> Call:
    if judge.via == "script":
        return _call_script
    if judge.via != "local":
        from howhard.judges.endpoint import call_endpoint

        return call_endpoint
    try:
        from howhard.judges.local import call_local
    except ModuleNotFoundError as error:
        raise JudgeError(
            f"{judge.name} needs {error.name}: install howhard with its `local` extra."
        ) from None
    return call_local


def _check_probabilities(judge: Judge, draws: Sequence[Draw]) -> None:
    parsed = [draw for draw in draws if draw.value is not None and draw.request.logprobs]
    if 2 * sum(_lacks_probabilities(judge, draw) for draw in parsed) > len(parsed):
        some = any(tokens_of(draw.reply or {}) for draw in parsed)
        what = (
            "no usable log-probabilities (all 0 or -9999, or no top lists)"
            if some
            else "no log-probabilities"
        )
        raise NoProbabilities(
            f"{judge.name}: the server gives {what}. Set top_k = 0 (--top-k 0) for hard answers alone, "
            "and absolute_draws or pairwise_draws for sampled soft ones."
        )


def _unusable(judge: Judge, draws: Sequence[Draw], of: int) -> JudgeError:
    reply = next((draw.reply for draw in draws if draw.reply), {})
    finish = choice_of(reply).get("finish_reason")
    advice = (
        " A model that thinks first needs that switched off, or thinking_tokens."
        if finish == "length"
        else ""
    )
    return JudgeError(
        f"{judge.name}: {len(draws):,} of {of:,} requests have no usable answer. One reply was "
        f"{text_of(reply)[:200]!r} (finish reason {finish}).{advice}"
    )


def _call_live(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    """One call, then a few, then the rest: a wrong setting should cost next to nothing."""
    draws: dict[str, Draw] = {}
    failures: dict[str, str] = {}
    call, waiting = _caller(judge), iter(requests.items())
    turn, clock = threading.Lock(), [time.perf_counter()]
    probing = judge.via != "local" and not judge.meter.probed
    with tqdm(
        total=len(requests), desc=judge.name, unit="call", disable=judge.via == "script", delay=1
    ) as bar:

        def keep(key: str, reply: Reply) -> None:
            with turn:
                # The wait since the last reply, so that the sum over a run is the time it took.
                clock.append(time.perf_counter())
                reply = reply | {"seconds": round(clock[-1] - clock[-2], 3)}
                store.put(judge.id, key, reply)
                draws[key] = _drawn(requests[key], reply)
                bar.update()

        for size in (1, PROBE - 1, None) if probing else (None,):
            if not (part := dict(islice(waiting, size))):
                break
            failures |= call(judge, part, keep)
            if size and not draws and total == len(requests):
                raise JudgeError(f"{judge.name}: the first call failed: {next(iter(failures.values()))}.")
            seen = list(draws.values())
            if probing and (size != 1 or not any(tokens_of(draw.reply or {}) for draw in seen)):
                _check_probabilities(judge, seen)
            if size and total == len(requests) and len(seen) == PROBE and all(d.value is None for d in seen):
                raise _unusable(judge, seen, PROBE)
    judge.meter.probed = True
    if failures:
        summary = (
            f"{judge.name}: {len(failures):,} of {total:,} requests failed ({next(iter(failures.values()))})."
        )
        if len(failures) > MOST_FAILED * max(total, judge.meter.calls):
            raise JudgeError(f"{summary} The replies are stored, and the same command asks the rest.")
        print(f"{summary} They count as missing now, and the next run asks them again.", file=sys.stderr)
    return draws


def _ask_open(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    """Requests that the store could not answer before the judge's lock was ours."""
    under_way = batch.collect(judge, store) if judge.via in ("batch", "endpoint") else set()
    draws = _look_up(judge, requests, store.get(requests))
    to_ask = {key: request for key, request in requests.items() if key not in draws}
    if waiting := under_way & to_ask.keys():
        raise Pending(
            f"{judge.name}: {len(waiting):,} requests are in a batch that is still running. Try again later."
        )
    if not to_ask:
        return draws
    if judge.via == "sheets":
        raise sheets.export_sheets(judge, store, to_ask)
    if judge.via != "script":
        print(spending.quote(judge, list(to_ask.values())), file=sys.stderr)
    spending.check_cap(judge, len(to_ask), spending.estimate(judge, list(to_ask.values()))[2])
    if judge.via == "jsonl":
        raise batch.export_batches(judge, store, to_ask)
    if judge.via == "batch":
        # Nothing can stop a batch halfway, so a few live calls probe the settings first.
        if len(to_ask) == total > PROBE:
            draws = _call_live(judge, store, dict(islice(to_ask.items(), PROBE)), PROBE)
        raise batch.submit(
            judge, store, {key: request for key, request in to_ask.items() if key not in draws}
        )
    return draws | _call_live(judge, store, to_ask, total)


def as_asked(judge: Judge, request: Request) -> Request:
    """Small models ignore the answer format unless their reply is begun for them."""
    opened = judge.open_brackets and request.bracketed and not request.prefill
    return replace(request, prefill="[[") if opened else request


def ask(judge: Judge, requests: Sequence[Request]) -> list[Draw]:
    """One draw for each request, in order. Nothing that is recorded or stored is asked again."""
    identity, asked = judge.id, [as_asked(judge, request) for request in requests]
    keys = [request.key(identity) for request in asked]
    unique = dict(zip(keys, asked, strict=True))
    draws = _look_up(judge, unique, recorded(judge, unique))
    if len(draws) < len(unique):
        with open_store() as store:
            draws |= _look_up(judge, unique, store.get(unique.keys() - draws.keys()))
            if still_open := {key: request for key, request in unique.items() if key not in draws}:
                if judge.via == "recorded":
                    raise JudgeError(
                        f"{judge.name} is a recording, and has no reply to {len(still_open):,} of these "
                        f"{len(unique):,} requests: their items, prompts or plan differ from what it was asked. "
                        "Name a live judge with --judge."
                    )
                if judge.dry_run:
                    raise DryRun(spending.quote(judge, list(still_open.values())))
                lock = store.lock(judge)
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    print(
                        f"Another run is asking {judge.name}; waiting to share its replies.", file=sys.stderr
                    )
                    lock.acquire()
                try:
                    draws |= _ask_open(judge, store, still_open, len(unique))
                finally:
                    lock.release()
    return [draws.get(key) or Draw(unique[key], None, None) for key in keys]


def ask_draws(judge: Judge, requests: Sequence[Request], counts: Sequence[int]) -> list[list[Draw]]:
    """Every draw of each request, until it has its count of usable answers or `FURTHER_DRAWS` more."""
    draws: list[list[Draw]] = [[] for _ in requests]
    due = {i: range(count) for i, count in enumerate(counts)}
    while due:
        turns = [(i, number) for i, numbers in due.items() for number in numbers]
        asked = [replace(requests[i], draw=requests[i].draw + n) if n else requests[i] for i, n in turns]
        for (i, _), draw in zip(turns, ask(judge, asked), strict=True):
            draws[i].append(draw)
        # A failed call is not an unusable answer: the next run repeats that same draw.
        unusable = {i: sum(d.reply is not None and d.value is None for d in draws[i]) for i in due}
        due = {
            i: more
            for i, n in unusable.items()
            if (more := range(len(draws[i]), counts[i] + min(n, FURTHER_DRAWS)))
        }
    missing = [own[0] for own in draws if all(draw.value is None for draw in own)]
    if len(missing) > MOST_UNUSABLE * len(draws):
        raise _unusable(judge, missing, len(draws))
    _check_probabilities(judge, [own[0] for own in draws])
    return draws


def answers(judge: Judge, requests: Sequence[Request]) -> list[Any]:
    """Each request's parsed answer, or None where its bounded draws gave none."""
    return [own[-1].value for own in ask_draws(judge, requests, [1] * len(requests))]


def gather(jobs: Iterable[Callable[[], T]]) -> list[T]:
    """The result of each job. One whose sheets or batch are still out does not hold up the others."""
    results, waits = [], []
    for job in jobs:
        try:
            results.append(job())
        except Pending as wait:
            waits.append(wait)
    if waits:
        raise type(waits[0])("\n".join(map(str, waits)))
    return results
