"""Tables whose cells have types, as grids of text: Parquet, JSON Lines and a DataFrame."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from howhard.errors import InputError
from howhard.files.grids import TEXT, Grid, Wanted, as_text, lines_of
from howhard.files.text import read_text

MAX_ROWS = 100_000_000  # for Parquet, whose size says little about its rows


def json_lines_grids(path: Path) -> list[Grid]:
    records = _json_records(path)
    blocks = []
    while block := dict(islice(records, 20_000)):
        blocks.append(pd.DataFrame(list(block.values()), index=list(block), dtype="str"))
    return [frame_grid(pd.concat(blocks))] if blocks else []


def parquet_grids(path: Path) -> list[Grid]:
    rows, names = pq.read_metadata(path).num_rows, pq.read_schema(path).names
    if rows > MAX_ROWS:
        raise InputError(f"{path} has more than {MAX_ROWS:,} rows. Split it by domain.")

    def body(_: int, wanted: Wanted) -> pd.DataFrame:
        with pq.ParquetFile(path) as file:
            columns = {i: _column_text(file.read([names[i]]).column(0)) for i in wanted}
        return pd.DataFrame(columns).set_axis(pd.RangeIndex(1, rows + 1))

    return [Grid([names], body)]


def frame_grid(frame: pd.DataFrame) -> Grid:
    def body(_: int, wanted: Wanted) -> pd.DataFrame:
        return pd.DataFrame({i: _series_text(frame.iloc[:, i]) for i in wanted})

    return Grid([[str(name) for name in frame.columns]], body)


def _json_records(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    # Numbers keep the digits they were written with.
    decode = json.JSONDecoder(parse_int=str, parse_float=str).decode
    for number, line in enumerate(lines_of(read_text(path).encode()), start=1):
        if not line.strip():
            continue
        try:
            record = decode(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}, row {number}: JSON Lines needs one whole JSON object on each line.")
        yield (number, {key: value if isinstance(value, str) else as_text(value) for key, value in record.items()})


def _column_text(column: pa.ChunkedArray) -> pd.Series:
    if pa.types.is_floating(column.type) or pa.types.is_nested(column.type):
        return _series_text(column.to_pandas())  # Arrow would write a long id as 1.2e+10
    return pd.Series(column.cast(TEXT), dtype="str").fillna("")


def _series_text(values: pd.Series) -> pd.Series:
    if values.dtype == "str":
        return values.fillna("")
    return values.astype(object).map(as_text).astype("str")
