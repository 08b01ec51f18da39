"""CSV and its relatives as grids of text, one for each delimiter that the file might use."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from howhard.errors import InputError
from howhard.files.grids import TEXT, TOP_ROWS, Grid, Wanted, lines_of
from howhard.files.text import read_text

MAX_CELL_CHARACTERS = 10_000_000
_SPACED_HEADER = re.compile(r'"[^"\n]*"( "[^"\n]*")+\n')  # as R's write.table has it


def _has_row_names(text: str, top: list[list[str]]) -> bool:
    """R's write.table starts each row with a name in quotation marks, and gives that column no header."""
    if not re.match(r'"[^\n]*"\n"', text) or len(top) < 2:
        return False
    header, *rows = filter(None, top)
    names = {row[0] for row in rows}
    one_more = all(len(row) == len(header) + 1 for row in rows) and any(row[-1] for row in rows)
    return one_more and len(names) == len(rows)


def delimited_grids(path: Path) -> list[Grid]:
    text = read_text(path)
    if "\r" in text and text.count("\n") == text.count("\r\n"):
        text = text.replace("\r\n", "\n")  # a file converted to CRLF has them inside its cells too
    if text.startswith("```"):  # as copied from a chat. The first fence passes as a title
        text = text.rstrip().removesuffix("```")
    data = text.encode()  # a quarter of the memory that StringIO would take
    csv.field_size_limit(MAX_CELL_CHARACTERS)
    grids = []
    spaces = " " if _SPACED_HEADER.match(text) else ""
    for delimiter in ",;\t|" + spaces:
        top = list(islice(csv.reader(lines_of(data), delimiter=delimiter), TOP_ROWS))
        if _has_row_names(text, top):
            top[0].insert(0, "")
        grids.append(Grid(top, partial(_body, path, data, delimiter, top)))
    return grids


def _body(path: Path, data: bytes, delimiter: str, top: list[list[str]], header: int, wanted: Wanted) -> pd.DataFrame:
    width, first_row = len(top[header]), header + 2
    # The header shows whether a space follows each delimiter; if not, a leading space is part of its cell.
    spaced = width > 1 and all(name.startswith(" ") for name in top[header][1:])
    lines = lines_of(data)
    reader = csv.reader(lines, delimiter=delimiter)
    list(islice(reader, header + 1))
    start = sum(len(line.encode()) for line in islice(lines_of(data), reader.line_num))
    cells = None if spaced else _regular_cells(data, start, delimiter, width, wanted)
    if cells is None:
        # Strict, because a quote that is never closed would otherwise swallow the rows after it.
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=spaced, strict=True)
        batches, blocks = _batches(path, rows, first_row, width), []
        while block := list(islice(batches, 200)):
            flat = pa.concat_arrays(block).flatten()
            blocks.append({i: flat[i::width] for i in wanted})
        cells = [pa.chunked_array([columns[i] for columns in blocks], TEXT) for i in wanted]
    table = pd.DataFrame({i: pd.Series(column, dtype="str") for i, column in zip(wanted, cells, strict=True)})
    return table.set_axis(table.index + first_row)


def _regular_cells(data: bytes, start: int, delimiter: str, width: int, wanted: Wanted) -> list[pa.ChunkedArray] | None:
    """The columns by Arrow, which is faster than `csv`, if all rows are whole and well quoted."""
    body = pa.py_buffer(data)[start:]
    if data.find(b'"', start) >= 0:  # Arrow would pass over a stray quotation mark in silence
        text = pa.Array.from_buffers(pa.large_binary(), 1, [None, pa.array([0, body.size]).buffers()[1], body])
        cell = rf'(?:"(?:[^"]|"")*"|[^"{delimiter}\r\n][^{delimiter}\r\n]*|)'
        if not pc.match_substring_regex(text, rf"^(?:{cell}[{delimiter}\r\n])*{cell}$")[0].as_py():
            return None
    names = [str(i) for i in range(width)]
    with suppress(pa.ArrowInvalid):
        return pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, block_size=2**22),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, TEXT), include_columns=[names[i] for i in wanted]
            ),
        ).columns
    return None


def _batches(path: Path, rows: Iterator[list[str]], number: int, width: int) -> Iterator[pa.Array]:
    """Rows of `width` cells, from row `number` on. Small batches keep the garbage collector asleep."""
    while True:
        batch: list[list[str]] = []
        try:
            batch.extend(islice(rows, 500))
        except csv.Error as error:
            raise InputError(
                f"{path}, row {number + len(batch)}: {error}. A cell that starts with a quotation mark must "
                'end with one, and have those inside it doubled ("").'
            ) from error
        if not batch:
            return
        if set(map(len, batch)) != {width}:
            for offset, row in enumerate(batch):
                if "".join(row[width:]).strip():
                    raise InputError(
                        f"{path}, row {number + offset}: {len(row)} cells under a header of {width}. "
                        "Put quotation marks around a cell that holds the delimiter. In R, write with "
                        "row.names = FALSE."
                    )
                row[width:] = []
                row += [""] * (width - len(row))
        yield pa.array(batch, pa.list_(TEXT, width))
        number += len(batch)
