"""The one reader of users' tables: CSV, TSV, Excel, Parquet and JSON Lines, as text cells."""

import csv
import re
import sys
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median_high
from typing import TypeAlias

import pandas as pd
import pyarrow as pa

from howhard.errors import InputError
from howhard.files import formats
from howhard.files.delimited import delimited_grids
from howhard.files.formulas import unguard
from howhard.files.grids import Expected, Grid
from howhard.files.text import check_size

UNNAMED = "unnamed column "  # and its number, from 1
Source: TypeAlias = str | Path | pd.DataFrame
EXCEL, PARQUET, JSON_LINES = (".xlsx", ".xlsm"), (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers", ".zip", ".sav", ".rds", ".rda")
_BAD_CONTENT = (EOFError, LookupError, TypeError, ValueError, SyntaxError, csv.Error, zlib.error, zipfile.BadZipFile)
_TOTAL = r"(?:(?:grand|sub|overall)[ -]?)?(?:totals?|totaal|totale|gesamt|summe|итого|合计|合計):?"
_MEAN = r"(?:overall )?(?:sum|mean|average|median|gemiddelde|mittelwert|moyenne):?"


def source_name(path: Source) -> str:
    """What messages call a table."""
    return "The table" if isinstance(path, pd.DataFrame) else str(path)


@dataclass
class TableFile:
    """A file whose headers can be looked at before `read_table` takes its columns, without reading it twice."""

    path: Source

    @cached_property
    def grids(self) -> list[Grid]:
        with _plain_errors(source := source_name(self.path)):
            grids = [grid for grid in _grids(self.path) if any(map(_filled, grid.top))]
        if not grids:
            raise InputError(f"{source} is empty.")
        return grids

    def has_headers(self, headers: Iterable[str]) -> bool:
        """Whether one of the top rows holds all these headers."""
        keys = set(map(_key, headers))
        return any(keys.issubset(map(_key, row)) for grid in self.grids for row in grid.top)


def read_table(
    path: Source | TableFile,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    others: bool = False,
    remarks: bool = False,
) -> pd.DataFrame:
    """The `required` columns, and those `optional` ones that exist, as untouched text ("" if blank).

    The index is the row number that a spreadsheet would show; see `cell_error`. Headers match whatever
    their case, spaces, hyphens and underscores, and `columns` maps our name to the file's header. Rows
    above the header, empty rows, totals and repeats of the header are skipped. With `others`, the remaining
    columns follow under their own headers. With `remarks` they do too, but nothing in them is an error.
    """
    file = path if isinstance(path, TableFile) else TableFile(path)
    source, columns = source_name(file.path), dict(columns or {})
    if unknown := [name for name in columns if name not in (*required, *optional)]:
        raise InputError(f"Cannot map {unknown[0]!r}: the columns of {source} are {', '.join([*required, *optional])}.")
    taken = {_key(header) for header in columns.values()}
    headers = {name: name for name in (*required, *optional) if name in required or _key(name) not in taken} | columns
    needed = [header for name, header in headers.items() if name in required or name in columns]
    ours = {_key(header): name for name, header in headers.items()}

    def expects(header: str) -> Expected:
        name = ours.get(_key(header))
        return "date" if name == "timestamp" else "anything" if remarks and not name else "text"

    grid, row = _find_header(file.grids, needed, source)
    header = grid.top[row]
    positions = _positions(header, headers, others, source)
    if remarks:
        positions |= _remark_positions(header, positions)
    with _plain_errors(source):
        table = grid.body(row, {i: expects(header[i]) for i in sorted(positions.values())})
    del grid, file.grids  # they hold the whole file
    table = pd.DataFrame({name: table[position] for name, position in positions.items()})
    found = {name: header[position].strip() for name, position in positions.items()}
    table = _without(_without(table, dict.fromkeys(found, "")), found)
    table = _without_totals(table, required, source)
    if table.empty:
        raise InputError(f"{source} has a header but no rows.")
    if not isinstance(file.path, pd.DataFrame) and format_of(Path(file.path)) not in (*EXCEL, *PARQUET, *JSON_LINES):
        table = pd.DataFrame({unguard(pd.Series([name])).item(): unguard(table[name]) for name in table})
    table.attrs = {"source": source, "headers": {name: found[name] for name in columns}}
    return table


def cell_error(table: pd.DataFrame | pd.Series, row: int, column: str, cause: str) -> InputError:
    """An error that names the file, row and column of a cell from `read_table`."""
    header = table.attrs["headers"].get(column, column)
    return InputError(f"{table.attrs['source']}, row {row}, column {header!r}: {cause}")


@contextmanager
def _plain_errors(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, pa.ArrowException, *_BAD_CONTENT) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{source} cannot be read: {cause}") from error


def format_of(path: Path) -> str:
    """The ending that says what a file holds: `.csv` for LOG.CSV.gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _grids(path: Source) -> list[Grid]:
    if isinstance(path, pd.DataFrame):
        return [formats.frame_grid(path.set_axis(pd.RangeIndex(1, len(path) + 1)))]
    path = Path(path).expanduser()
    check_size(path, path.stat().st_size)
    if (ending := format_of(path)) in _NOT_READ:
        raise InputError(f"{path}: {ending} files are not read. Save the table as .xlsx or .csv.")
    if ending in EXCEL:
        from howhard.files.workbook import workbook_grids  # openpyxl is slow to import

        return workbook_grids(path)
    if ending in PARQUET:
        return formats.parquet_grids(path)
    return formats.json_lines_grids(path) if ending in JSON_LINES else delimited_grids(path)


def composed(name: str) -> str:
    """The name with each accented letter as one character. Some programs save the letter and its accent apart."""
    return unicodedata.normalize("NFC", name)


def _key(header: str) -> str:
    return re.sub(r"""[\s_.\-"\ufeff\u200b]""", "", composed(header)).casefold()


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _find_header(grids: list[Grid], needed: list[str], source: str) -> tuple[Grid, int]:
    """The grid and its first row that holds every needed header."""
    # The true delimiter gives the most cells. Titles are narrower than the table under them.
    widths = [median_high(filter(None, map(_filled, grid.top))) for grid in grids]
    ranked = sorted(zip(grids, widths, strict=True), key=lambda pair: -pair[1])
    keys = set(map(_key, needed))
    matches, nearest = [], []
    for grid, width in ranked:
        for number, row in enumerate(grid.top):
            shared = len(keys.intersection(map(_key, row)))
            wide = _filled(row) >= max(width - 1, min(width, 2))  # a matrix may leave its corner blank
            nearest.append(((shared, wide), row))
            if shared == len(keys) and (keys or wide):
                matches.append((grid, number, width))
                break
    if not matches:
        row = max(nearest, key=lambda pair: pair[0])[1]
        absent = [header for header in needed if _key(header) not in map(_key, row)]
        shown = ", ".join(repr(cell[:40]) for cell in row[:15])
        raise InputError(
            f"{source} has no column {', '.join(map(repr, absent))}. Its header seems to be: {shown}. "
            "Rename the columns, or map our names to yours (--column OURS=YOURS, or in the study file)."
        )
    if len(sheets := [grid.sheet for grid, *_ in matches if grid.sheet]) > 1:
        raise InputError(f"{source}: the table could be on any of the sheets {sheets}. Hide or remove the others.")
    # Decimal commas can cut the rows into as many cells as the true delimiter does, but they leave the header whole.
    widest = [(grid, number) for grid, number, width in matches if width >= max(matches[0][2] - 1, 2)]
    return min(widest, key=lambda match: match[1], default=matches[0][:2])


def _positions(row: list[str], headers: dict[str, str], others: bool, source: str) -> dict[str, int]:
    """Where each column stands in the header row."""
    pairs = [(name, i) for name, header in headers.items() for i, cell in enumerate(row) if _key(cell) == _key(header)]
    if others:
        named = {i for _, i in pairs}
        pairs += [(composed(cell.strip()) or f"{UNNAMED}{i + 1}", i) for i, cell in enumerate(row) if i not in named]
    positions: dict[str, int] = {}
    for name, i in pairs:
        if positions.setdefault(name, i) != i:
            raise InputError(f"{source}: columns {positions[name] + 1} and {i + 1} are both {row[i]!r}. Rename one.")
    return positions


def _remark_positions(row: list[str], taken: dict[str, int]) -> dict[str, int]:
    """The other columns that have a header. One whose header is in use also gets its number."""
    positions: dict[str, int] = {}
    for i, header in enumerate(map(str.strip, row)):
        if header and i not in taken.values():
            positions[f"{header} ({i + 1})" if header in taken | positions else header] = i
    return positions


def _without_totals(table: pd.DataFrame, required: Sequence[str], source: str) -> pd.DataFrame:
    """The table without rows that sum up others: "Total" in the first required column, and no text in the rest.

    `Mean` or `Sum` can be a pupil's or an item's name, so these count only once, and in the last rows. In lower
    case, all of them may be words that a vocabulary test asks.
    """
    if not required:
        return table
    names = table[required[0]]
    named = names.index[names.str.fullmatch(rf"\s*{_TOTAL}\s*", case=False)].tolist()
    for row, name in names.tail(3).items():
        if re.fullmatch(_MEAN, name.strip(), re.IGNORECASE) and (names == name).sum() == 1:
            named.append(row)
    filler = rf"(?i)[-+]?[\d.,]*%?|{_TOTAL}|{_MEAN}"
    named = [row for row in named if not names[row].islower()]
    rows = [row for row in named if all(re.fullmatch(filler, table.loc[row, name].strip()) for name in required)]
    if rows:
        print(f"{source}: row {', '.join(map(str, rows[:10]))} sums up other rows, and is left out.", file=sys.stderr)
    return table.drop(rows) if rows else table


def _without(table: pd.DataFrame, values: dict[str, str]) -> pd.DataFrame:
    """The table without the rows in which every column has the given value."""
    rows = None
    for name, value in values.items():
        cells = table[name] if rows is None else table[name].loc[rows]
        rows = cells.index[cells.str.strip() == value]
        if rows.empty:
            return table
    return table.drop(rows)
