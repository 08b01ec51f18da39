"""Response logs, item tables, known difficulties and answer matrices, read and checked."""

import re
import unicodedata
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from howhard.errors import InputError
from howhard.files.reader import UNNAMED, Source, cell_error, read_table
from howhard.files.times import timestamps
from howhard.files.values import MISSING, booleans, is_answer, labels, numbers, refuse

MAX_ITEM_CHARACTERS = 30_000
Columns = Mapping[str, str] | None
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_EXCEL_DATE = rf"\d\d?-{_MONTH}|{_MONTH}-\d\d"
_KNOWN = ["difficulty", "se", "p_correct"]
_LOG_ONLY = ["user_id", "correct", "session_id", "timestamp", "grade"]
_ITEMS_ONLY = ["text", "answer", *_KNOWN, "open_ended"]


def read_log(path: Source, columns: Columns = None, day_first: bool | None = None) -> pd.DataFrame:
    """user_id, item_id, correct, and whichever of domain, session_id, timestamp and grade the file fills.

    Ids are categories of text, and `correct` is 1, 0 or missing. `day_first` settles 01/02/2024.
    """
    columns = _except(columns, _ITEMS_ONLY)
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
            values = {"domain": _domains, "grade": _grades}.get(name, labels)(cells)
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


def read_items(path: Source, columns: Columns = None) -> pd.DataFrame:
    """item_id, domain, text, and any of answer, difficulty, se, p_correct and open_ended that are filled.

    The domain is "all" if there is none. Those last five may be missing for some items.
    """
    columns = _except(columns, _LOG_ONLY)
    table = read_table(path, ["item_id", "text"], ["domain", "answer", *_KNOWN, "open_ended"], columns)
    refuse(table.text, table.text.str.strip() == "", "is blank.")
    for name in table.columns.intersection(["text", "answer"]):
        too_long = table[name].str.len() > MAX_ITEM_CHARACTERS
        refuse(table[name], too_long, f"is over {MAX_ITEM_CHARACTERS:,} characters long.")
        retype = "is how Excel saves a fraction or sum that it took for a date. Enter it again in a Text cell."
        refuse(table[name], table[name].str.fullmatch(_EXCEL_DATE), retype)
    return _by_item(table)


def read_difficulties(path: Source, columns: Columns = None) -> pd.DataFrame:
    """Known values without texts: item_id, domain, and difficulty (perhaps with se), p_correct or both."""
    table = read_table(path, ["item_id"], ["domain", *_KNOWN], columns)
    known = _by_item(table)
    if "difficulty" not in known and "p_correct" not in known:
        raise InputError(f"{table.attrs['source']} gives neither a difficulty nor a p_correct.")
    return known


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


def _except(columns: Columns, names: list[str]) -> Columns:
    """One mapping may serve a log and its items."""
    return {name: header for name, header in (columns or {}).items() if name not in names}


def _domains(cells: pd.Series) -> pd.Series:
    """A second spelling of a domain would silently get a scale of its own."""
    domains = labels(cells)
    spellings: dict[str, str] = {}
    for name in domains.cat.categories:
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            refuse(cells, domains == name, f"is another spelling of {first!r}. Use one throughout.")
    return domains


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


def _by_item(table: pd.DataFrame) -> pd.DataFrame:
    """One row per item of a domain, with its values parsed. Columns that are blank throughout are dropped."""
    if "domain" not in table or (table.domain.str.strip() == "").all():
        table = table.assign(domain="all")
    items = pd.DataFrame({"item_id": labels(table.item_id), "domain": _domains(table.domain)}).astype("str")
    for name in items:
        refuse(table[name], items[name].isna(), "is blank.")
    for name in table.columns.drop(["item_id", "domain"]):
        cells = table[name]
        if name in _KNOWN:
            values = numbers(cells, proportion=name == "p_correct")
        elif name == "open_ended":
            values = booleans(cells).astype("boolean")
        else:
            values = cells.mask(cells.str.strip() == "")
        if name == "se":
            refuse(cells, values < 0, "is negative.")
        if values.notna().any():
            items[name] = values
    items = items.drop_duplicates()
    if (repeated := items.duplicated(["domain", "item_id"])).any():
        row = repeated.idxmax()
        both = items[(items.domain == items.domain[row]) & (items.item_id == items.item_id[row])][:2]
        column = both.nunique(dropna=False).idxmax()
        cause = f"item {items.item_id[row]!r} has another {column} in row {both.index[0]}. Ids must be unique."
        raise cell_error(table, row, column, cause)
    items.attrs = {}
    return items.reset_index(drop=True)
