"""Each judge's part in a run: its share of the budget, its cost, and its scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import pandas as pd

from howhard.errors import DryRun, InputError, Pending
from howhard.judges.asking import ask
from howhard.judges.config import Judge
from howhard.judges.request import Request
from howhard.rating.calls import Answers, Call, Examiner
from howhard.rating.evidence import fit_scores
from howhard.rating.formats import CALLS_PER_ITEM
from howhard.rating.plan_file import PlanFile
from howhard.rating.rounds import Bank, Recipe, collect, least_calls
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
    """Each judge's calls about the items: its least, and an equal share of the rest."""
    least = [least_calls(bank, s.file.about(bank), s.recipe) for s in sittings]
    screening = sum(len(s.screening) for s in sittings)
    if budget is None:
        budgets = [max(calls, CALLS_PER_ITEM * sum(map(len, bank.values()))) for calls in least]
    elif (spare := budget - screening - matching - sum(least)) >= 0:
        budgets = [calls + spare // len(sittings) for calls in least]
    else:
        earlier = sum(len(s.file.about(bank)) for s in sittings)
        parts = {
            "in the saved plan, which --replan discards": earlier,
            "to put every item on its domain's scale": sum(least) - earlier,
            "for the screen": screening,
            "to match the hypotheses, further draws included": matching,
        }
        detail = "; ".join(f"{count:,} {use}" for use, count in parts.items() if count)
        raise InputError(
            f"A budget of {budget} calls is too small: the minimum is {budget - spare} ({detail})."
        )
    if sum(budgets) > MOST_CALLS:
        raise InputError(f"This run would take {sum(budgets):,} calls, and the limit is {MOST_CALLS:,}.")
    return budgets


def for_each(steps: Sequence[Callable[[], T]]) -> list[T]:
    """A judge whose sheets or batch are still out does not hold up the others."""
    results, waits = [], []
    for step in steps:
        try:
            results.append(step())
        except Pending as wait:
            waits.append(wait)
    if waits:
        raise type(waits[0])("\n".join(map(str, waits)))
    return results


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
            "first_harder": fit.first_harder,
            "consistency": fit.consistency,
        }
        for domain, fit in fits.items()
    ]
    return {domain: fit.items for domain, fit in fits.items()}, pd.DataFrame(conduct)
