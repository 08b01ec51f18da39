"""Asking a judge: the store first, then whatever stands behind it; further draws for unusable answers."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import islice
from typing import Any, TypeVar

from howhard.errors import DryRun, JudgeError, Pending
from howhard.judges import spending
from howhard.judges.backends import batch
from howhard.judges.backends.live import HOPELESS, PROBE
from howhard.judges.config import Judge
from howhard.judges.draws import Draw, check_probabilities, check_usable, drawn, lacks_probabilities
from howhard.judges.false_replies import SMALLEST_CONTEXT, cut_prompt, outage
from howhard.judges.models import note_models
from howhard.judges.patches import restored
from howhard.judges.recordings import recorded
from howhard.judges.request import Request
from howhard.judges.store import Store, open_store

FURTHER_DRAWS = 2  # after a refusal or an unparsable answer
MOST_UNUSABLE = 0.5
T = TypeVar("T")


def _look_up(judge: Judge, requests: dict[str, Request], texts: dict[str, str]) -> dict[str, Draw]:
    """A reply without log-probabilities does not answer a request for them, unless nobody can be asked.

    The odd reply from which a server left them out does: it would be paid for again in every run.
    """
    draws = {key: draw for key, text in texts.items() if (draw := drawn(requests[key], text)).raw}
    lacking = [key for key, draw in draws.items() if lacks_probabilities(judge, draw)]
    odd = len(lacking) < sum(draw.scored for draw in draws.values())
    for key in lacking:
        if judge.backend.module and not (odd and draws[key].asked_for_logprobs):
            del draws[key]
    return draws


def _is_false(draw: Draw) -> bool:
    """Whether a stored reply is one that a live call would not have taken. Batch results can hold such."""
    may_be_cut = draw.usage and draw.usage[0] >= SMALLEST_CONTEXT
    if draw.scored and not draw.unusable and not may_be_cut:  # most replies, and slow to parse again
        return False
    reply = draw.reply or {}
    return bool(outage(reply) or cut_prompt(draw.request, reply))


def _stored(judge: Judge, store: Store, requests: dict[str, Request]) -> dict[str, Draw]:
    """The store's draws for these requests. Replies that are damaged or false are set aside."""
    texts = store.get(requests)
    draws = _look_up(judge, requests, texts)
    false = {key for key, draw in draws.items() if judge.backend.is_server and _is_false(draw)}
    damaged = {key for key in texts.keys() - draws.keys() if not drawn(requests[key], texts[key]).raw}
    if useless := false | damaged:
        print(f"{judge.name}: {len(useless):,} stored replies are no answers, and are set aside.", file=sys.stderr)
        store.set_aside(useless)
    return {key: draw for key, draw in draws.items() if key not in false}


def _send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    """Pass the requests to the judge's back end, except those that a batch or another run has just answered."""
    under_way = batch.collect(judge, store, requests) if judge.backend.collects_batches else set()
    draws = _stored(judge, store, requests)
    to_ask = {key: request for key, request in requests.items() if key not in draws}
    if waiting := under_way & to_ask.keys():
        raise Pending(f"{judge.name}: {len(waiting):,} requests are in a batch that is still running. Try again later.")
    if not to_ask:
        return draws
    try:
        backend = import_module(f"howhard.judges.backends.{judge.backend.module}")
    except ModuleNotFoundError as error:
        raise JudgeError(f"{judge.name} needs {error.name}: install howhard with its `local` extra.") from None
    return draws | backend.send(judge, store, to_ask, total)


def as_asked(judge: Judge, request: Request) -> Request:
    """Small models ignore the answer format unless their reply is begun for them."""
    opened = judge.open_brackets and request.bracketed and not request.prefill
    return replace(request, prefill="[[") if opened else request


def _ask_unrecorded(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    store.note(f"judge {judge.name}", judge.id)  # for `howhard forget NAME`
    draws = _stored(judge, store, requests)
    if not (still_open := {key: request for key, request in requests.items() if key not in draws}):
        return draws
    if not judge.backend.module:
        raise JudgeError(
            f"{judge.name} is a recording, and has no reply to {len(still_open):,} of these {total:,} requests: "
            "their items, prompts or plan differ from what it was asked. Name a live judge with --judge."
        )
    if judge.dry_run:
        raise DryRun(spending.quote(judge, list(still_open.values())))
    with store.turn_to_ask(judge):
        return draws | _send(judge, store, still_open, total)


def ask(judge: Judge, requests: Sequence[Request]) -> list[Draw]:
    """One draw for each request, in order. Nothing that is recorded or stored is asked again."""
    identity, asked = judge.id, [as_asked(judge, request) for request in requests]
    keys = [request.key(identity) for request in asked]
    unique = dict(zip(keys, asked, strict=True))
    replayed = {key: restored(text, unique[key]) for key, text in recorded(judge, unique).items()}
    draws = _look_up(judge, unique, replayed)
    if unrecorded := {key: request for key, request in unique.items() if key not in draws}:
        with open_store() as store:
            draws |= _ask_unrecorded(judge, store, unrecorded, len(unique))
            store.note_unusable(key for key in unrecorded if key in draws and draws[key].unusable)
    note_models(judge, {draw.model for draw in draws.values()})
    spending.hand_on_meter(judge)
    return [draws.get(key) or Draw(unique[key]) for key in keys]


def draws_left(rejected: Sequence[bool], wanted: int = 1, further: int = FURTHER_DRAWS) -> int:
    """How many more draws a request gets: one for each draw so far that was `rejected`, up to `further`."""
    return wanted + min(sum(rejected), further) - len(rejected)


def draw_again(
    judge: Judge,
    draws: list[list[Draw]],
    counts: Sequence[int],
    further: int = FURTHER_DRAWS,
    rejects: Callable[[Draw], bool] = lambda draw: draw.unusable,
) -> None:
    """Add to each request's draws until it has its count of good ones, or has used its `further` draws."""
    while True:
        turns = []
        for so_far, count in zip(draws, counts, strict=True):
            last, left = so_far[-1].request, draws_left([rejects(draw) for draw in so_far], count, further)
            turns += [(so_far, replace(last, draw=last.draw + n + 1)) for n in range(left)]
        if not turns:
            return
        for (so_far, _), draw in zip(turns, ask(judge, [request for _, request in turns]), strict=True):
            so_far.append(draw)


def ask_draws(judge: Judge, requests: Sequence[Request], counts: Sequence[int]) -> list[list[Draw]]:
    """Every draw of each request, until it has its count of usable answers or `FURTHER_DRAWS` more."""
    wanted = [
        replace(request, draw=request.draw + n) if n else request
        for request, count in zip(requests, counts, strict=True)
        for n in range(count)
    ]
    first = ask(judge, wanted)
    if len(first) >= PROBE:
        check_usable(judge, first, HOPELESS)
    in_order = iter(first)
    draws = [list(islice(in_order, count)) for count in counts]
    draw_again(judge, draws, counts)
    best = [next((draw for draw in group if draw.value is not None), group[0]) for group in draws]
    check_usable(judge, best, MOST_UNUSABLE)
    check_probabilities(judge, best)
    return draws


def answers(judge: Judge, requests: Sequence[Request]) -> list[Any]:
    """Each request's parsed answer, or None where its bounded draws gave none."""
    return [draws[-1].value for draws in ask_draws(judge, requests, [1] * len(requests))]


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
