"""Write results so that text stays text, and a failure leaves the earlier file whole."""

import csv
import math
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from howhard.errors import InputError
from howhard.files.formulas import guard

_EXCEL_CELL_CHARACTERS = 32_767
# What XML cannot carry, and text that already looks like Excel's escape for it.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_text(text: str, path: str | Path) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_csv(table: pd.DataFrame, path: str | Path) -> None:
    """UTF-8, without the index. A would-be formula gets an apostrophe, which `read_table` removes."""
    table = table.apply(lambda cells: cells if cells.dtype.kind in "biufM" else guard(cells.astype("str")))
    header = guard(pd.Series(table.columns.map(str), dtype="str")).tolist()
    text = table.to_csv(index=False, header=header, lineterminator="\n")
    if "\r" in text:  # which csv leaves unquoted when rows end in "\n"
        text = table.to_csv(index=False, header=header, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    write_text(text, path)


def write_excel(table: pd.DataFrame, path: str | Path) -> None:
    """One sheet with a frozen header. Text goes into Text cells, which Excel neither runs nor converts."""
    from openpyxl import Workbook  # slow to import
    from openpyxl.styles import Alignment, Font

    book = Workbook()
    sheet = book.active
    wrapped = Alignment(wrap_text=True, vertical="top")
    for column, (name, values) in enumerate(table.items(), start=1):
        cells = [str(name), *map(_excel_value, values.tolist())]
        for row, value in enumerate(cells, start=1):
            cell = sheet.cell(row, column)
            cell.alignment = wrapped
            if isinstance(value, str):
                value = _NOT_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
                if len(value) > _EXCEL_CELL_CHARACTERS:
                    raise InputError(f"{path}, row {row}, column {name!r}: the text is too long for an Excel cell.")
                cell.value, cell.data_type, cell.number_format = value, "s", "@"
            else:
                cell.value = value
        head = sheet.cell(1, column)
        head.font = Font(bold=True)
        longest = max(len(value) for value in cells if isinstance(value, str))
        sheet.column_dimensions[head.column_letter].width = min(max(longest + 3, 12), 80)
    sheet.freeze_panes = "A2"
    with replacing(path) as draft:
        book.save(draft)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` in one step if the block succeeds."""
    path = Path(path)
    draft = path.parent / f".{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _excel_value(value: Any) -> Any:
    if pd.isna(value) is True:
        return None
    return value if isinstance(value, int | float) and math.isfinite(value) else str(value)
