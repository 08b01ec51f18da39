"""Ids, answers and numbers from text cells. Each distinct spelling is parsed once."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files.reader import cell_error, composed

MAX_ID_CHARACTERS = 1_000
MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "\\n", "-", "–", "—", "."])
_RIGHT = "true t yes y correct right waar wahr vrai verdadero ja oui ✓ ✔"
_WRONG = "false f no n incorrect wrong onwaar falsch faux falso nee nein non ✗ ✘"
_WORDS = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?)\s*(%?)")


def refuse(cells: pd.Series, bad: Any, cause: str) -> None:
    """Raise for the first of the cells that is `bad`, if there is one."""
    if np.any(bad):
        raise _error(cells, int(np.argmax(bad)), cause)


def parse_distinct(cells: pd.Series, parse: Callable[[str], Any], dtype: str) -> np.ndarray:
    """`parse` of each cell, trimmed and in lower case. Its ValueError completes a sentence about the cell."""
    codes, distinct = pd.factorize(cells)
    values = np.empty(len(distinct), dtype)
    for code, text in enumerate(distinct):
        try:
            values[code] = parse(text.strip().lower())
        except ValueError as error:
            raise _error(cells, int(np.argmax(codes == code)), str(error)) from None
    return values[codes]


def labels(cells: pd.Series) -> pd.Series:
    """Ids as categories, without the spaces around them. Only a blank is missing: `NA` is an id."""
    codes, spellings = pd.factorize(cells.str.strip())
    merged, distinct = pd.factorize(spellings.map(composed).astype("str"))
    codes = merged[codes]
    refuse(cells, (distinct.str.len() > MAX_ID_CHARACTERS)[codes], f"is over {MAX_ID_CHARACTERS:,} characters long.")
    # Excel saves a long number this way, and different ids then become one.
    rounded = distinct.str.fullmatch(r"\d[.,]\d{1,5}E\+\d\d")
    refuse(cells, rounded[codes], "is an id that a spreadsheet has rounded. Export the column as text.")
    ids = pd.Categorical.from_codes(codes, distinct)
    return pd.Series(ids.remove_categories("") if (distinct == "").any() else ids, index=cells.index)


def is_answer(text: str) -> bool:
    """Whether the text is a score of some kind: a number, or a word for right or wrong."""
    text = text.strip().lower()
    return text in _WORDS or bool(_NUMBER.fullmatch(text))


def booleans(cells: pd.Series) -> pd.Series:
    """1, 0 or missing, from numbers and the usual words."""
    return pd.Series(parse_distinct(cells, _boolean, "float32"), index=cells.index).astype("Int8")


def numbers(cells: pd.Series, proportion: bool = False) -> pd.Series:
    """Finite numbers with a decimal point or comma. A proportion lies in [0, 1] and may be a percentage."""
    values = parse_distinct(cells, _proportion if proportion else _number, "float64")
    text = cells.str.strip()
    grouped = text.str.fullmatch(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
    points, commas = (text.str.contains(rf"\{mark}\d") for mark in ".,")
    # 1,234 is a decimal if another cell shows that the comma is the decimal mark, and 1.234 unless one does.
    doubtful = points if (commas & ~grouped).any() else commas
    refuse(cells, grouped & doubtful, "could have a decimal mark or a thousands separator. Write 1.2340 or 1234.")
    return pd.Series(values, index=cells.index)


def _error(cells: pd.Series, position: int, cause: str) -> InputError:
    text = cells.iloc[position]
    shown = repr(text if len(text) <= 60 else text[:57] + "...") if text.strip() else "the cell"
    return cell_error(cells, cells.index[position], str(cells.name), f"{shown} {cause}")


def _boolean(text: str) -> float:
    if text in MISSING:
        return math.nan
    if text in _WORDS:
        return _WORDS[text]
    if re.fullmatch(r"[01](?:[.,]0+)?(?:e\+?0+)?", text):
        return float(text[0])
    raise ValueError(
        "is neither 1 nor 0 (true or false, yes or no). Recode other scores, such as 1/2 coding or partial "
        "credit, and leave missing values blank."
    )


def _number(text: str, percent: bool = False) -> float:
    if text in MISSING:
        return math.nan
    match = _NUMBER.fullmatch(text.replace("−", "-"))
    if not match or (match[2] and not percent) or math.isinf(value := float(match[1].replace(",", "."))):
        raise ValueError("is not a plain number, such as -1.25.")
    return float(f"{value / 100:.15g}") if match[2] else value


def _proportion(text: str) -> float:
    value = _number(text, percent=True)
    if value < 0 or value > 1:
        raise ValueError("is not between 0 and 1. Write a proportion as 0.85 or 85%.")
    return value
