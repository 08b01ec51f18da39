"""An item as the pupil sees it: passage, stem, pictures and options. Every job shows a judge this."""

import re
from typing import NamedTuple

import pandas as pd

from howhard.files.columns import OPTIONS
from howhard.judges.prompts import phrase


class Item(NamedTuple):
    stem: str  # with its passage, and the marks of its pictures
    answer: str = ""  # the key, or a reference answer
    options: tuple[tuple[str, str], ...] = ()  # the letter and the text of each

    @property
    def text(self) -> str:
        """All that the pupil sees."""
        return "\n".join([self.stem, *(phrase("option", letter=letter, text=text) for letter, text in self.options)])

    @property
    def letters(self) -> str:
        return "".join(letter for letter, _ in self.options)

    @property
    def key(self) -> str:
        """The letter of the one right option, or "" if the item is not of that kind."""
        letter = self.answer.strip("()")
        return letter if len(letter) == 1 and letter in self.letters else ""

    @property
    def with_answer(self) -> str:
        return phrase("with_key", text=self.text, answer=self.key or self.answer) if self.answer else self.text

    @property
    def with_key(self) -> str:
        """The text for paper 1's prompts, which show the right option, but no answer to an open question."""
        return self.with_answer if self.letters else self.text


def _item(row: dict[str, str]) -> Item:
    # The parts say [picture 1] where they want the first picture. One that they do not place follows the stem.
    marks = {f"[picture {n}]": f"[picture {label}]" for n, label in enumerate(row["pictures"].split(), 1)}

    def labelled(text: str) -> str:
        return re.sub(r"\[picture \d+\]", lambda place: marks.get(place[0], place[0]), text) if marks else text

    stem = "\n\n".join(filter(None, [row["passage"], row["text"]]))
    unplaced = [place for place in marks if place not in stem + "".join(row[name] for name in OPTIONS)]
    options = tuple((name[-1].upper(), labelled(row[name])) for name in OPTIONS if row[name])
    return Item(labelled("\n".join(filter(None, [stem, *unplaced]))), row["answer"], options)


def whole_items(items: pd.DataFrame) -> pd.Series:
    """An `Item` for each row of a table from `read_items`."""
    parts = items.reindex(columns=["passage", "text", *OPTIONS, "answer", "pictures"]).astype(object).fillna("")
    return pd.Series([_item(row) for row in parts.to_dict("records")], items.index, dtype=object)


def items_by_id(items: pd.DataFrame) -> dict[tuple[str, str], Item]:
    """As `whole_items`, by domain and id."""
    return dict(zip(zip(items.domain, items.item_id, strict=True), whole_items(items), strict=True))


def as_seen(items: pd.DataFrame) -> pd.DataFrame:
    """The items with all that the pupil sees in `text`, for the jobs that read and rewrite an item as one text."""
    texts = [item.text for item in whole_items(items)]
    return items.drop(columns=["passage", *OPTIONS, "pictures"], errors="ignore").assign(text=texts)


def item_texts(items: pd.DataFrame) -> pd.Series:
    """Each item for paper 2's prompts, by id: its text, and its reference answer if it has one."""
    texts = [
        phrase("with_reference", text=item.text, answer=item.answer) if item.answer else item.text
        for item in whole_items(items)
    ]
    return pd.Series(texts, index=pd.Index(items.item_id, name="item_id"), dtype=str)


def showable(items: pd.DataFrame) -> pd.DataFrame:
    """The items that a judge can be shown whole: not those whose picture is missing."""
    return items[items.unusable.fillna("") == ""] if "unusable" in items else items
