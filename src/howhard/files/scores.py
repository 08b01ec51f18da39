"""What logs and matrices share: answers as right or wrong, as points or as chosen options, and what is no answer."""

import re

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files.reader import Source, read_table
from howhard.files.values import MISSING, labels, numbers, refuse

MAXIMUM = r"max(imum)? (points|score|marks?)|maximum|points possible|out of"
_SUMMARY = rf"((overall|group|class|grand) )?(average|mean|median|totals?|sum)( (score|points|correct))?|{MAXIMUM}"
_SUMMARY += r"|(answer )?key|std dev|standard deviation|(%|percent|proportion) correct|p value"


def is_named(names: pd.Index | pd.Series, pattern: str) -> np.ndarray:
    """Which names are the pattern, whatever their case and punctuation, and any remark in brackets."""
    words = (re.sub(r"[\s_.:-]+", " ", re.sub(r"\(.*\)", "", name)).strip() for name in names.astype(str))
    return np.array([bool(re.fullmatch(pattern, name, re.IGNORECASE)) for name in words], dtype=bool)


def is_summary(names: pd.Index | pd.Series) -> np.ndarray:
    """Which names are those of a total, an average or the like, and so of no pupil or item."""
    return is_named(names, _SUMMARY)


def is_blank(cells: pd.Series) -> pd.Series:
    return cells.str.strip().str.lower().isin(MISSING)


def left_out(what: str, names: pd.Index | pd.Series | list[str]) -> list[str]:
    """A sentence that lists the names, if there are any."""
    shown = ", ".join(repr(str(name)) for name in list(names)[:20])
    more = f" and {len(names) - 20} more" if len(names) > 20 else ""
    return [f"Left out {what}: {shown}{more}."] if shown else []


def points(cells: pd.Series, most: pd.Series | float) -> pd.Series:
    """Points from 0 to the maximum, or missing."""
    given = numbers(cells)
    refuse(cells, given.notna() & ~(pd.Series(most, cells.index) > 0), "has no maximum above 0.")
    refuse(cells, (given < 0) | (given > most), "is not between 0 and the item's maximum.")
    return given


def choices(cells: pd.Series) -> pd.Series:
    """Chosen options in capitals, or missing."""
    return cells.str.strip().str.upper().mask(is_blank(cells))


def read_key(path: Source) -> pd.Series:
    """The right option of each item, by item id, from the columns item_id and answer."""
    table = read_table(path, ["item_id", "answer"])
    ids, answers = labels(table.item_id), choices(table.answer)
    refuse(table.item_id, ids.isna(), "is blank.")
    refuse(table.item_id, ids.duplicated(), "has an earlier row too.")
    refuse(table.answer, answers.isna(), "names no option.")
    return answers.set_axis(ids.astype(str))


def marked(log: pd.DataFrame, key: pd.Series, source: str) -> pd.DataFrame:
    """The log with `correct`, which says whether its `choice` is the key."""
    right = log.choice == log.item_id.astype(str).map(key)
    if not right.any():
        raise InputError(f"{source}: no answer is the key's. Do both name options alike, such as {key.iloc[0]!r}?")
    return log.assign(correct=right.astype("Int8").mask(log.choice.isna()), choice=log.choice.astype("category"))
