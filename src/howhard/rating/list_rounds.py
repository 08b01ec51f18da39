"""Planning the `list` format: passes in different groupings, and smaller lists where a reply fails.

A call's `draw` is its pass. Chance comes from hashes of the ids, so the lists are the same on every machine.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from howhard.files.plans import hashed
from howhard.rating.calls import Answers, Call

LIST_SIZE = 20
STRETCH = 1.2  # a list may be this much longer, rather than leave a short one over
LIST_TOKENS = 16_000  # of the items in one list
OLD_ITEMS = 4  # in a list of added items, to carry the scale


@dataclass(frozen=True)
class Lists:
    """How items are dealt into lists."""

    size: int = LIST_SIZE
    passes: int = 2
    tokens: dict[tuple[str, str], int] = field(default_factory=dict)  # of each item, by domain and id


def _dealt(ids: Sequence[str], tokens: Sequence[int], size: int) -> list[list[str]]:
    """The fewest lists of about equal length that keep within the limits. An item that is too long stands alone."""
    longest = int(STRETCH * size)
    count = max(math.ceil(len(ids) / longest), math.ceil(sum(tokens) / LIST_TOKENS))
    # Each list as: how full it is, its number, its tokens and its items.
    lists: list[tuple[float, int, int, list[str]]] = [(0.0, number, 0, []) for number in range(count)]
    for item, cost in sorted(zip(ids, tokens, strict=True), key=lambda pair: -(pair[1] // 500)):
        _, number, used, members = lists[0]
        if members and (len(members) == longest or used + cost > LIST_TOKENS):
            heapq.heappush(lists, (max(1 / longest, cost / LIST_TOKENS), len(lists), cost, [item]))
        else:
            fill = max((len(members) + 1) / longest, (used + cost) / LIST_TOKENS)
            heapq.heapreplace(lists, (fill, number, used + cost, [*members, item]))
    return [members for *_, members in sorted(lists, key=lambda entry: entry[1]) if members]


def _new_lists(domain: str, new: Sequence[str], old: Sequence[str], draw: int, lists: Lists, seed: int) -> list[Call]:
    def shuffled(ids: Sequence[str], purpose: object) -> list[str]:
        return sorted(ids, key=lambda item: hashed(seed, draw, purpose, item))

    def tokens(ids: Sequence[str]) -> list[int]:
        return [lists.tokens.get((domain, item), 0) for item in ids]

    calls, new = [], shuffled(new, "deal")
    for members in _dealt(new, tokens(new), lists.size):
        for item in shuffled(old, members[0])[: min(OLD_ITEMS, lists.size - 1)]:
            if sum(tokens([*members, item])) <= LIST_TOKENS:
                members.append(item)
        calls.append(Call(domain, "list", tuple(shuffled(members, "order")), draw))
    return calls


def unlisted(domain: str, ids: Sequence[str], plan: Sequence[Call], draw: int, lists: Lists, seed: int) -> list[Call]:
    """Lists for the items that the plan does not yet show in this pass."""
    shown = {item for call in plan if call.draw == draw for item in call.items}
    return _new_lists(domain, [item for item in ids if item not in shown], sorted(shown), draw, lists, seed)


def _halves(plan: Sequence[Call], answers: Answers) -> list[Call]:
    """Each list without any answer is split, until the item at fault stands alone."""
    halves = []
    for call in plan:
        if call in answers and answers[call] is None and (middle := len(call.items) // 2):
            halves += [call._replace(items=call.items[:middle]), call._replace(items=call.items[middle:])]
    planned = set(plan)
    return [call for call in dict.fromkeys(halves) if call not in planned]


def list_round(
    domain: str, ids: Sequence[str], plan: Sequence[Call], answers: Answers, lists: Lists, seed: int
) -> list[Call]:
    """The next calls, the most needed first."""
    if new := [call for draw in range(lists.passes) for call in unlisted(domain, ids, plan, draw, lists, seed)]:
        return new
    if halves := _halves(plan, answers):
        return halves
    # An item whose line could never be read gets one more list.
    lines = [
        (item, line) for call in plan if answers.get(call) for item, line in zip(call.items, answers[call], strict=True)
    ]
    read = {item for item, line in lines if line}
    retried = {item for call in plan if call.draw == lists.passes for item in call.items}
    missed = {item for item, _ in lines} - read - retried
    return _new_lists(domain, sorted(missed), sorted(read), lists.passes, lists, seed)
