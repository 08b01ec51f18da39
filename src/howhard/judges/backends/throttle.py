"""How many calls run at once: what the server can finish in time, what it allows, and what the caps leave."""

import threading
import time
from typing import NamedTuple

from howhard.judges.backends.providers import Failure, Kind
from howhard.judges.config import Judge
from howhard.judges.replies import Reply
from howhard.judges.request import Request
from howhard.judges.spending import Tokens, book, check_cap, estimated_tokens, meter_of, passed_cap, settle, worst_use


class Call(NamedTuple):
    """A call that is under way."""

    request: Request
    booked: Tokens
    work: float
    halvings: int  # how often the limit had been halved when it started


class Throttle:
    """Lets calls start.

    A server that takes one call at a time keeps the others in a queue, where they could time out and be paid
    for twice. So no more work is under way than it would finish in half the timeout, at its pace so far.
    A rate limit halves the number of calls, and each round of replies adds one again.
    """

    def __init__(self, judge: Judge) -> None:
        self.judge, self.meter = judge, meter_of(judge)
        self.allowed = float(judge.concurrency)
        self.running = self.halvings = self.replies = 0
        self.work = 0.0  # of the calls that are running
        self.clock = time.monotonic()  # when a call last started or ended
        self.stopped = threading.Event()
        self.changed = threading.Condition()

    def has_room(self, request: Request) -> bool:
        if not self.running:
            return True
        pace = self.meter.work_done / self.meter.seconds_busy if self.meter.seconds_busy else 0
        if self.running + 1 > self.allowed or self.work >= pace * self.judge.timeout / 2:
            return False
        # Calls in flight usually cost less than was booked, so near a cap wait for them.
        return not passed_cap(self.judge, 1, worst_use(self.judge, request))

    def _count_time(self) -> None:
        before, self.clock = self.clock, time.monotonic()
        if self.running:
            self.meter.seconds_busy += self.clock - before

    def start_call(self, request: Request) -> Call | None:
        """Wait for room, and book the call at its worst cost. None if the run has stopped."""
        # A model reads a prompt about ten times as fast as it writes a reply.
        work = estimated_tokens(request) / 10 + request.max_tokens + self.judge.thinking_tokens
        with self.changed:
            self.changed.wait_for(lambda: self.has_room(request))
            self.changed.notify()  # there may be room for the next one too
            if self.stopped.is_set():
                return None
            worst = worst_use(self.judge, request)
            check_cap(self.judge, 1, worst)
            book(self.judge, 1, worst)
            self._count_time()
            self.running += 1
            self.work += work
            return Call(request, worst, work, self.halvings)

    def end_call(self, call: Call, outcome: Reply | Failure) -> None:
        with self.changed:
            self._count_time()
            self.running -= 1
            self.work -= call.work
            if isinstance(outcome, Failure):
                self._note_failure(call, outcome)
            else:
                self.replies += 1
                self.allowed = min(self.judge.concurrency, self.allowed + 1 / self.allowed)
                if "blocked" not in outcome:  # no model worked on it, so it says nothing about the pace
                    self.meter.work_done += call.work
                settle(self.judge, call.request, call.booked, outcome)
            self.changed.notify()

    def _note_failure(self, call: Call, failure: Failure) -> None:
        if not failure.billed:
            book(self.judge, -1, Tokens(-call.booked.prompt, -call.booked.reply))
        elif failure.reply:
            settle(self.judge, call.request, call.booked, failure.reply)
        # One burst draws many rate limits: halve once for all the calls that were part of it.
        if failure.kind is Kind.TOO_FAST and call.halvings == self.halvings:
            self.allowed, self.halvings = max(1.0, self.allowed / 2), self.halvings + 1
