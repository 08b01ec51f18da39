"""Appendix C.5: a judge rewrites an item, and two verifiers check the rewrite.

Neither is told whether a change should make the item harder or easier, only which property to change.
"""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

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


def parse_rewrite(text: str, count: int) -> tuple[int, str, str] | None:
    """Which of `count` changes was made, from 0, with the new item and answer. If none applies: `count`."""
    text = re.sub(r"(?m)^[ *]*(CHANGE|ITEM|WORKING|ANSWER)\**:\**", r"\1:", text.replace("\r\n", "\n"))
    if re.search(r"(?mi)^CHANGE:\s*none\b", text):
        return count, "", ""
    parts = re.search(r"(?ms)^CHANGE:\s*(\d+)\b.*?^ITEM:(.*)^WORKING:.*^ANSWER:\s*([^\n]+)", text)
    if not parts or not 1 <= int(parts[1]) <= count:
        return None
    item = re.sub(r"(?s)\A(`{3,})\n(.*)\n\1\Z", r"\2", parts[2].strip())
    return (int(parts[1]) - 1, item, parts[3].strip()) if item and parts[3].strip() else None


def parse_verdict(text: str) -> dict[str, bool] | None:
    """The last yes or no to each of the four checks, or None if one is lacking."""
    said = dict(re.findall(rf"\b({'|'.join(CHECKS)})\W{{0,3}}[=:]\W{{0,3}}(yes|no)\b", text.lower()))
    return {check: said[check] == "yes" for check in CHECKS} if len(said) == len(CHECKS) else None


def rewrite_requests(possible: pd.DataFrame, prompts: Path | None = None) -> list[Request]:
    """A request for each item and direction, which lists the possible changes in their order."""
    request, requests = prompt("edit_rewrite", {}, prompts), []
    for _, group in possible.groupby(EDIT, sort=False):
        item = item_texts(group).iloc[0]
        changes = "\n".join(f"{number}. {order}" for number, order in enumerate(_orders(group), 1))
        parse = partial(parse_rewrite, count=len(group))
        requests.append(replace(request(item=item, changes=changes), parse=parse, max_tokens=512 + len(item)))
    return requests


def rewrite(judge: Judge, possible: pd.DataFrame, prompts: Path | None = None) -> pd.DataFrame:
    """The possible edits (item_id, direction, hypothesis, change, text, answer) that the judge looked at.

    Each gains a `status`; the one that it took is "rewritten" and gains `new_text` and `new_answer`.
    """
    rows, replies = [], answers(judge, rewrite_requests(possible, prompts))
    for (_, group), reply in zip(possible.groupby(EDIT, sort=False), replies, strict=True):
        listed = group.to_dict("records")
        if reply is None:
            rows.append(listed[0] | {"status": "unusable", "reason": "no usable rewrite"})
            continue
        taken, text, answer = reply
        rows += [edit | {"status": "skipped", "reason": "does not apply"} for edit in listed[:taken]]
        if text:
            rows.append(listed[taken] | {"status": "rewritten", "new_text": text, "new_answer": answer})
    return pd.DataFrame(rows, columns=[*possible, "new_text", "new_answer", "status", "reason"], dtype=object)


def verify_requests(rewrites: pd.DataFrame, prompts: Path | None = None) -> list[Request]:
    """For each rewrite, a request to each verifier. Their draws lie so far apart that no retry is shared."""
    request = prompt("edit_verify", {}, prompts, parse=parse_verdict, max_tokens=1024)
    after = item_texts(rewrites.assign(text=rewrites.new_text, answer=rewrites.new_answer))
    return [
        replace(request(original=old, change=order, rewrite=new), draw=verifier * (1 + FURTHER_DRAWS))
        for old, order, new in zip(item_texts(rewrites), _orders(rewrites), after, strict=True)
        for verifier in range(VERIFIERS)
    ]


def verify(judge: Judge, edits: pd.DataFrame, prompts: Path | None = None) -> pd.DataFrame:
    """Every rewrite becomes "accepted" or "rejected", with the `reason` and the verifiers' `votes` for it."""
    rewrites, edits = edits[edits.status == "rewritten"], edits.assign(votes=float("nan"))
    replies = iter(answers(judge, verify_requests(rewrites, prompts)))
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
