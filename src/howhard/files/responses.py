"""Pupils' answers, read and checked: response logs and answer matrices."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from howhard.errors import InputError
from howhard.files.columns import ITEMS_ONLY, Columns, columns_except, domain_labels
from howhard.files.reader import UNNAMED, Source, read_table
from howhard.files.times import timestamps
from howhard.files.values import MISSING, booleans, is_answer, labels, refuse


def read_log(path: Source, columns: Columns = None, day_first: bool | None = None) -> pd.DataFrame:
    """user_id, item_id, correct, and whichever of domain, session_id, timestamp and grade the file fills.

    Ids are categories of text, and `correct` is 1, 0 or missing. `day_first` settles 01/02/2024.
    """
    columns = columns_except(columns, ITEMS_ONLY)
    table = read_table(path, ["user_id", "item_id", "correct"], ["domain", "session_id", "timestamp", "grade"], columns)
    correct = booleans(table["correct"])
    log = {}
    for name in list(table):
        cells = table.pop(name)  # the text of a large log is freed column by column
        if name == "correct":
            values = correct
        elif name == "timestamp":
            values = timestamps(cells, day_first)
        else:
            values = {"domain": domain_labels, "grade": _grades}.get(name, labels)(cells)
        if name not in ("user_id", "item_id", "correct") and values.isna().all():
            continue
        if name in ("user_id", "item_id", "domain"):
            refuse(cells, values.isna(), "is blank.")
        elif name in ("session_id", "timestamp"):
            refuse(cells, values.isna() & correct.notna(), "is blank, while other answers have one.")
        log[name] = values.array
    del cells
    pa.default_memory_pool().release_unused()
    return pd.DataFrame(log, copy=False)


def read_matrix(path: Source, columns: Columns = None) -> pd.DataFrame:
    """A row per respondent and a column per item, as a log: user_id, item_id, correct. Blanks are left out.

    Respondents are named by `user_id`, else by the first column unless that holds answers, else by row.
    """
    table = read_table(path, [], ["user_id"], columns, others=True)
    unnamed = [name for name in table if name.startswith(UNNAMED)]
    table = table.drop(columns=[name for name in unnamed if (table[name].str.strip() == "").all()])
    first = table.columns[0]
    if first == "user_id" or not _holds_answers(table[first]):
        cells = table.pop(first)
        users = labels(cells)
        refuse(cells, users.isna(), "is blank.")
        refuse(cells, users.duplicated(), "has an earlier row too. Use a response log for repeated sessions.")
    else:
        users = pd.Series(table.index.astype(str), dtype="category")
    # Left out: the row numbers that R and pandas put first, names and remarks.
    table = table.drop(columns=f"{UNNAMED}1", errors="ignore")
    table = table[[name for name in table if any(map(is_answer, table[name].unique()))]]
    if table.columns.empty:
        raise InputError(f"{table.attrs['source']} has no item columns, which hold 1 for right and 0 for wrong.")
    for name in table.columns.intersection(unnamed):
        refuse(table[name], table[name].str.strip() != "", "is in a column without an item id.")
    answers = np.column_stack([booleans(table[item]).to_numpy("float32", na_value=np.nan) for item in table])
    user, item = np.nonzero(~np.isnan(answers))
    return pd.DataFrame(
        {
            "user_id": users.array.take(user),
            "item_id": pd.Categorical.from_codes(item, table.columns),
            "correct": pd.array(answers[user, item].astype("int8"), dtype="Int8"),
        }
    )


def _grades(cells: pd.Series) -> pd.Series:
    # A column with blanks often comes back from other tools as 3.0, or with NA for the blanks.
    codes, distinct = pd.factorize(cells)
    names = ["" if text.lower() in MISSING else re.sub(r"^(\d+)[.,]0$", r"\1", text) for text in distinct.str.strip()]
    return pd.Series(pd.Categorical([name or None for name in names]).take(codes), index=cells.index)


def _holds_answers(cells: pd.Series) -> bool:
    try:
        return bool(booleans(cells).dropna().duplicated().any())
    except InputError:
        return False
