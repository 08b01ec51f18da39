"""Each judge's part in a run: its plan, its share of the budget and its cost."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import pandas as pd

from howhard.errors import DryRun, InputError, NoProbabilities
from howhard.files.plans import Plan
from howhard.judges.asking import ask
from howhard.judges.config import Judge
from howhard.judges.request import Request
from howhard.judges.spending import meter_of
from howhard.rating.calls import Asker, Call
from howhard.rating.formats import CALLS_PER_ITEM
from howhard.rating.rounds import Bank, Design, collect, fair_shares, least_calls
from howhard.rating.screen import screen_asker

MOST_CALLS = 1_000_000
T = TypeVar("T")


@dataclass(frozen=True)
class JudgeRun:
    """The part of one judge, or of one rater of a panel, in a rating."""

    asker: Asker
    design: Design
    plan: Plan
    calls: list[Call]  # those of the plan so far, which may also be about items that have left the bank
    screening: list[Call]

    @property
    def judge(self) -> Judge:
        return self.asker.judge

    @property
    def name(self) -> str:
        return f"{self.judge.name} {self.asker.rater + 1}" if self.judge.panel_size > 1 else self.judge.name

    def calls_about(self, bank: Bank) -> list[Call]:
        """The planned calls whose items are all in the bank."""
        ids = {domain: set(members) for domain, members in bank.items()}
        return [call for call in self.calls if ids.get(call.domain, set()).issuperset(call.items)]

    def add_calls(self, calls: Sequence[Call]) -> None:
        """Save the plan with these calls. A shipped plan is saved even with none, so that it goes with the results."""
        self.calls.extend(calls)
        if calls or (self.plan.path and not self.plan.path.exists()):
            self.plan.write(pd.DataFrame(self.calls, columns=Call._fields))


def planned_calls(plan: Plan) -> list[Call]:
    """The calls of a saved plan."""
    if (rows := plan.read()) is None:
        return []
    if tuple(rows.columns) != Call._fields:
        raise InputError(f"{plan.path} is not a plan of calls. Restore it, or pass --replan.")
    return [Call(domain, kind, tuple(ids), draw) for domain, kind, ids, draw in rows.to_numpy()]


def share_budget(bank: Bank, runs: list[JudgeRun], budget: int | None, matching: int) -> list[int]:
    """Each judge's calls about the items, once the screen and the hypotheses have theirs."""
    earlier = [run.calls_about(bank) for run in runs]
    least = [sum(least_calls(bank, plan, run.design)) for run, plan in zip(runs, earlier, strict=True)]
    aside = (screening := sum(len(run.screening) for run in runs)) + matching
    if budget is None:
        usual = CALLS_PER_ITEM * sum(map(len, bank.values()))
        # A rater of a panel goes through the items once.
        once = [run.judge.panel_size > 1 and not run.design.lists for run in runs]
        shares = [calls if short else max(calls, usual) for calls, short in zip(least, once, strict=True)]
        if aside + sum(shares) <= MOST_CALLS:
            return shares
        budget = aside + sum(shares)
    if budget > MOST_CALLS:
        raise InputError(f"This run could take {budget:,} calls, and the limit is {MOST_CALLS:,}.")
    if budget < (minimum := aside + sum(least)):
        parts = {
            "in the saved plan, which --replan discards": sum(map(len, earlier)),
            "to put every item on its domain's scale": sum(least) - sum(map(len, earlier)),
            "for the screen": screening,
            "to match the hypotheses, further draws included": matching,
        }
        detail = "; ".join(f"{count:,} {use}" for use, count in parts.items() if count)
        raise InputError(f"A budget of {budget} calls is too small: the minimum is {minimum} ({detail}).")
    return fair_shares(least, [1] * len(least), budget - aside)


def hard_if_need_be(attempt: Callable[[list[Judge], int | None], T], judges: list[Judge], budget: int | None) -> T:
    """Start again with hard answers from a server that turns out to give no log-probabilities."""
    before = {judge.name: meter_of(judge).calls for judge in judges}
    try:
        return attempt(judges, budget)
    except NoProbabilities as error:
        plain = next(judge for judge in judges if judge.name == error.judge)
    print(f"{plain.name} gives no usable log-probabilities; going on with hard answers.", file=sys.stderr)
    judges = [judge.model_copy(update={"top_k": 0}) if judge is plain else judge for judge in judges]
    return hard_if_need_be(attempt, judges, budget and budget - (meter_of(plain).calls - before[plain.name]))


def foreseen_requests(bank: Bank, run: JudgeRun, budget: int) -> list[Request]:
    """The requests of all the rounds, if every reply is usable. Which pairs they hold hardly changes their cost."""
    plan, _ = collect(bank, replace(run.design, adapt=False, waits=True), budget, lambda _: {}, run.calls_about(bank))
    return screen_asker(run.judge).requests(run.screening) + run.asker.requests(plan)


def quote(bank: Bank, run: JudgeRun, budget: int, more: list[Request]) -> None:
    """Raise `DryRun` with the cost of all the rounds."""
    if run.judge.backend.module:
        ask(run.judge, foreseen_requests(bank, run, budget) + more)
    raise DryRun(f"{run.judge.name}: every reply is already stored: 0 calls.")
