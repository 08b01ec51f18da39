"""The panel: judges in the role of respondents, who answer each original and each accepted rewrite."""

import math
from collections.abc import Sequence
from functools import partial

import pandas as pd

from howhard.editing.grading import key_of, mark, option_letters, probability_of, read_letter
from howhard.editing.rewriting import EDIT
from howhard.errors import InputError
from howhard.judges.asking import ask, gather
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.prompts import phrase, prompt
from howhard.judges.replies import answer_of, is_cut_off, tokens_of
from howhard.judges.request import Request
from howhard.study.settings import Study

MAX_TOKENS = 1024


def chance(text: str, answer: str) -> float:
    """The accuracy of a blind guess: one over the number of lettered options, or 0 for a number."""
    options = option_letters(text)
    return 1 / len(options) if options and isinstance(key_of(answer), str) else 0.0


def answer_requests(study: Study, judge: Judge, items: pd.DataFrame) -> list[Request]:
    """Working and then a number, or a letter at once. A judge that can continue a reply has it begun.

    The limit on the working stands in the prompt, so that replies under another limit are not reused.
    """
    soft = study.edit.score == "probability"
    if soft and not judge.has_logprobs:
        raise InputError(
            f'{study.file}: [edit] score = "probability" needs log-probabilities. {judge.name} gives none.'
        )
    begun, limit = judge.prefill != "none", study.edit.max_tokens.get(judge.name, MAX_TOKENS)
    working = phrase("begin_working") if begun else ""
    solve = prompt("edit_solve", {"max_tokens": limit}, study.prompts, temperature=0, prefill=working, max_tokens=limit)
    opening, length = (phrase("begin_choice"), 2) if begun else ("", 32)
    choose = prompt("edit_choose", {}, study.prompts, temperature=0, prefill=opening, max_tokens=length, logprobs=soft)
    return [
        (choose if isinstance(key_of(answer), str) else solve)(item=text)
        for text, answer in zip(items.text, items.answer, strict=True)
    ]


def marked(draw: Draw, text: str, answer: str) -> tuple[str, float]:
    """The outcome of one attempt, and its accuracy: 1 or 0, or the probability of the key if that was asked for.

    A reply without an answer is not right. A failed call has no accuracy.
    """
    reply, key = draw.reply, key_of(answer)
    if reply is None or key is None:
        return "failed", math.nan
    said = answer_of(reply, draw.request.prefill)
    outcome = mark(said, key, cut_off=is_cut_off(reply))
    if not (draw.request.logprobs and (given := read_letter(said))):
        return outcome, float(outcome == "right")
    probability = probability_of(str(key), option_letters(text), given, tokens_of(reply))
    return "failed" if math.isnan(probability) else outcome, probability


def originals_and_rewrites(edits: pd.DataFrame) -> pd.DataFrame:
    """What the panel answers: the original of each accepted edit, and then each rewrite."""
    pairs = edits[edits.status == "accepted"]
    return pd.concat([pairs, pairs.assign(text=pairs.new_text, answer=pairs.new_answer)], ignore_index=True)


def answer_edits(study: Study, panel: Sequence[Judge], edits: pd.DataFrame) -> pd.DataFrame:
    """A row for each accepted edit and model: the outcomes `before` and `after`, their accuracy and chance."""
    both = originals_and_rewrites(edits)
    n, guesses = len(both) // 2, list(map(chance, both.text, both.answer))
    jobs = [partial(ask, judge, answer_requests(study, judge, both)) for judge in panel]
    tables = []
    for judge, draws in zip(panel, gather(jobs), strict=True):
        outcomes, accuracy = zip(*map(marked, draws, both.text, both.answer), strict=True)
        table = both.head(n)[[*EDIT, "hypothesis"]].assign(model=judge.name, before=outcomes[:n], after=outcomes[n:])
        table = table.assign(accuracy_before=accuracy[:n], accuracy_after=accuracy[n:])
        tables.append(table.assign(chance_before=guesses[:n], chance_after=guesses[n:]))
    return pd.concat(tables, ignore_index=True)
