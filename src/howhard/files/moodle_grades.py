"""Moodle's export of a quiz's grades: a row per attempt, and a column such as `Q. 1 /2.00` per question."""

import re
from contextlib import suppress

import pandas as pd

from howhard.errors import InputError
from howhard.files.scores import is_blank, is_named, left_out
from howhard.files.times import timestamps

QUESTION = re.compile(r"(.*\S) /(\d+(?:[.,]\d+)?)")  # its name, and its maximum
_TOTAL = re.compile(r"\D*[^\s\d]/\d+(?:[.,]\d+)?")  # `Grade/9.00`, in any language
_UNGRADED = ["Requires grading", "Not yet graded"]


def is_moodle(table: pd.DataFrame) -> bool:
    """Whether the table has questions, a total, and further columns that say who took the quiz."""
    questions, totals = (sum(bool(pattern.fullmatch(name)) for name in table) for pattern in (QUESTION, _TOTAL))
    return questions > 0 and totals == 1 and table.shape[1] > questions + 2


def first_finished_attempts(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """user_id and the questions, with a row per pupil; and sentences on what was left out."""
    total = next(filter(_TOTAL.fullmatch, table))
    questions = list(filter(QUESTION.fullmatch, table))
    about = table.drop(columns=[total, *questions])
    # An attempt has a state and a start. A row of averages has only its label.
    averages = about.apply(is_blank).eq(False).sum(axis=1) <= min(1, about.shape[1] - 1)
    notes = left_out("summary rows", about[averages].apply("".join, axis=1, result_type="reduce"))
    unfinished = is_blank(table[total]) & ~averages
    attempts = table[~averages & ~unfinished]
    if attempts.empty:
        raise InputError(f"{table.attrs['source']} holds no finished attempt.")
    for started in attempts.columns[is_named(attempts.columns, "started( on)?")]:
        with suppress(InputError):  # dates in another language leave the rows to give the order
            attempts = attempts.loc[timestamps(attempts[started]).sort_values(kind="stable").index]
    pupil, id_columns = _pupils(about.loc[attempts.index])
    later = pupil.duplicated()
    scores = attempts.loc[~later, questions].replace(_UNGRADED, "")
    notes += left_out("columns that are no items", table.columns.drop([*questions, *id_columns]))
    counts = {
        "attempts that were not finished": unfinished.sum(),
        "attempts after a pupil's first finished one": later.sum(),
        "questions that a pupil did not answer, or that await grading": scores.apply(is_blank).sum(axis=None),
    }
    notes += [f"Left out {count:,} {what}." for what, count in counts.items() if count]
    scores.insert(0, "user_id", pupil[~later])
    return scores.sort_index(), notes


def _pupils(about: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Who made each attempt, and the columns that say so: an id or an address if all have one, else both names."""
    for name in about:
        is_id = is_named(pd.Index([name]), "user id|id number|username")[0] or about[name].str.contains("@").all()
        if is_id and not is_blank(about[name]).any():
            return about[name].str.strip(), [name]
    return about.iloc[:, :2].agg(", ".join, axis=1), list(about.columns[:2])
