"""For an item writer: one item made harder or easier along one hypothesis, beside the original."""

import re
import textwrap
from dataclasses import dataclass
from difflib import SequenceMatcher
from html import escape
from itertools import zip_longest

import pandas as pd

from howhard.editing.rewriting import DIRECTIONS, change_for, rewrite, verify
from howhard.errors import InputError
from howhard.files.settings import unknown
from howhard.judges.config import Judge, JudgeSettings, choose_judges

WIDTH = 48  # characters in a column of plain text


def _marked(text: str, other: str) -> str:
    """The text as HTML, with the words that `other` lacks highlighted."""
    words, others = re.findall(r"\s+|\w+|.", text), re.findall(r"\s+|\w+|.", other)
    steps = SequenceMatcher(None, words, others, autojunk=False).get_opcodes()
    runs = [(step == "equal", escape("".join(words[start:end]))) for step, start, end, *_ in steps]
    return "".join(run if kept or not run.strip() else f"<mark>{run}</mark>" for kept, run in runs)


@dataclass(frozen=True, repr=False)
class EditedItem:
    """Use the rewrite only if `status` is "accepted". Printed or displayed, the two stand side by side."""

    text: str
    answer: str
    new_text: str
    new_answer: str
    direction: str
    hypothesis: str
    status: str  # accepted, rejected, skipped or unusable; rewritten, until it is verified
    reason: str

    @classmethod
    def from_row(cls, edit: pd.Series) -> "EditedItem":
        return cls(*("" if pd.isna(edit[name]) else edit[name] for name in cls.__dataclass_fields__))

    def _parts(self) -> tuple[str, list[str], list[str]]:
        verdict = f"{self.status} ({self.reason})" if self.reason else self.status
        sides = [(self.text, self.answer), (self.new_text, self.new_answer)]
        texts = [f"{text}\nAnswer: {answer}" if answer else text for text, answer in sides]
        hypotheses = self.hypothesis.replace("\n", " ")
        return f"Edit {verdict}. {hypotheses}".strip(), ["Original", self.direction.capitalize()], texts

    def __repr__(self) -> str:
        caption, heads, texts = self._parts()
        columns = [
            [head, "-" * WIDTH, *(part for line in text.splitlines() for part in textwrap.wrap(line, WIDTH))]
            for head, text in zip(heads, texts, strict=True)
        ]
        lines = (f"{old:{WIDTH}} | {new}".rstrip() for old, new in zip_longest(*columns, fillvalue=""))
        return "\n".join([caption, *lines])

    def _repr_html_(self) -> str:
        caption, heads, (old, new) = self._parts()
        style = 'style="width:50%;text-align:left;vertical-align:top;white-space:pre-wrap"'
        top = "".join(f"<th {style}>{escape(head)}</th>" for head in heads)
        cells = f"<td {style}>{_marked(old, new or old)}</td><td {style}>{_marked(new, old)}</td>"
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>'
            f'<table style="width:100%"><tr>{top}</tr><tr>{cells}</tr></table></div>'
        )


def edit_item(
    text: str,
    hypothesis: str,
    direction: str,
    *,
    weight: float,
    answer: str = "",
    judge: Judge | str | None = None,
    judge_settings: JudgeSettings | None = None,
) -> EditedItem:
    """Rewrite an item to be "harder" or "easier" in one property, and have it verified twice: three calls.

    `weight` is the hypothesis's in hypotheses.csv. Only its sign counts: positive if the property makes
    items harder, negative if it makes them easier.
    """
    if direction not in DIRECTIONS[:2]:
        raise InputError(f"edit_item: {unknown('direction', str(direction), DIRECTIONS[:2])}")
    if not all(isinstance(part, str) and part.strip() for part in (text, hypothesis)):
        raise InputError("edit_item needs the item's text and a hypothesis, each as a string.")
    if not abs(weight) > 0:
        raise InputError("edit_item: weight must be positive if the property makes items harder, else negative.")
    judges = choose_judges(judge, judge_settings)
    if len(judges) > 1:
        raise InputError("edit_item takes one judge.")
    edit = {"item_id": "item", "text": text, "answer": "" if pd.isna(answer) else str(answer)}
    edit |= {"direction": direction, "hypothesis": hypothesis, "change": change_for(direction, weight)}
    return EditedItem.from_row(verify(judges[0], rewrite(judges[0], pd.DataFrame([edit]))).iloc[0])
