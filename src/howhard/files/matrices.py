"""Answer matrices, read and checked: a row per respondent and a column per item."""

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files import scores
from howhard.files.columns import Columns
from howhard.files.moodle_grades import QUESTION, first_finished_attempts, is_moodle
from howhard.files.reader import UNNAMED, Source, TableFile, read_table
from howhard.files.scores import is_blank, is_named, is_summary, left_out
from howhard.files.values import booleans, is_answer, labels, numbers, refuse

_NO_ITEM = (
    r"(raw |final )?(score|points|marks?|grade|result)|%|percent(age)?|rank|pass(ed)?|fail(ed)?|pass/fail"
    r"|absent|present|completed?|finished|consent|age|sex|gender|(fe)?male|class|group|school|year|form|booklet"
    r"|attempts?|time|duration|weight|((first|last|sur) ?)?name|((student|pupil) ?)?(id|number)"
)


def read_matrix(
    path: Source, columns: Columns = None, key: Source | None = None, max_points: float | None = None
) -> pd.DataFrame:
    """The matrix as a log: user_id, item_id, correct, and `max_points` or `choice` where they apply.

    Respondents are named by `user_id`, else by the first column unless that holds answers, else by row.
    Blanks are left out. So are totals, names and summary rows, which `attrs["left_out"]` lists in sentences.
    """
    return matrix_as_log(TableFile(path), columns, None if key is None else scores.read_key(key), max_points)


def matrix_as_log(file: TableFile, columns: Columns, key: pd.Series | None, max_points: float | None) -> pd.DataFrame:
    """As `read_matrix`, with the key as `read_key` gives it."""
    table = read_table(file, [], ["user_id"], columns, others=True)
    source = table.attrs["source"]
    table = table.drop(columns=[name for name in table if name.startswith(UNNAMED) and is_blank(table[name]).all()])
    table, notes = first_finished_attempts(table) if is_moodle(table) else (table, [])
    names = _take_names(table, key)
    table = table.drop(columns=f"{UNNAMED}1", errors="ignore")  # the row numbers that R and pandas put first
    summary = is_summary(names)
    maxima, table = table[is_named(names, scores.MAXIMUM)], table[~summary]
    notes += left_out("summary rows", names[summary])
    if table.empty:
        raise InputError(f"{source} holds summary rows, but no answers.")
    users = _users(names[~summary])

    items = _item_columns(table) if key is None else [name for name in table if name in key]
    if not items:
        holding = "1 for right and 0 for wrong. Chosen letters need a key" if key is None else "the key's items"
        raise InputError(f"{source} has no item columns, which hold {holding}.")
    notes += left_out(
        "columns that are no items" if key is None else "columns not in the key", table.columns.drop(items)
    )
    for name in items:
        refuse(table[name], name.startswith(UNNAMED) & ~is_blank(table[name]), "is in a column without an item id.")
    ids = pd.Index([stated[1] if (stated := QUESTION.fullmatch(name)) else name for name in items])
    if (twice := ids.str.casefold().duplicated(keep=False)).any():
        raise InputError(f"{source}: the columns {', '.join(map(repr, ids[twice]))} are one name. Rename one.")

    most = np.array([_maximum(name, maxima, max_points) for name in items])
    cells = np.column_stack([_read(table[name], most[i], key is not None) for i, name in enumerate(items)])
    user, item = np.nonzero(pd.notna(cells))
    log = pd.DataFrame({"user_id": users.array.take(user), "item_id": pd.Categorical.from_codes(item, ids)})
    if key is not None:
        log = scores.marked(log.assign(choice=cells[user, item]), key, source)
    elif np.isnan(most).all():
        log["correct"] = pd.array(cells[user, item].astype("int8"), dtype="Int8")
    else:
        log["correct"], log["max_points"] = cells[user, item], np.nan_to_num(most, nan=1)[item]
    log.attrs = {"left_out": notes}
    return log


def _take_names(table: pd.DataFrame, key: pd.Series | None) -> pd.Series:
    """Remove the column that names the respondents, and return it. Without one, their names are their rows."""
    first = table.columns[0]
    if is_named(table.columns[:2], "(first|last|sur|given|family) ?name").sum() == 2:
        second = table.pop(table.columns[1])
        return (table.pop(first) + " " + second).str.strip().rename(first)
    is_item = (_holds_answers(table[first]) or QUESTION.fullmatch(first)) if key is None else first in key
    if first == "user_id" or not is_item:
        return table.pop(first)
    return pd.Series(table.index.astype(str), table.index)


def _users(names: pd.Series) -> pd.Series:
    users = labels(names)
    refuse(names, users.isna(), "is blank.")
    refuse(names, users.duplicated(), "has an earlier row too. Use a response log for repeated sessions.")
    return users


def _item_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold scores, without totals and facts about the pupil."""
    bare = table.columns.str.replace(r"\s*/[\d.,]+$", "", regex=True)
    named = table.columns[~is_summary(bare) & ~is_named(bare, _NO_ITEM)]
    given = {name: [text.strip() for text in table[name].unique() if is_answer(text)] for name in named}
    in_digits = [name for name in named if any(text[-1].isdigit() for text in given[name])]
    in_words = [name for name in named if given[name] and name not in in_digits]
    # A yes or no among columns of numbers is a remark, such as whether the pupil passed.
    items = in_digits if len(in_digits) > 2 * len(in_words) else [name for name in named if given[name]]
    return [name for name in items if name not in (items[0], items[-1]) or not _is_total(table[items], name)]


def _is_total(table: pd.DataFrame, name: str) -> bool:
    """Whether a column that goes beyond 1 is the sum of the others, whatever it is called."""

    def read(cells: pd.Series) -> pd.Series:
        return pd.to_numeric(cells.str.replace(",", "."), errors="coerce").fillna(0)

    if table.shape[1] < 3 or not read(table[name]).gt(1).any():
        return False
    values = table.apply(read)
    return np.allclose(2 * values[name], values.sum(axis=1), atol=0.05)


def _maximum(name: str, maxima: pd.DataFrame, default: float | None) -> float:
    """An item's most points, by its header, a row of maxima or the default. NaN if none says."""
    if stated := QUESTION.fullmatch(name):
        return float(stated[2].replace(",", "."))
    in_row = numbers(maxima[name]).dropna()
    return in_row.iloc[0] if len(in_row) else default or np.nan


def _read(cells: pd.Series, most: float, chosen: bool) -> np.ndarray:
    if chosen:
        return scores.choices(cells).to_numpy(object)
    if np.isnan(most):
        return booleans(cells).to_numpy("float32", na_value=np.nan)
    return scores.points(cells, most).to_numpy()


def _holds_answers(cells: pd.Series) -> bool:
    try:
        return bool(booleans(cells).dropna().duplicated().any())
    except InputError:
        return False
