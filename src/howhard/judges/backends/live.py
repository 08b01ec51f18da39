"""Asking a judge that answers at once: a probe, then the rest, each reply stored as it arrives."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest

from tqdm import tqdm

from howhard.errors import JudgeError
from howhard.judges.config import Judge
from howhard.judges.draws import NEEDS_SIGHT, Draw, check_probabilities, check_sight, check_usable, drawn
from howhard.judges.request import Reply, Request, is_refusal, tokens_of
from howhard.judges.spending import meter_of
from howhard.judges.store import Store

PROBE = 20  # replies seen before the bulk is sent
HOPELESS = 0.8  # with this share of replies unusable, most requests would stay so after further draws
MOST_FAILED = 0.05  # the share of requests that may stay unanswered in a run that goes on

# Passes each reply to its third argument, and returns why the other requests failed.
Caller = Callable[[Judge, dict[str, Request], Callable[[str, Reply], None]], dict[str, str]]


def probe_first(requests: dict[str, Request]) -> Iterator[tuple[str, Request]]:
    """The requests, starting with a few of each template, since a judge can fail at just one."""
    by_template: dict[str, list[str]] = defaultdict(list)
    for key, request in requests.items():
        by_template[request.template].append(key)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_template.values())))
    return iter(({key: requests[key] for key in islice(in_turn, PROBE)} | requests).items())


def _check_probe(judge: Judge, draws: list[Draw]) -> None:
    check_probabilities(judge, draws)
    # One item can have a whole list refused, and the rating then splits that list.
    draws = [draw for draw in draws if not (draw.request.tasks and is_refusal(draw.reply or {}))]
    for template in dict.fromkeys(draw.request.template for draw in draws):
        alike = [draw for draw in draws if draw.request.template == template]
        # Further draws alone prove nothing: they are for the requests that failed before.
        if len(alike) >= 5 and any(draw.request.draw == 0 for draw in alike):
            check_usable(judge, alike, HOPELESS)


def call_live(
    judge: Judge, store: Store, requests: dict[str, Request], total: int, call: Caller, probe: bool = True
) -> dict[str, Draw]:
    """One call, then a few, then the rest: a wrong setting should cost next to nothing.

    `requests` are the open ones among `total`. Without `probe` they all go at once.
    """
    draws: dict[str, Draw] = {}
    failures: dict[str, str] = {}
    waiting, meter = probe_first(requests), meter_of(judge)
    turn, clock = threading.Lock(), [time.perf_counter()]
    with tqdm(total=len(requests), desc=judge.name, unit="call", disable=judge.script is not None, delay=1) as bar:

        def keep(key: str, reply: Reply) -> None:
            with turn:
                # The wait since the last reply, so that the sum over a run is the time it took.
                clock.append(time.perf_counter())
                notes = {
                    "seconds": round(clock[-1] - clock[-2], 3),
                    "asked_for_logprobs": requests[key].logprobs and judge.has_logprobs,
                }
                check_sight(judge, requests[key], reply)
                draws[key] = drawn(requests[key], store.put(judge.id, key, reply | notes))
                bar.update()

        def send(count: int | None) -> list[Draw]:
            if part := dict(islice(waiting, count)):
                failures.update(call(judge, part, keep))
            return list(draws.values())

        if not meter.saw_pictures and (key := next((key for key in requests if requests[key].pictures), None)):
            if cause := call(judge, {key: requests[key]}, keep).get(key):
                raise JudgeError(f"{judge.name}: the first call with a picture failed ({cause}). {NEEDS_SIGHT}")
            meter.saw_pictures, waiting = True, (pair for pair in waiting if pair[0] != key)
        if probe and not meter.probed:
            # What a resumed run has left may be just the requests that always fail.
            if not (first := send(1)) and total == len(requests):
                raise JudgeError(f"{judge.name}: the first call failed: {next(iter(failures.values()))}.")
            if total == len(requests) and not any(tokens_of(draw.reply or {}) for draw in first):
                check_probabilities(judge, first)
            _check_probe(judge, send(PROBE - 1))
            meter.probed = True
        send(None)
    if failures:
        cause = next(iter(failures.values()))
        summary = f"{judge.name}: {len(failures):,} of {total:,} requests failed ({cause})."
        if len(failures) > MOST_FAILED * max(total, meter.calls):
            raise JudgeError(f"{summary} The replies are stored, and the same command asks the rest.")
        print(f"{summary} They count as missing now, and the next run asks them again.", file=sys.stderr)
    return draws
