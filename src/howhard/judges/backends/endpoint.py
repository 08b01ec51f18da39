"""Live calls: many at once, each within its timeout, and retried within bounds."""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any

import httpx2
import openai

from howhard.errors import JudgeError
from howhard.judges.backends.live import Keep, call_live
from howhard.judges.backends.protocol import open_client, redact, request_body
from howhard.judges.backends.providers import Failure, Kind, interpret
from howhard.judges.backends.throttle import Throttle
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.false_replies import cut_prompt, outage
from howhard.judges.replies import Reply
from howhard.judges.request import Request
from howhard.judges.spending import announce
from howhard.judges.store import Store

LONGEST_WAIT = 120.0  # seconds


def asked_wait(headers: httpx2.Headers) -> float:
    """The seconds that a response asks the client to wait, or 0. Retry-After may be a number or a date."""
    with suppress(ValueError):
        return float(headers.get("retry-after-ms", "")) / 1000
    with suppress(ValueError):
        return float(headers.get("retry-after", ""))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    return 0.0


def _post(client: openai.OpenAI, judge: Judge, request: Request) -> tuple[httpx2.Response, str]:
    """The response and its text. The SDK's timeout starts again with every byte, so the whole call is timed here."""
    deadline, body = time.monotonic() + judge.timeout, request_body(judge, request)
    try:
        response = client.post("/chat/completions", body=body, cast_to=httpx2.Response, stream=True)
    except openai.APIStatusError as error:
        return error.response, error.response.text
    pieces = []
    with closing(response):
        for piece in response.iter_text():
            if time.monotonic() > deadline:
                raise TimeoutError
            pieces.append(piece)
    return response, "".join(pieces)


def _call(client: openai.OpenAI, judge: Judge, request: Request) -> Reply | Failure:
    try:
        response, text = _post(client, judge, request)
    except (TimeoutError, httpx2.TimeoutException, openai.APITimeoutError):
        return Failure(Kind.TOO_FAST, f"no reply within timeout = {judge.timeout:g} s", billed=True)
    except (httpx2.HTTPError, openai.APIConnectionError) as error:
        cause = error.__cause__ or error
        detail = redact(judge, f"cannot reach {judge.base_url} ({cause})")
        return Failure(Kind.PASSING, detail, billed=not isinstance(cause, httpx2.ConnectError))
    body: Any = redact(judge, text)
    try:
        body = json.loads(body)
    except ValueError:
        body = body or "an empty body"
    outcome = interpret(response.status_code, body, judge.passing_codes, asked_wait(response.headers))
    if isinstance(outcome, Failure):
        return outcome
    if detail := outage(outcome):
        return Failure(Kind.TOO_FAST, detail, 200, billed=True, reply=outcome)
    if detail := cut_prompt(request, outcome):
        return Failure(Kind.REJECTED, detail, 200, billed=True, reply=outcome)
    return outcome


def _call_in_turn(client: openai.OpenAI, throttle: Throttle, key: str, request: Request, keep: Keep) -> Failure | None:
    """One attempt, when the throttle allows it. None if the reply is kept, or the run has stopped."""
    if not (call := throttle.start_call(request)):
        return None
    outcome: Reply | Failure = Failure(Kind.PASSING, "interrupted", billed=True)
    try:
        outcome = _call(client, throttle.judge, request)
        if not isinstance(outcome, Failure):
            keep(key, outcome)
            return None
        if outcome.fatal:
            raise JudgeError(f"{throttle.judge.name}: {outcome.cause}. Every reply so far is stored.")
        return outcome
    except Exception:
        throttle.stopped.set()  # before end_call, which lets the next call go
        raise
    finally:
        throttle.end_call(call, outcome)


def _ask(client: openai.OpenAI, throttle: Throttle, keep: Keep, key: str, request: Request) -> None:
    """Try a request until it is answered, or its attempts are used up."""
    judge, meter = throttle.judge, throttle.meter
    attempt, turned_away, replies_seen = 0, 0, throttle.replies
    with_temperature = meter.takes_temperature
    while failure := _call_in_turn(client, throttle, key, request, keep):
        if failure.kind is Kind.NO_TEMPERATURE and with_temperature:
            if meter.takes_temperature:
                print(f"{judge.name} refuses temperature {request.temperature:g}, and uses its own.", file=sys.stderr)
            with_temperature = meter.takes_temperature = False
            continue
        # While other calls get through, a rate limit is a queue and no fault of this request.
        queued = failure.kind is Kind.TOO_FAST and not failure.billed and throttle.replies > replies_seen
        if queued and turned_away < 10 * judge.attempts:
            turned_away, replies_seen = turned_away + 1, throttle.replies
        else:
            attempt += 1
        if not failure.passing or attempt >= judge.attempts:
            keep(key, failure)
            return
        pause = judge.backoff * 2**attempt * random.uniform(0.5, 1)
        throttle.stopped.wait(min(LONGEST_WAIT, max(pause, failure.wait)))


def call_endpoint(judge: Judge, requests: dict[str, Request], keep: Keep) -> None:
    """Ask every request, passing each outcome to `keep` as it arrives.

    Threads rather than asyncio: they work the same in a script and inside a notebook's event loop.
    """
    throttle = Throttle(judge)
    with open_client(judge) as client, ThreadPoolExecutor(judge.concurrency) as pool:
        ask = partial(_ask, client, throttle, keep)
        try:
            # The order of the keys is a shuffle, so a row of failures is the server's fault and not one item's.
            for call in as_completed([pool.submit(ask, key, requests[key]) for key in sorted(requests)]):
                call.result()
        finally:  # also on Ctrl-C: calls in flight are paid for, so they finish and are stored
            throttle.stopped.set()
            pool.shutdown(cancel_futures=True)


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    announce(judge, requests.values())
    return call_live(judge, store, requests, total, call_endpoint)
