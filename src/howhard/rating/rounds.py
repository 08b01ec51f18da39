"""Spending a budget in rounds: plan some calls, ask them, and plan the next from the answers.

The plan lists every call, further draws included, so its length is what the budget bounds. Each round
depends only on the plan so far and its answers: a run that stopped to wait goes on as if it had not.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from howhard.files.plans import hashed
from howhard.judges.asking import draws_left
from howhard.judges.designs import Guess, calls_to_link, sweep
from howhard.rating.calls import TOGETHER, Answer, Answers, Call, Kind
from howhard.rating.evidence import fit_scores
from howhard.rating.list_rounds import Lists, list_round, unlisted

Bank = Mapping[str, Sequence[str]]  # ids by domain


@dataclass(frozen=True)
class Design:
    """How one judge is asked."""

    alone: Kind | None = None  # the call that shows one item
    together: Kind | None = None  # the call that compares items
    soft: bool = False  # the judge gives probabilities
    adapt: bool = True  # where it helps, pair items that the answers so far put close together
    waits: bool = False  # each round takes hours, as with sheets and batches
    seed: int = 0
    lists: Lists | None = None  # for the format that shows many items in a call, in place of the other two

    @property
    def kinds(self) -> list[Kind]:
        return ["list"] if self.lists else [kind for kind in (self.alone, self.together) if kind]


def _by_domain(plan: Sequence[Call]) -> dict[str, list[Call]]:
    calls = defaultdict(list)
    for call in plan:
        calls[call.domain].append(call)
    return calls


def _unestimated(ids: Sequence[str], plan: Sequence[Call], design: Design) -> list[str]:
    shown = {call.items[0] for call in plan if call.kind == design.alone}
    return [item for item in ids if item not in shown] if design.alone else []


def _still_needed(ids: Sequence[str], plan: Sequence[Call], design: Design) -> int:
    groups = [call.items for call in plan]
    links = calls_to_link(ids, groups, TOGETHER[design.together]) if design.together else 0
    return len(_unestimated(ids, plan, design)) + links


def least_calls(bank: Bank, plan: Sequence[Call], design: Design) -> list[int]:
    """By domain: the plan so far, and what it takes to estimate each item once and to link them all."""
    planned = _by_domain(plan)
    if lists := design.lists:
        return [len(planned[d]) + len(unlisted(d, ids, planned[d], 0, lists, design.seed)) for d, ids in bank.items()]
    return [len(planned[d]) + _still_needed(ids, planned[d], design) for d, ids in bank.items()]


def fair_shares(least: Sequence[int], sizes: Sequence[int], budget: int) -> list[int]:
    """Each party gets its least, and each further call goes where there are fewest for its size."""
    shares = list(least)
    queue = sorted((calls / sizes[party], party) for party, calls in enumerate(shares))
    for _ in range(budget - sum(shares)):
        shares[party := queue[0][1]] += 1
        heapq.heapreplace(queue, (shares[party] / sizes[party], party))
    return shares


def _further_draws(plan: Sequence[Call], answers: Answers) -> list[Call]:
    """For questions whose every reply was unusable. A failed call is repeated by the next run instead."""
    unusable = defaultdict(list)  # by question, for each of its draws
    for call in plan:
        unusable[call._replace(draw=0)].append(call in answers and answers[call] is None)
    return [call._replace(draw=len(draws)) for call, draws in unusable.items() if draws_left(draws) > 0 and all(draws)]


def _adapts(design: Design, answers: Answers) -> bool:
    """A 0 or 1 about two distant items says little. A probability says as much as about two close ones."""
    verdicts = [p in (0, 1) for call, p in answers.items() if call.kind == "pairwise" and p is not None]
    hard = fmean(verdicts) > 0.5 if verdicts else not design.soft
    return design.adapt and design.together == "pairwise" and hard


def _guess(ids: Sequence[str], answers: Answers) -> Guess | None:
    scores = fit_scores(ids, answers).items
    if scores.score.isna().all():
        return None
    # One estimate alone has no standard error, and an item without answers could be anywhere.
    se = scores.se.fillna(0.5).where(scores.score.notna(), 2.0)
    return dict(zip(ids, zip(scores.score.fillna(0.0), se, strict=True), strict=True))


def _groups(ids: Sequence[str], plan: list[Call], answers: Answers, design: Design, room: int) -> list[tuple]:
    """One sweep. For a judge that is slow to answer: all that is left, or half if it can then adapt."""
    asked = [call.items for call in plan if call.kind == design.together]
    usable = {call: answers[call] for call in plan if answers.get(call) is not None}
    unanswered, adapts = set(asked) - {call.items for call in usable}, _adapts(design, usable)
    guess = _guess(ids, usable) if adapts else None
    enough = max(len(ids) // 2, len(asked) // 4)
    if design.waits:
        enough = room // 2 if adapts and guess is None else room
    size, new = TOGETHER[str(design.together)], list[tuple]()
    # A remainder of a few calls is not worth a round of its own.
    while (left := room - len(new)) and (len(new) < enough or left < len(ids) / 2):
        if not (more := sweep(ids, asked + new, left, size, design.seed, guess, unanswered)):
            break
        new += more
    return new


def _round(
    domain: str, ids: Sequence[str], plan: list[Call], answers: Answers, design: Design, room: int
) -> list[Call]:
    if design.lists:
        return list_round(domain, ids, plan, answers, design.lists, design.seed)[:room]
    if design.alone and (new := _unestimated(ids, plan, design)):
        return [Call(domain, design.alone, (item,)) for item in new]
    if again := _further_draws(plan, answers)[: room - _still_needed(ids, plan, design)]:
        return again
    draws = Counter(call.items for call in plan)
    if design.together:
        groups = _groups(ids, plan, answers, design, room) if room else []
    elif design.alone == "fine" or not design.soft:
        passes = range(room // len(ids) + max(draws.values()))
        turns = sorted((draws[item,] + more, hashed(design.seed, item), item) for item in ids for more in passes)
        groups = [(item,) for *_, item in turns[:room]]
    else:  # a soft answer is the same at every draw
        groups = []
    calls = []
    for group in groups:
        calls.append(Call(domain, design.kinds[-1], group, draws[group]))
        draws[group] += 1
    return calls


def collect(
    bank: Bank,
    design: Design,
    budget: int,
    answer: Answer,
    plan: Sequence[Call] = (),
    save: Callable[[list[Call]], None] | None = None,
) -> tuple[list[Call], Answers]:
    """Extend `plan` to at most `budget` calls, which must reach `least_calls`. Returns it and its answers.

    `save` gets each round's new calls before they are asked.
    """
    plan, answers = list(plan), answer(plan) if plan else {}
    shares = fair_shares(least_calls(bank, plan, design), [len(ids) for ids in bank.values()], budget)
    while True:
        planned, new = _by_domain(plan), list[Call]()
        for (domain, ids), share in zip(bank.items(), shares, strict=True):
            new += _round(domain, ids, planned[domain], answers, design, share - len(planned[domain]))
        if not new:
            return plan, answers
        if save:
            save(new)
        plan += new
        answers |= answer(new)
