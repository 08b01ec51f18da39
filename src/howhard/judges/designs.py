"""Which items a judge sees together: all pairs, random rings, or sweeps that grow with a budget.

A sweep lines items up and compares each with the next, so that it links them all and puts each once in
either position. Chance comes from hashes of the ids: a design is the same on every machine, and changes
little when items are added.
"""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, pairwise
from math import ceil
from statistics import NormalDist

from scipy.cluster.hierarchy import DisjointSet

from howhard.files.plans import hashed

Group = tuple[str, ...]  # ids in the order shown
Guess = Mapping[str, tuple[float, float]]  # by id: the score so far, and its standard error
JITTER = 0.5  # standard errors by which a sweep moves each guess, so that neighbours change


def ordered_pair(a: str, b: str, seed: int) -> tuple[str, str]:
    """A random order that depends only on the seed and the two ids."""
    a, b = sorted((a, b))
    return (a, b) if hashed(seed, a, b) % 2 else (b, a)


def all_pairs(ids: Iterable[str], seed: int) -> list[tuple[str, str]]:
    """Paper 1's design: every item against every other, once."""
    return [ordered_pair(a, b, seed) for a, b in combinations(ids, 2)]


def rings(ids: Iterable[str], count: int, seed: int) -> list[tuple[str, str]]:
    """The different pairs of `count` random rings, each of which links every item to two neighbours."""
    pairs = []
    for ring in range(count):
        line = sorted(ids, key=lambda item: hashed(seed, "ring", ring, item))
        pairs += [ordered_pair(a, b, seed) for a, b in pairwise([*line, line[0]])]
    return list(dict.fromkeys(pairs))


def linked_sets(ids: Sequence[str], groups: Iterable[Group]) -> list[list[str]]:
    """The sets of items that chains of these groups join, the largest first."""
    sets = DisjointSet(ids)
    for group in groups:
        for a, b in pairwise(group):
            sets.merge(a, b)
    return sorted(map(sorted, sets.subsets()), key=lambda members: (-len(members), members[0]))


def calls_to_link(ids: Sequence[str], groups: Iterable[Group], size: int) -> int:
    return ceil((len(linked_sets(ids, groups)) - 1) / (size - 1))


def sweep(
    ids: Sequence[str],
    asked: Sequence[Group],
    room: int,
    size: int = 2,
    seed: int = 0,
    guess: Guess | None = None,
    unanswered: Iterable[Group] = (),
) -> list[Group]:
    """Up to `room` more groups of `size` items. With a `guess`, pairs are of similar items.

    Unlinked items come first, then those far behind the others, as new items of a rated bank are. Either
    kind is mixed with half as many of the others, which carry the scale. Empty once no pair is left.
    """
    size, shown = min(size, len(ids)), Counter(item for group in asked for item in group)
    random_key = {item: hashed(seed, item, shown[item]) for item in ids}
    queue = sorted(ids, key=lambda item: (shown[item], random_key[item]))
    sets, most = linked_sets(ids, set(asked).difference(unanswered)), shown[queue[-1]]
    behind = [item for item in queue if shown[item] < most / 2]
    if len(sets) > 1:
        behind = [min(members, key=random_key.__getitem__) for members in sets]
    fits = room * (size - 1) + 1
    spare = fits - len(behind) if len(sets) > 1 else len(ids)
    others = sorted(set(ids).difference(behind), key=lambda item: (shown[item], random_key[item]))
    partners = others[: max(min(len(behind) // 2, spare), size - len(behind))]
    mixed = sorted(behind + partners, key=random_key.__getitem__)
    if size > 2:
        return _chain(mixed if behind else queue, size, seed, random_key)[:room]
    taken = set(asked)
    for members in (mixed[:fits] if behind else [], queue[:fits], queue):
        if pairs := _path(_line_up(members, random_key, guess), taken, seed):
            return pairs[:room]
    return []


def _chain(line: list[str], size: int, seed: int, random_key: Mapping[str, int]) -> list[Group]:
    """Groups that each share an item with the next, in a shuffled order."""
    groups = [(line + line[:size])[start : start + size] for start in range(0, len(line) - 1, size - 1)]
    return [tuple(sorted(group, key=lambda item: hashed(seed, random_key[item], *group))) for group in groups]


def _line_up(members: list[str], random_key: Mapping[str, int], guess: Guess | None) -> list[str]:
    """At random; or up the scale through half of the items and down through the others.

    Going one way only, the first item would always be the easier, and position could not be told from score.
    """
    if guess is None or not members:
        return sorted(members, key=lambda item: random_key[item] % 999_983)

    def place(item: str) -> float:
        score, se = guess[item]
        return score + JITTER * se * NormalDist().inv_cdf((random_key[item] % 1000 + 0.5) / 1000)

    rising = sorted(members, key=place)
    line = rising[::2] + rising[1::2][::-1]
    start = random_key[rising[0]] % len(line)
    return line[start:] + line[:start]


def _path(line: list[str], taken: set[Group], seed: int) -> list[Group]:
    """New pairs along the line, each in the order that `ordered_pair` gives it.

    Each step goes to the next item in the line that runs the right way. The few that are left are slipped
    in further back: among pairs that are all new there is a place (every tournament has a Hamiltonian path).
    """

    def leads(a: str, b: str) -> bool:
        return (a, b) not in taken and ordered_pair(a, b, seed) == (a, b)

    path, waiting = line[:1], deque(line[1:])
    while (step := next((item for item in waiting if leads(path[-1], item)), None)) is not None:
        waiting.remove(step)
        path.append(step)
    for item in waiting:
        for at in range(len(path), -1, -1):
            if (at == 0 or leads(path[at - 1], item)) and (at == len(path) or leads(item, path[at])):
                path.insert(at, item)
                break
    return list(pairwise(path))
