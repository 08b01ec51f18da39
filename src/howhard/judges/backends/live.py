"""Asking a judge that answers at once: a probe, then the rest, each reply stored as it arrives."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain, islice, zip_longest

from tqdm import tqdm

from howhard.errors import JudgeError
from howhard.judges.backends.providers import Failure
from howhard.judges.config import Judge
from howhard.judges.draws import NEEDS_SIGHT, Draw, check_probabilities, check_sight, check_usable, drawn
from howhard.judges.models import check_one_model
from howhard.judges.replies import Reply, is_refusal, tokens_of
from howhard.judges.request import Request
from howhard.judges.spending import meter_of
from howhard.judges.store import Store

PROBE = 20  # replies seen before the bulk is sent
IN_A_ROW = 20  # so many failures, or replies without an answer, show that the server is at fault
HOPELESS = 0.8  # with this share of replies unusable, most requests would stay so after further draws
MOST_FAILED = 0.05  # the share of requests that may stay unanswered in a run that goes on

Keep = Callable[[str, Reply | Failure], None]  # takes a request's key, and what came of it
Caller = Callable[[Judge, dict[str, Request], Keep], None]


def probe_first(requests: dict[str, Request]) -> Iterator[tuple[str, Request]]:
    """The requests, starting with a few of each template, since a judge can fail at just one."""
    by_template: dict[str, list[str]] = defaultdict(list)
    for key, request in requests.items():
        by_template[request.template].append(key)
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_template.values())))
    return iter(({key: requests[key] for key in islice(in_turn, PROBE)} | requests).items())


class Outcomes:
    """Stores the replies to the open `requests` among `total`, and stops the run when a fault repeats."""

    def __init__(self, judge: Judge, store: Store, requests: dict[str, Request], total: int) -> None:
        self.judge, self.store, self.requests, self.total = judge, store, requests, total
        self.draws: dict[str, Draw] = {}
        self.failures: dict[str, Failure] = {}
        self.failed_in_a_row = 0
        self.unusable_in_a_row: list[Draw] = []
        self.models = store.models_of(judge.id)
        # A few requests that are asked anew may be just those that the model never answers.
        self.doubtful = store.once_set_aside(requests) if 2 * len(requests) <= total else set()
        self.turn, self.clock = threading.Lock(), time.perf_counter()
        self.bar = tqdm(total=len(requests), desc=judge.name, unit="call", disable=bool(judge.script), delay=1)

    def keep(self, key: str, outcome: Reply | Failure) -> None:
        with self.turn:
            if isinstance(outcome, Failure):
                self._keep_failure(key, outcome)
            else:
                self._keep_reply(key, outcome)

    def _keep_failure(self, key: str, failure: Failure) -> None:
        self.failures[key] = failure
        # What a resumed run has left may be just the requests that are always rejected.
        self.failed_in_a_row += failure.passing or len(self.requests) > MOST_FAILED * self.total
        if self.failed_in_a_row >= IN_A_ROW and self.judge.backend.is_server:
            raise JudgeError(
                f"{self.judge.name}: {IN_A_ROW} requests in a row failed, the last with {failure.cause}. "
                "Every reply so far is stored."
            )

    def _keep_reply(self, key: str, reply: Reply) -> None:
        judge, request, self.failed_in_a_row = self.judge, self.requests[key], 0
        check_sight(judge, request, reply)
        # The wait since the last reply, so that the sum over a run is the time it took.
        before, self.clock = self.clock, time.perf_counter()
        notes = {
            "seconds": round(self.clock - before, 3),
            "asked_for_logprobs": request.logprobs and judge.has_logprobs,
        }
        self.draws[key] = draw = drawn(request, self.store.put(judge.id, key, reply | notes))
        self.bar.update()
        self.models.add(draw.model)
        check_one_model(judge, self.models)
        if not draw.unusable:
            self.unusable_in_a_row.clear()
        elif judge.backend.is_server and request.draw == 0 and self._speaks_for_the_judge(key):
            self.unusable_in_a_row.append(draw)
            if len(self.unusable_in_a_row) >= IN_A_ROW:
                check_usable(judge, self.unusable_in_a_row, HOPELESS)

    def _speaks_for_the_judge(self, key: str) -> bool:
        """False where an unusable reply may be the fault of one item. A refused list is split by the rating."""
        draw = self.draws[key]
        return key not in self.doubtful and not (draw.request.tasks and is_refusal(draw.reply or {}))

    def check_first_call(self) -> None:
        """Stop on a wrong setting or a server that is down, unless one request alone may be the cause."""
        fresh = self.total == len(self.requests)
        for failure in self.failures.values():
            if not self.draws and (fresh or (failure.status == 0 and len(self.requests) > MOST_FAILED * self.total)):
                raise JudgeError(f"{self.judge.name}: the first call failed: {failure.cause}.")
        if fresh and not any(tokens_of(draw.reply or {}) for draw in self.draws.values()):
            check_probabilities(self.judge, list(self.draws.values()))

    def check_probe(self) -> None:
        check_probabilities(self.judge, list(self.draws.values()))
        draws = [draw for key, draw in self.draws.items() if self._speaks_for_the_judge(key)]
        for template in dict.fromkeys(draw.request.template for draw in draws):
            alike = [draw for draw in draws if draw.request.template == template]
            # Further draws alone prove nothing: they are for the requests that failed before.
            if len(alike) >= 5 and any(draw.request.draw == 0 for draw in alike):
                check_usable(self.judge, alike, HOPELESS)

    def check_failures(self) -> None:
        if not self.failures:
            return
        cause = next(iter(self.failures.values())).cause
        summary = f"{self.judge.name}: {len(self.failures):,} of {self.total:,} requests failed ({cause})."
        if len(self.failures) > MOST_FAILED * max(self.total, meter_of(self.judge).calls):
            raise JudgeError(f"{summary} The replies are stored, and the same command asks the rest.")
        print(f"{summary} They count as missing now, and the next run asks them again.", file=sys.stderr)


def call_live(
    judge: Judge, store: Store, requests: dict[str, Request], total: int, call: Caller, probe: bool = True
) -> dict[str, Draw]:
    """One call, then a few, then the rest: a wrong setting should cost next to nothing.

    `requests` are the open ones among `total`. Without `probe` they all go at once.
    """
    outcomes = Outcomes(judge, store, requests, total)
    waiting, meter = probe_first(requests), meter_of(judge)

    def send(count: int | None) -> None:
        if part := dict(islice(waiting, count)):
            call(judge, part, outcomes.keep)

    with outcomes.bar:
        if not meter.saw_pictures and (key := next((key for key in requests if requests[key].pictures), None)):
            call(judge, {key: requests[key]}, outcomes.keep)
            if failure := outcomes.failures.get(key):
                raise JudgeError(f"{judge.name}: the first call with a picture failed ({failure.cause}). {NEEDS_SIGHT}")
            meter.saw_pictures, waiting = True, (pair for pair in waiting if pair[0] != key)
        if probe and not meter.probed:
            send(1)
            outcomes.check_first_call()
            send(PROBE - 1)
            outcomes.check_probe()
            meter.probed = True
        send(None)
    outcomes.check_failures()
    return outcomes.draws
