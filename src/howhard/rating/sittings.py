"""Each judge's part in a run: its share of the budget, its cost, and its scores."""

import sys
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

import pandas as pd

from howhard.errors import DryRun, InputError, NoProbabilities
from howhard.judges.asking import ask
from howhard.judges.config import Judge
from howhard.judges.request import Request
from howhard.rating.calls import Answers, Call, Examiner
from howhard.rating.evidence import consistency, fit_scores
from howhard.rating.formats import CALLS_PER_ITEM
from howhard.rating.plan_file import PlanFile
from howhard.rating.rounds import Bank, Recipe, collect, fair_shares, least_calls
from howhard.rating.screen import screen_examiner

MOST_CALLS = 1_000_000
T = TypeVar("T")


@dataclass(frozen=True)
class Sitting:
    examiner: Examiner
    recipe: Recipe
    file: PlanFile
    screening: list[Call]

    @property
    def judge(self) -> Judge:
        return self.examiner.judge


def share_budget(bank: Bank, sittings: list[Sitting], budget: int | None, matching: int) -> list[int]:
    """Each judge's calls about the items, once the screen and the hypotheses have theirs."""
    earlier = [s.file.about(bank) for s in sittings]
    least = [sum(least_calls(bank, plan, s.recipe)) for s, plan in zip(sittings, earlier, strict=True)]
    aside = (screening := sum(len(s.screening) for s in sittings)) + matching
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
    before = {judge.name: judge.meter.calls for judge in judges}
    try:
        return attempt(judges, budget)
    except NoProbabilities as error:
        plain = next(judge for judge in judges if str(error).startswith(f"{judge.name}:"))
    print(f"{plain.name} gives no usable log-probabilities; going on with hard answers.", file=sys.stderr)
    judges = [judge.model_copy(update={"top_k": 0}) if judge is plain else judge for judge in judges]
    return hard_if_need_be(attempt, judges, budget and budget - (plain.meter.calls - before[plain.name]))


def quote(bank: Bank, sitting: Sitting, budget: int, more: list[Request]) -> None:
    """Raise `DryRun` with the cost of all the rounds. Which pairs they will hold hardly changes it."""
    blind = replace(sitting.recipe, adapt=False, waits=True)
    plan, _ = collect(bank, blind, budget, lambda _: {}, sitting.file.about(bank))
    screening = screen_examiner(sitting.judge).requests(sitting.screening)
    if sitting.judge.via != "recorded":
        ask(sitting.judge, screening + sitting.examiner.requests(plan) + more)
    raise DryRun(f"{sitting.judge.name}: every reply is already stored: 0 calls.")


def score(bank: Bank, sitting: Sitting, budget: int) -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """The judge's scores by domain, and a row on its conduct in each."""
    file, judge = sitting.file, sitting.judge
    plan, answers = collect(bank, sitting.recipe, budget, sitting.examiner, file.about(bank), file.add)
    file.add([])  # a shipped plan that needed no more calls goes with the results too
    by_domain: dict[str, Answers] = defaultdict(dict)
    for call in plan:
        by_domain[call.domain][call] = answers.get(call)
    fits = {domain: fit_scores(ids, by_domain[domain]) for domain, ids in bank.items()}
    conduct = [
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
    return {domain: fit.items for domain, fit in fits.items()}, pd.DataFrame(conduct)
