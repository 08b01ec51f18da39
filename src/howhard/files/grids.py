"""A file of any format as a grid of text, in which to find a header."""

import io
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

TOP_ROWS = 50  # the header is among these
TEXT = pa.large_string()
Expected = Literal["text", "date", "anything"]  # in a column of a workbook
Wanted = dict[int, Expected]  # columns by position


@dataclass(frozen=True)
class Grid:
    """One way to see a file: with one delimiter, or as one of its sheets."""

    top: list[list[str]]
    # (the header's index in `top`, the columns wanted) -> their cells, indexed by row number
    body: Callable[[int, Wanted], pd.DataFrame]
    sheet: str | None = None


def as_text(value: Any) -> str:
    """A typed cell as a person would write it: 7.0 is `7`, and a missing value is blank."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    if pd.isna(value) is True:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def lines_of(data: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
