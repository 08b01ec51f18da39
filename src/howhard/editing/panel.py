"""The panel: judges in the role of respondents, who answer each original and each accepted rewrite."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from howhard.editing.grading import key_of, mark
from howhard.editing.rewriting import EDIT
from howhard.judges.asking import ask, gather
from howhard.judges.config import Judge
from howhard.judges.prompts import phrase, prompt
from howhard.judges.request import Request, answer_of, choice_of

MAX_TOKENS = 1024


def chance(text: str, answer: str) -> float:
    """The accuracy of a blind guess: one over the number of lettered options, or 0 for a number."""
    options = set(re.findall(r"(?m)(?:^\s*\(?|\()([A-Z])[).]\s", text))
    return 1 / len(options) if options and isinstance(key_of(answer), str) else 0.0


def answer_requests(
    judge: Judge, items: pd.DataFrame, max_tokens: int = MAX_TOKENS, prompts: Path | None = None
) -> list[Request]:
    """Working and then a number, or a letter at once. A judge that can continue a reply has it begun.

    The limit on the working stands in the prompt, so that replies under another limit are not reused.
    """
    begun = judge.prefill != "none"
    shared, working = {"max_tokens": max_tokens}, phrase("begin_working") if begun else ""
    solve = prompt("edit_solve", shared, prompts, temperature=0, prefill=working, max_tokens=max_tokens)
    opening, length = (phrase("begin_choice"), 2) if begun else ("", 32)
    choose = prompt("edit_choose", {}, prompts, temperature=0, prefill=opening, max_tokens=length)
    return [
        (choose if isinstance(key_of(answer), str) else solve)(item=text)
        for text, answer in zip(items.text, items.answer, strict=True)
    ]


def attempt_items(
    judge: Judge, items: pd.DataFrame, max_tokens: int = MAX_TOKENS, prompts: Path | None = None
) -> list[str]:
    """The outcome of one attempt at each item (text, answer), or "failed" where the call did."""
    draws, outcomes = ask(judge, answer_requests(judge, items, max_tokens, prompts)), []
    for draw, key in zip(draws, map(key_of, items.answer), strict=True):
        if draw.reply is None or key is None:
            outcomes.append("failed")
        else:
            cut_off = choice_of(draw.reply).get("finish_reason") == "length"
            outcomes.append(mark(answer_of(draw.reply, draw.request.prefill), key, cut_off))
    return outcomes


def answer_edits(
    panel: Sequence[Judge], edits: pd.DataFrame, max_tokens: Mapping[str, int], prompts: Path | None = None
) -> pd.DataFrame:
    """A row for each accepted edit and model: the outcomes `before` and `after`, and their chance levels."""
    pairs = edits[edits.status == "accepted"]
    both = pd.concat([pairs, pairs.assign(text=pairs.new_text, answer=pairs.new_answer)])
    n, guesses = len(pairs), list(map(chance, both.text, both.answer))
    jobs = [partial(attempt_items, judge, both, max_tokens.get(judge.name, MAX_TOKENS), prompts) for judge in panel]
    tables = []
    for judge, outcomes in zip(panel, gather(jobs), strict=True):
        table = pairs[[*EDIT, "hypothesis"]].assign(model=judge.name, before=outcomes[:n], after=outcomes[n:])
        tables.append(table.assign(chance_before=guesses[:n], chance_after=guesses[n:]))
    return pd.concat(tables, ignore_index=True)
