"""The sheets of an Excel workbook as grids of text, refusing cells whose text Excel has lost."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook
from openpyxl.cell.rich_text import CellRichText
from openpyxl.utils.escape import unescape

from howhard.errors import InputError
from howhard.files.grids import TOP_ROWS, Expected, Grid, Wanted, as_text
from howhard.files.markup import with_script
from howhard.files.text import check_size

_SCRIPTS: dict[str | None, str] = {"superscript": "^", "subscript": "_"}
_EMPTY_FILL = re.compile(rb"<((?:\w+:)?)fill\s*(?:/>|>\s*</\1fill>)")
_RETYPE = "Format the column as Text and enter the value again."


def workbook_grids(path: Path) -> list[Grid]:
    """A grid for each visible sheet."""
    data = path.read_bytes()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_size(path, sum(part.file_size for part in archive.infolist()))
        if "xl/styles.xml" in archive.namelist() and _EMPTY_FILL.search(archive.read("xl/styles.xml")):
            data = _with_whole_fills(archive)
    grids = []
    for sheet in _open(data, results=True).worksheets:
        if sheet.sheet_state == "visible":
            top = [[_text(cell) for cell in row] for row in islice(_rows(sheet), TOP_ROWS)]
            grids.append(Grid(top, partial(_body, path, data, sheet, top), sheet.title))
    return grids


def _with_whole_fills(archive: zipfile.ZipFile) -> bytes:
    """The workbook with a pattern in each empty <fill/>, which some programs write and openpyxl cannot read."""
    mended = io.BytesIO()
    with zipfile.ZipFile(mended, "w") as copy:
        for name in archive.namelist():
            part = archive.read(name)
            if name == "xl/styles.xml":
                part = _EMPTY_FILL.sub(rb"<\1fill><\1patternFill/></\1fill>", part)
            copy.writestr(name, part)
    return mended.getvalue()


def _open(data: bytes, results: bool) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        # The quick, read-only way loses the exponents in cells that hold their own text.
        quick = not any(b"vertAlign" in archive.read(name) for name in archive.namelist() if "worksheets/" in name)
    with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which we do not read
        return load_workbook(io.BytesIO(data), read_only=quick, data_only=results, rich_text=True)


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    if sheet.parent.read_only:
        sheet.reset_dimensions()  # some exporters state a size that would hide rows
    return sheet.iter_rows()


def _body(path: Path, data: bytes, sheet: Any, top: list[list[str]], header: int, wanted: Wanted) -> pd.DataFrame:
    # A second pass, for the results of formulas, goes only as far as there are formulas.
    results, reached = enumerate(_rows(sheet), start=1), 0
    rows = {}
    written = _rows(_open(data, results=False)[sheet.title])
    for number, row in islice(enumerate(written, start=1), header + 1, None):
        cells = {i: row[i] for i in wanted if i < len(row) and row[i].value is not None}
        for i, cell in cells.items():
            formula = cell.data_type == "f"
            if formula:
                while reached < number:
                    reached, computed = next(results)
                cell = computed[i]
            if fault := _fault(cell, formula, wanted[i]):
                raise InputError(f"{path}, row {number}, column {top[header][i]!r}: {fault}")
            cells[i] = _text(cell)
        if cells:
            rows[number] = [cells.get(i, "") for i in wanted]
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=list(wanted), dtype="str")


def _fault(cell: Any, formula: bool, expected: Expected) -> str | None:
    if expected == "anything":
        return None
    if cell.data_type == "e" and cell.value != "#N/A":
        return f"the cell holds the Excel error {cell.value}. {_RETYPE}"
    if formula and cell.value is None and cell.data_type == "n":
        return "the formula has no stored result. Open and save the file in Excel, or format the cell as Text."
    if isinstance(cell.value, datetime.date | datetime.time | datetime.timedelta) and expected != "date":
        return f"Excel turned this cell into a date or time ({cell.value}). {_RETYPE}"
    if cell.data_type == "n" and "?/" in (cell.number_format or ""):
        return f"Excel turned this fraction into the number {cell.value}. {_RETYPE}"
    return None


def _text(cell: Any) -> str:
    """What the cell shows, without the rounding."""
    value = cell.value
    if isinstance(value, CellRichText):
        runs = groupby(value, key=lambda run: None if isinstance(run, str) else run.font.vertAlign)
        value = "".join(with_script("".join(map(str, texts)), _SCRIPTS.get(height, "")) for height, texts in runs)
    if isinstance(value, str):
        return unescape(value)
    if value is not None and cell.data_type == "n":
        if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        if re.fullmatch("0+", cell.number_format):
            return as_text(value).zfill(len(cell.number_format))
    return as_text(value)
