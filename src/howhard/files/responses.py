"""Pupils' answers, read and checked: a response log, or any file of answers as one."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from howhard.errors import InputError
from howhard.files import scores
from howhard.files.columns import ITEMS_ONLY, Columns, columns_except, domain_labels
from howhard.files.matrices import matrix_as_log
from howhard.files.reader import Source, TableFile, read_table
from howhard.files.times import timestamps
from howhard.files.values import MISSING, booleans, labels, numbers, refuse

_REQUIRED = ["user_id", "item_id", "correct"]
_OPTIONAL = ["domain", "session_id", "timestamp", "grade", "max_points"]
# The headers by which a log is known: ours, those of the Item Response Warehouse, and one for chosen options.
_LOG_HEADERS = [{}, {"user_id": "id", "item_id": "item", "correct": "resp"}, {"correct": "answer"}]


def read_answers(
    path: Source,
    columns: Columns = None,
    day_first: bool | None = None,
    key: Source | None = None,
    max_points: float | None = None,
) -> pd.DataFrame:
    """A log, a matrix or Moodle's grades, as a log. `attrs["left_out"]` says in sentences what was left out."""
    file, columns = TableFile(path), columns_except(columns, ITEMS_ONLY)
    headers = _log_headers(file, columns, chosen=key is not None)
    if headers is None and set(columns) <= {"user_id"}:  # a matrix has no other column to map
        log = _as_matrix(file, columns, key, max_points)
        if not scores.is_named(log.item_id.cat.categories, "correct|resp|item( id)?").any():
            return log
    # Without `headers` it is a log that lacks a column, and the reader says which.
    return read_log(file, headers or columns, day_first, key, max_points)


def _log_headers(file: TableFile, columns: dict[str, str], chosen: bool) -> dict[str, str] | None:
    """The `columns` with which the file reads as a log, or None. Only `chosen` options may stand under `answer`."""
    for known in reversed(_LOG_HEADERS) if chosen else _LOG_HEADERS[:2]:
        headers = known | columns
        if file.has_headers(headers.get(name, name) for name in [*_REQUIRED, *columns]):
            return headers
    return None


def _as_matrix(file: TableFile, columns: Columns, key: Source | None, max_points: float | None) -> pd.DataFrame:
    """The file as a matrix. An error in it says how the file was read, since a log may have been meant."""
    right_options = None if key is None else scores.read_key(key)
    try:
        return matrix_as_log(file, columns, right_options, max_points)
    except InputError as error:
        raise InputError(
            f"{error} The file was read as a matrix, with a row per pupil. If it has a row per answer, name its "
            "columns user_id, item_id and correct, or map them with --column OURS=YOURS."
        ) from None


def read_log(
    path: Source | TableFile,
    columns: Columns = None,
    day_first: bool | None = None,
    key: Source | None = None,
    max_points: float | None = None,
) -> pd.DataFrame:
    """user_id, item_id, correct, and whichever of domain, session_id, timestamp and grade the file fills.

    Ids are categories of text, and `correct` is 1, 0 or missing. `day_first` settles 01/02/2024.
    With `max_points`, given here or as a column, `correct` holds points. With a `key`, the file's
    `correct` holds the chosen options, which come back as `choice`.
    """
    table = read_table(path, _REQUIRED, _OPTIONAL, columns_except(columns, ITEMS_ONLY))
    source, log, notes = table.attrs["source"], {}, []
    for name in ("user_id", "item_id"):
        log[name] = ids = labels(table[name])
        refuse(table[name], ids.isna(), "is blank.")
        if len(summaries := _summaries(ids)):
            notes += scores.left_out("summary rows", summaries)
            table = table[~ids.isin(summaries)]
            log = {name: ids[table.index].cat.remove_unused_categories() for name, ids in log.items()}
    _require_one_spelling(table, log["item_id"])
    right_options = None if key is None else scores.read_key(key)
    if right_options is not None:
        refuse(table.item_id, ~log["item_id"].isin(right_options.index), "is not in the key.")
        answer = log["choice"] = scores.choices(table.correct)
    elif "max_points" in table or max_points:
        log["max_points"] = numbers(table.max_points) if "max_points" in table else pd.Series(max_points, table.index)
        answer = log["correct"] = scores.points(table.correct, log["max_points"])
    else:
        answer = log["correct"] = booleans(table.correct)
    table = table.drop(columns=[*_REQUIRED, "max_points"], errors="ignore")
    for name in list(table):
        cells = table.pop(name)  # the text of a large log is freed column by column
        if name == "timestamp":
            values = timestamps(cells, day_first)
        else:
            values = {"domain": domain_labels, "grade": _grades}.get(name, labels)(cells)
        if values.notna().any():
            if name == "domain":
                refuse(cells, values.isna(), "is blank.")
            elif name != "grade":
                refuse(cells, values.isna() & answer.notna(), "is blank, while other answers have one.")
            log[name] = values
        del cells
    pa.default_memory_pool().release_unused()
    read = pd.DataFrame({name: values.array for name, values in log.items()}, copy=False)
    read = read if right_options is None else scores.marked(read, right_options, source)
    read.attrs = {"left_out": notes}
    return read


def _summaries(ids: pd.Series) -> pd.Index:
    """The ids that name a total or the like. A bare `key`, `mean` or `sum` may well be a word that is asked."""
    names = ids.cat.categories
    names = names[~names.str.contains(r"\d") & ~names.isin(["key", "mean", "median", "sum", "average", "maximum"])]
    return names[scores.is_summary(names)]


def _require_one_spelling(table: pd.DataFrame, items: pd.Series) -> None:
    """`Q1` and `q1` in one domain would silently be two items."""
    if not items.cat.categories.str.casefold().has_duplicates:
        return
    pairs = table.filter(["domain"]).assign(item=items).drop_duplicates()
    second = pairs.assign(item=pairs.item.astype(str).str.casefold()).duplicated()
    cause = "differs from another item's id only in its capitals. Use one spelling, or rename one of two items."
    refuse(table.item_id.loc[pairs.index], np.asarray(second), cause)


def _grades(cells: pd.Series) -> pd.Series:
    # A column with blanks often comes back from other tools as 3.0, or with NA for the blanks.
    codes, distinct = pd.factorize(cells)
    names = ["" if text.lower() in MISSING else re.sub(r"^(\d+)[.,]0$", r"\1", text) for text in distinct.str.strip()]
    return pd.Series(pd.Categorical([name or None for name in names]).take(codes), index=cells.index)
