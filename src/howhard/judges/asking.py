"""Asking a judge: the store first, then whatever stands behind it; further draws for unusable answers."""

import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from howhard.errors import DryRun, JudgeError, Pending
from howhard.judges import batch, sheets, spending
from howhard.judges.config import Judge
from howhard.judges.draws import Draw, check_probabilities, check_usable, drawn, lacks_probabilities
from howhard.judges.live import HOPELESS, MOST_FAILED, PROBE, call_live, probe_first
from howhard.judges.request import Request
from howhard.judges.store import Store, open_store, recorded

FURTHER_DRAWS = 2  # after a refusal or an unparsable answer
MOST_UNUSABLE = 0.5
T = TypeVar("T")


def _look_up(judge: Judge, requests: dict[str, Request], texts: dict[str, str]) -> dict[str, Draw]:
    """A reply without log-probabilities does not answer a request for them, unless nobody can be asked.

    The odd reply from which a server left them out does: it would be paid for again in every run.
    """
    draws = {key: drawn(requests[key], text) for key, text in texts.items()}
    lacking = [key for key, draw in draws.items() if lacks_probabilities(judge, draw)]
    odd = len(lacking) < sum(draw.scored for draw in draws.values())
    for key in lacking:
        if judge.via != "recorded" and not (odd and draws[key].asked_for_logprobs):
            del draws[key]
    return draws


def _ask_open(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    """Requests that the store could not answer before the judge's lock was ours."""
    under_way = batch.collect(judge, store) if judge.via in ("batch", "endpoint") else set()
    draws = _look_up(judge, requests, store.get(requests))
    to_ask = {key: request for key, request in requests.items() if key not in draws}
    if waiting := under_way & to_ask.keys():
        raise Pending(f"{judge.name}: {len(waiting):,} requests are in a batch that is still running. Try again later.")
    if not to_ask:
        return draws
    if judge.via == "sheets":
        raise sheets.export_sheets(judge, store, to_ask)
    if judge.via != "script":
        print(spending.quote(judge, list(to_ask.values())), file=sys.stderr)
    spending.check_cap(judge, len(to_ask), spending.estimate(judge, list(to_ask.values()))[2])
    if judge.via == "jsonl":
        raise batch.export_batches(judge, store, to_ask)
    # Leftovers and further draws go live: each round of them would wait a day for a batch of its own.
    bulk = sum(request.draw == 0 for request in to_ask.values()) > max(PROBE, MOST_FAILED * total)
    if judge.via == "batch" and bulk:
        # Nothing can stop a batch halfway, so a few live calls probe the settings first.
        draws = call_live(judge, store, dict(islice(probe_first(to_ask), PROBE)), PROBE)
        raise batch.submit(judge, store, {key: request for key, request in to_ask.items() if key not in draws})
    return draws | call_live(judge, store, to_ask, total)


def as_asked(judge: Judge, request: Request) -> Request:
    """Small models ignore the answer format unless their reply is begun for them."""
    opened = judge.open_brackets and request.bracketed and not request.prefill
    return replace(request, prefill="[[") if opened else request


def _ask_unrecorded(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    draws = _look_up(judge, requests, store.get(requests))
    if not (still_open := {key: request for key, request in requests.items() if key not in draws}):
        return draws
    if judge.via == "recorded":
        raise JudgeError(
            f"{judge.name} is a recording, and has no reply to {len(still_open):,} of these {total:,} requests: "
            "their items, prompts or plan differ from what it was asked. Name a live judge with --judge."
        )
    if judge.dry_run:
        raise DryRun(spending.quote(judge, list(still_open.values())))
    with store.turn_to_ask(judge):
        return draws | _ask_open(judge, store, still_open, total)


def ask(judge: Judge, requests: Sequence[Request]) -> list[Draw]:
    """One draw for each request, in order. Nothing that is recorded or stored is asked again."""
    identity, asked = judge.id, [as_asked(judge, request) for request in requests]
    keys = [request.key(identity) for request in asked]
    unique = dict(zip(keys, asked, strict=True))
    draws = _look_up(judge, unique, recorded(judge, unique))
    if unrecorded := {key: request for key, request in unique.items() if key not in draws}:
        with open_store() as store:
            draws |= _ask_unrecorded(judge, store, unrecorded, len(unique))
    return [draws.get(key) or Draw(unique[key]) for key in keys]


def ask_draws(judge: Judge, requests: Sequence[Request], counts: Sequence[int]) -> list[list[Draw]]:
    """Every draw of each request, until it has its count of usable answers or `FURTHER_DRAWS` more."""
    draws: list[list[Draw]] = [[] for _ in requests]
    allowed = list(counts)
    while turns := [(i, n) for i, own in enumerate(draws) for n in range(len(own), allowed[i])]:
        new = ask(judge, [replace(requests[i], draw=requests[i].draw + n) if n else requests[i] for i, n in turns])
        if len(new) >= PROBE and not draws[0]:
            check_usable(judge, new, HOPELESS)
        for (i, _), draw in zip(turns, new, strict=True):
            draws[i].append(draw)
            if draw.unusable:
                allowed[i] = min(allowed[i] + 1, counts[i] + FURTHER_DRAWS)
    best = [next((draw for draw in own if draw.value is not None), own[0]) for own in draws]
    check_usable(judge, best, MOST_UNUSABLE)
    check_probabilities(judge, best)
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
