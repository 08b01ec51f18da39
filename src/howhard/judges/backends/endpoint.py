"""Live calls: many at once, fewer under rate limits, retried within bounds, never past the cap."""

import json
import random
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from typing import Any

import httpx2
import openai

from howhard.errors import JudgeError
from howhard.judges.backends.live import call_live
from howhard.judges.backends.protocol import Failure, interpret, open_client, redact, request_body
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.request import Reply, Request
from howhard.judges.spending import announce, check_cap, meter_of, price, usage_of, worst_cost
from howhard.judges.store import Store

LONGEST_WAIT = 120.0  # seconds
FAILURES_IN_A_ROW = 20  # requests that used all their attempts, with no reply between: the server is down


class Throttle:
    """Limits the calls that run at once: half as many after a rate limit, and one more for each round of replies."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.allowed = float(judge.concurrency)
        self.running = self.halvings = self.replies = 0
        self.stopped = threading.Event()
        self.changed = threading.Condition()

    def start_call(self, reserve: float) -> int | None:
        """Wait for room, and book the call at its worst cost. None if the run has stopped."""
        meter = meter_of(self.judge)
        with self.changed:
            # Calls in flight usually cost less than was booked, so near the cap wait for them.
            self.changed.wait_for(
                lambda: (
                    not self.running
                    or (
                        self.running + 1 <= self.allowed
                        and meter.dollars + reserve <= self.judge.max_cost
                        and meter.calls < self.judge.max_calls
                    )
                )
            )
            if self.stopped.is_set():
                self.changed.notify_all()
                return None
            try:
                check_cap(self.judge, 1, reserve)
            except JudgeError:
                self.changed.notify_all()
                raise
            self.running += 1
            meter.calls += 1
            meter.dollars += reserve
            return self.halvings

    def end_call(self, halvings: int, reserve: float, outcome: Reply | Failure) -> None:
        meter = meter_of(self.judge)
        with self.changed:
            self.running -= 1
            if not isinstance(outcome, Failure):
                self.replies += 1
                self.allowed = min(self.judge.concurrency, self.allowed + 1 / self.allowed)
                if usage := usage_of(outcome):
                    meter.dollars += price(self.judge, *usage) - reserve
            elif outcome.status >= 400:  # turned away, so not billed; a timeout may have been
                meter.calls -= 1
                meter.dollars -= reserve
                # One burst draws many 429s: halve once for all the calls that were part of it.
                if outcome.status == 429 and halvings == self.halvings:
                    self.allowed, self.halvings = max(1.0, self.allowed / 2), halvings + 1
            self.changed.notify(2)


def _call(client: openai.OpenAI, judge: Judge, request: Request) -> Reply | Failure:
    try:
        response = client.post("/chat/completions", body=request_body(judge, request), cast_to=httpx2.Response)
    except openai.APIStatusError as error:
        response = error.response
    except openai.APITimeoutError:
        return Failure(f"no reply within {judge.timeout:g} s", passing=True)
    except openai.APIConnectionError as error:
        return Failure(redact(judge, f"cannot reach {judge.base_url} ({error.__cause__})"), passing=True)
    body: Any = redact(judge, response.text)
    try:
        body = json.loads(body)
    except ValueError:
        body = body or "an empty body"
    outcome = interpret(response.status_code, body, judge.passing_codes)
    wait = response.headers.get("retry-after", "")
    if isinstance(outcome, Failure) and wait.replace(".", "", 1).isdecimal():
        return replace(outcome, wait=float(wait))
    return outcome


def _ask(client: openai.OpenAI, throttle: Throttle, request: Request, keep: Callable[[Reply], None]) -> Failure | None:
    judge, attempt, turned_away = throttle.judge, 0, 0
    reserve, replies_seen = worst_cost(judge, request), throttle.replies
    while (halvings := throttle.start_call(reserve)) is not None:
        outcome: Reply | Failure = Failure("interrupted")
        try:
            outcome = _call(client, judge, request)
            if not isinstance(outcome, Failure):
                keep(outcome)
                return None
            if outcome.fatal:
                throttle.stopped.set()  # before end_call, which lets the next call go
                raise JudgeError(f"{judge.name}: {outcome.cause}. Every reply so far is stored.")
        finally:
            throttle.end_call(halvings, reserve, outcome)
        # While other calls get through, a rate limit is a queue and no fault of this request.
        if outcome.status == 429 and throttle.replies > replies_seen and turned_away < 10 * judge.attempts:
            turned_away, replies_seen = turned_away + 1, throttle.replies
        else:
            attempt += 1
        if not outcome.passing or attempt >= judge.attempts:
            return outcome
        pause = judge.backoff * 2**attempt * random.uniform(0.5, 1)
        throttle.stopped.wait(min(LONGEST_WAIT, max(outcome.wait, pause)))
    return None


def call_endpoint(judge: Judge, requests: dict[str, Request], keep: Callable[[str, Reply], None]) -> dict[str, str]:
    """Ask every request, passing each reply to `keep` as it arrives. Returns why the others failed.

    Threads rather than asyncio: they work the same in a script and inside a notebook's event loop.
    """
    throttle, failures, in_a_row = Throttle(judge), {}, 0
    with open_client(judge) as client, ThreadPoolExecutor(judge.concurrency) as pool:

        def ask(key: str) -> Failure | None:
            return _ask(client, throttle, requests[key], lambda reply: keep(key, reply))

        try:
            calls = {pool.submit(ask, key): key for key in requests}
            for call in as_completed(calls):
                failure = call.result()
                in_a_row = in_a_row + failure.passing if failure else 0  # a rejection shows that it is up
                if failure:
                    failures[calls[call]] = failure.cause
                    if in_a_row >= FAILURES_IN_A_ROW:
                        raise JudgeError(
                            f"{judge.name}: {in_a_row} requests in a row failed, the last with {failure.cause}. "
                            "Every reply so far is stored."
                        )
        finally:  # also on Ctrl-C: calls in flight are paid for, so they finish and are stored
            throttle.stopped.set()
            pool.shutdown(cancel_futures=True)
    return failures


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    announce(judge, requests.values())
    return call_live(judge, store, requests, total, call_endpoint)
