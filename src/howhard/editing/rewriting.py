"""Appendix C.5: a judge rewrites an item, and two verifiers check the rewrite.

Neither is told whether a change should make the item harder or easier, only which property to change.
"""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from howhard.judges.asking import FURTHER_DRAWS, answers
from howhard.judges.config import Judge
from howhard.judges.items import item_texts
from howhard.judges.prompts import phrase, prompt
from howhard.judges.request import Request

DIRECTIONS = ["harder", "easier", "paraphrase"]
CHECKS = ["solvable", "correct", "changed", "same"]
VERIFIERS = 2
EDIT = ["item_id", "direction"]  # what names an edit


def change_for(direction: str, weight: float) -> str:
    """An item gets harder by gaining a property of positive weight, or by losing one of negative weight."""
    if direction == "paraphrase":
        return "reword"
    return "add" if (direction == "harder") == (weight > 0) else "remove"


def _orders(edits: pd.DataFrame) -> list[str]:
    return [phrase(change, hypothesis=h) for change, h in zip(edits.change, edits.hypothesis, strict=True)]


def parse_rewrite(text: str, count: int, most: int = 1) -> tuple[list[int], str, str] | None:
    """Which of `count` changes were made, from 0, with the new item and answer. At most `most` may be."""
    text = re.sub(r"(?m)^[ *]*(CHANGE|ITEM|WORKING|ANSWER)\**:\**", r"\1:", text.replace("\r\n", "\n"))
    if re.search(r"(?mi)^CHANGE:\s*none\b", text):
        return [], "", ""
    numbers = r"\d+(?:(?:[ ,&]|and)+\d+)*"
    parts = re.search(rf"(?ms)^CHANGE:\s*({numbers})\b.*?^ITEM:(.*)^WORKING:.*^ANSWER:\s*([^\n]+)", text)
    if not parts:
        return None
    taken = sorted({int(number) - 1 for number in re.findall(r"\d+", parts[1])})
    if len(taken) > most or taken[0] < 0 or taken[-1] >= count:
        return None
    item = re.sub(r"(?s)\A(`{3,})\n(.*)\n\1\Z", r"\2", parts[2].strip())
    return (taken, item, parts[3].strip()) if item and parts[3].strip() else None


def parse_verdict(text: str) -> dict[str, bool] | None:
    """The last yes or no to each of the four checks, or None if one is lacking."""
    said = dict(re.findall(rf"\b({'|'.join(CHECKS)})\W{{0,3}}[=:]\W{{0,3}}(yes|no)\b", text.lower()))
    return {check: said[check] == "yes" for check in CHECKS} if len(said) == len(CHECKS) else None


def rewrite_requests(possible: pd.DataFrame, prompts: Path | None = None, most: int = 1) -> list[Request]:
    """A request for each item and direction, which lists the possible changes in their order."""
    request, requests = prompt("edit_rewrite" if most == 1 else "edit_rewrite_several", {"most": most}, prompts), []
    for _, group in possible.groupby(EDIT, sort=False):
        item = item_texts(group).iloc[0]
        changes = "\n".join(f"{number}. {order}" for number, order in enumerate(_orders(group), 1))
        parse = partial(parse_rewrite, count=len(group), most=most)
        length = 512 + most * len(item)
        requests.append(replace(request(item=item, changes=changes), parse=parse, max_tokens=length))
    return requests


def _as_one_edit(changes: pd.DataFrame) -> dict[Hashable, Any]:
    """The changes that were made together, each on a line of `hypothesis`, `change` and `order`."""
    lines = {"hypothesis": changes.hypothesis, "change": changes.change, "order": _orders(changes)}
    return changes.to_dict("records")[0] | {column: "\n".join(texts) for column, texts in lines.items()}


def rewrite(judge: Judge, possible: pd.DataFrame, prompts: Path | None = None, most: int = 1) -> pd.DataFrame:
    """The possible edits (item_id, direction, hypothesis, change, text, answer) that the judge looked at.

    Each gains a `status`. Those that it took, up to `most`, become one row that is "rewritten", with the
    `order` that was carried out, `new_text` and `new_answer`.
    """
    rows, replies = [], answers(judge, rewrite_requests(possible, prompts, most))
    for (_, group), reply in zip(possible.groupby(EDIT, sort=False), replies, strict=True):
        listed = group.to_dict("records")
        if reply is None:
            rows.append(listed[0] | {"status": "unusable", "reason": "no usable rewrite"})
            continue
        taken, text, answer = reply
        looked_at = range(taken[-1] if len(taken) == most else len(listed))
        rows += [listed[n] | {"status": "skipped", "reason": "does not apply"} for n in looked_at if n not in taken]
        if taken:
            rows.append(
                _as_one_edit(group.iloc[taken]) | {"status": "rewritten", "new_text": text, "new_answer": answer}
            )
    columns = [*possible, "order", "new_text", "new_answer", "status", "reason"]
    return pd.DataFrame(rows, columns=columns, dtype=object)


def verify_requests(rewrites: pd.DataFrame, prompts: Path | None = None, most: int = 1) -> list[Request]:
    """For each rewrite, a request to each verifier. Their draws lie so far apart that no retry is shared."""
    template = "edit_verify" if most == 1 else "edit_verify_several"
    request = prompt(template, {}, prompts, parse=parse_verdict, max_tokens=1024)
    after = item_texts(rewrites.assign(text=rewrites.new_text, answer=rewrites.new_answer))
    return [
        replace(request(original=old, change=order, rewrite=new), draw=verifier * (1 + FURTHER_DRAWS))
        for old, order, new in zip(item_texts(rewrites), rewrites.order, after, strict=True)
        for verifier in range(VERIFIERS)
    ]


def verify(judge: Judge, edits: pd.DataFrame, prompts: Path | None = None, most: int = 1) -> pd.DataFrame:
    """Every rewrite becomes "accepted" or "rejected", with the `reason` and the verifiers' `votes` for it."""
    rewrites, edits = edits[edits.status == "rewritten"], edits.assign(votes=float("nan"))
    replies = iter(answers(judge, verify_requests(rewrites, prompts, most)))
    for row, old, new in zip(rewrites.index, rewrites.text, rewrites.new_text, strict=True):
        verdicts = [next(replies) for _ in range(VERIFIERS)]
        faults = [f"not {check}" for check in CHECKS if any(v and not v[check] for v in verdicts)]
        if None in verdicts:
            faults.append("no usable verdict")
        if old.split() == new.split():
            faults.append("same text")
        edits.loc[row, "votes"] = sum(bool(v) and all(v.values()) for v in verdicts)
        edits.loc[row, "status"] = "rejected" if faults else "accepted"
        edits.loc[row, "reason"] = ", ".join(faults)
    return edits
