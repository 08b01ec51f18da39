"""Each judge's part in a run: its share of the budget, its cost, and its scores."""

import sys
from collections import defaultdict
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
from howhard.rating.calls import Answers, Asker, Call
from howhard.rating.evidence import consistency, fit_scores
from howhard.rating.formats import CALLS_PER_ITEM
from howhard.rating.rounds import Bank, Design, collect, fair_shares, least_calls
from howhard.rating.screen import screen_asker

MOST_CALLS = 1_000_000
T = TypeVar("T")


@dataclass(frozen=True)
class JudgeRun:
    """One judge's part in a rating."""

    asker: Asker
    design: Design
    plan: Plan
    calls: list[Call]  # those of the plan so far, which may also be about items that have left the bank
    screening: list[Call]

    @property
    def judge(self) -> Judge:
        return self.asker.judge

    def calls_about(self, bank: Bank) -> list[Call]:
        """The planned calls whose items are all in the bank."""
        ids = {domain: set(members) for domain, members in bank.items()}
        return [call for call in self.calls if ids.get(call.domain, set()).issuperset(call.items)]

    def add_calls(self, calls: Sequence[Call]) -> None:
        self.calls.extend(calls)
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
    earlier = [s.calls_about(bank) for s in runs]
    least = [sum(least_calls(bank, plan, s.design)) for s, plan in zip(runs, earlier, strict=True)]
    aside = (screening := sum(len(s.screening) for s in runs)) + matching
    if budget is None:
        budget = aside + sum(max(calls, CALLS_PER_ITEM * sum(map(len, bank.values()))) for calls in least)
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


def quote(bank: Bank, run: JudgeRun, budget: int, more: list[Request]) -> None:
    """Raise `DryRun` with the cost of all the rounds. Which pairs they will hold hardly changes it."""
    blind = replace(run.design, adapt=False, waits=True)
    plan, _ = collect(bank, blind, budget, lambda _: {}, run.calls_about(bank))
    screening = screen_asker(run.judge).requests(run.screening)
    if run.judge.backend.module:
        ask(run.judge, screening + run.asker.requests(plan) + more)
    raise DryRun(f"{run.judge.name}: every reply is already stored: 0 calls.")


def score(bank: Bank, run: JudgeRun, budget: int) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The judge's scores by domain, and a row of diagnostics for each."""
    judge = run.judge
    plan, answers = collect(bank, run.design, budget, run.asker, run.calls_about(bank), run.add_calls)
    run.add_calls([])  # a shipped plan that needed no more calls goes with the results too
    by_domain: dict[str, Answers] = defaultdict(dict)
    for call in plan:
        by_domain[call.domain][call] = answers.get(call)
    fits = {domain: fit_scores(ids, by_domain[domain]) for domain, ids in bank.items()}
    diagnostics = [
        {
            "judge": judge.name,
            "note": judge.note or judge.model,
            "domain": domain,
            "calls": len(by_domain[domain]),
            "unusable": sum(value is None for call, value in by_domain[domain].items() if call in answers),
            "failed": sum(call not in answers for call in by_domain[domain]),
            "position": fit.position,
            "position_se": fit.position_se,
            "consistency": consistency(bank[domain], by_domain[domain]),
        }
        for domain, fit in fits.items()
    ]
    return {domain: fit.items for domain, fit in fits.items()}, pd.DataFrame(diagnostics)
