"""Item tables and known difficulties, read and checked."""

import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import KNOWN, LOG_ONLY, Columns, columns_except, domain_labels
from howhard.files.reader import Source, cell_error, read_table
from howhard.files.values import booleans, labels, numbers, refuse

MAX_ITEM_CHARACTERS = 30_000
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_EXCEL_DATE = rf"\d\d?-{_MONTH}|{_MONTH}-\d\d"


def read_items(path: Source, columns: Columns = None) -> pd.DataFrame:
    """item_id, domain, text, and any of answer, difficulty, se, p_correct and open_ended that are filled.

    The domain is "all" if there is none. Those last five may be missing for some items.
    """
    columns = columns_except(columns, LOG_ONLY)
    table = read_table(path, ["item_id", "text"], ["domain", "answer", *KNOWN, "open_ended"], columns)
    refuse(table.text, table.text.str.strip() == "", "is blank.")
    for name in table.columns.intersection(["text", "answer"]):
        too_long = table[name].str.len() > MAX_ITEM_CHARACTERS
        refuse(table[name], too_long, f"is over {MAX_ITEM_CHARACTERS:,} characters long.")
        retype = "is how Excel saves a fraction or sum that it took for a date. Enter it again in a Text cell."
        refuse(table[name], table[name].str.fullmatch(_EXCEL_DATE), retype)
    return _by_item(table)


def read_difficulties(path: Source, columns: Columns = None) -> pd.DataFrame:
    """Known values without texts: item_id, domain, and difficulty (perhaps with se), p_correct or both."""
    table = read_table(path, ["item_id"], ["domain", *KNOWN], columns)
    known = _by_item(table)
    if "difficulty" not in known and "p_correct" not in known:
        raise InputError(f"{table.attrs['source']} gives neither a difficulty nor a p_correct.")
    return known


def _by_item(table: pd.DataFrame) -> pd.DataFrame:
    """One row per item of a domain, with its values parsed. Columns that are blank throughout are dropped."""
    if "domain" not in table or (table.domain.str.strip() == "").all():
        table = table.assign(domain="all")
    items = pd.DataFrame({"item_id": labels(table.item_id), "domain": domain_labels(table.domain)}).astype("str")
    for name in items:
        refuse(table[name], items[name].isna(), "is blank.")
    for name in table.columns.drop(["item_id", "domain"]):
        cells = table[name]
        if name in KNOWN:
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
