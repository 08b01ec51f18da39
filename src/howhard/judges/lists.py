"""Asking about a list of items in one call: the request, and the numbered lines of its reply."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from howhard.files.pictures import pictures_in
from howhard.judges.items import Item
from howhard.judges.prompts import fence, phrase, prompt
from howhard.judges.request import Request

NO_ESTIMATE = "-"
_NUMBER = r"(\d+(?:[.,]\d+)?|\.\d+) ?(%?)"
_LINE = re.compile(r"(?im)^\W*(?:task\s*)?(\d{1,4})(?:\]*\s*[:)|=]|\.\s|\]\]|\s+[-–—]\s)(.*)$")


class Estimate(NamedTuple):
    """What a judge expects of one item."""

    p_correct: float
    shares: dict[str, float]  # of the pupils, by option; empty unless the judge gave them


def read_estimate(text: str) -> tuple[float, dict[str, float]] | None:
    """A line's one proportion, with no shares; or the sum of its shares, with those. `70%` and `70` are 0.7."""
    text = re.sub(r"[*`|\[\]]", " ", text).strip(" .")
    # A remark may follow a number, but one that holds another number makes the line unclear.
    if alone := re.fullmatch(rf"{_NUMBER}(?:\s+[-–—(]\D*)?", text):
        value = float(alone[1].replace(",", "."))
        if alone[2] or (value > 1 and alone[1].isdigit()):
            value /= 100
        return (value, {}) if value <= 1 else None
    named = re.findall(rf"(?i)\b([A-H])\)?\s*[:=]?\s*{_NUMBER}", text)
    shares = {letter.upper(): float(number.replace(",", ".")) for letter, number, _ in named}
    total = sum(shares.values())
    adds_up = 0.85 <= total <= 1.15 or 85 <= total <= 115
    if len(shares) < 2 or len(shares) < len(named) or not adds_up:
        return None
    return 1.0, {letter: share / total for letter, share in shares.items()}


def _estimate(line: str, item: Item) -> Estimate | None:
    if not (found := read_estimate(line)):
        return None
    proportion, shares = found
    if not shares:
        return Estimate(proportion, {})
    return Estimate(shares[item.key], shares) if item.key and sorted(shares) == list(item.letters) else None


def parse_list(text: str, items: Sequence[Item]) -> tuple[Estimate | None, ...] | None:
    """An estimate for each item, or None where its line is missing, unreadable or given in two ways.

    The whole is None if no line can be read, or if the numbers run past the list, as then they may be shifted.
    """
    lines = [(int(number), line) for number, line in _LINE.findall(text.replace("*", ""))]
    if any(not 1 <= number <= len(items) and read_estimate(line) for number, line in lines):
        return None
    found: list[list[Estimate]] = [[] for _ in items]
    for number, line in lines:
        if 1 <= number <= len(items) and (estimate := _estimate(line, items[number - 1])):
            found[number - 1].append(estimate)
    estimates = tuple(given[0] if given and given.count(given[0]) == len(given) else None for given in found)
    return estimates if any(estimates) else None


def list_prompt(context: Mapping[str, str], folder: Path | None = None) -> Callable[[Sequence[Item]], Request]:
    """A function from some items to the request that lists them."""
    templates: dict[tuple[bool, bool], Callable[..., Request]] = {}

    def request(items: Sequence[Item]) -> Request:
        tasks = tuple(item.with_answer for item in items)
        kind = choices, pictures = any(item.key for item in items), bool(pictures_in("".join(tasks)))
        if kind not in templates:
            shared = {"choices": choices, "pictures": pictures, "no_pictures": phrase("no_pictures")}
            templates[kind] = prompt("list", {**context, **shared}, folder)
        listed = "\n".join(phrase("task", number=n, item=fence(task)) for n, task in enumerate(tasks, 1))
        tokens = 64 + sum(12 + 10 * len(item.letters) for item in items)
        return replace(
            templates[kind](tasks=listed), tasks=tasks, parse=partial(parse_list, items=items), max_tokens=tokens
        )

    return request
