"""Numbers and tables as a reader sees them."""

import pandas as pd

from howhard.paths import BUNDLED

NO_VALUE = "no value"


def rounded(table: pd.DataFrame, decimals: int) -> pd.DataFrame:
    """Rounded, and without the -0.0 whose sign depends on the last digit."""
    return table.apply(lambda column: column.round(decimals) + 0.0 if column.dtype.kind == "f" else column)


def with_interval(value: float, low: float, high: float, decimals: int = 2, signed: bool = False) -> str:
    """An estimate and its interval, as in `0.73 [0.69, 0.77]`. A difference is shown `signed`."""
    if pd.isna(value):
        return NO_VALUE
    estimate = f"{value:+z.{decimals}f}" if signed else f"{value:z.{decimals}f}"
    return estimate if pd.isna(low) else f"{estimate} [{low:z.{decimals}f}, {high:z.{decimals}f}]"


def row_with_interval(row: pd.Series, value: str = "rho", decimals: int = 2) -> str:
    """The row's `value` with its `low` and `high`."""
    return with_interval(row[value], row.low, row.high, decimals, signed=value == "difference")


def wide(
    table: pd.DataFrame, rows: str | list[str], columns: str, value: str = "rho", decimals: int = 2
) -> pd.DataFrame:
    """A long table with intervals, spread out for reading."""
    text = table.assign(text=table.apply(row_with_interval, axis=1, value=value, decimals=decimals))
    return text.pivot_table("text", rows, columns, aggfunc="first", sort=False).rename_axis(columns=None)


def committed(name: str) -> pd.DataFrame:
    """One of our own result tables in figures/, such as `children/estimates`."""
    return pd.read_csv(BUNDLED / "figures" / f"{name}.csv", dtype={"item_id": str})


def cell_text(value: object) -> str:
    """A table's cell: blank if it is missing, and a fraction to two decimals."""
    if pd.isna(value) is True:
        return ""
    return f"{value:z.2f}" if isinstance(value, float) else str(value)


def published(name: str) -> pd.DataFrame:
    """One of the papers' tables in data/published, such as paper 1's `table_3`."""
    differences = name in ("table_4", "table_5", "table_6")  # their stars make them text
    return pd.read_csv(BUNDLED / "data" / "published" / f"{name}.csv", dtype=str if differences else None)
