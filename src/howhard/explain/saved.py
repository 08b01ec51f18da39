"""A saved hypotheses.csv, applied to new items."""

from pathlib import Path

import pandas as pd

from howhard.errors import InputError
from howhard.files.reader import read_table
from howhard.files.values import numbers, refuse
from howhard.study.runs import CONTROL


def read_hypotheses(path: Path) -> pd.DataFrame:
    """hypothesis and weight: what it adds to an item's difficulty, on the scale of its own study."""
    table = read_table(path, ["hypothesis", "weight"], ["respondents"])
    if "respondents" in table and table.pop("respondents").str.startswith(CONTROL).any():
        raise InputError(f"{path} is from a {CONTROL}, so its hypotheses explain nothing.")
    refuse(table.hypothesis, table.hypothesis.str.strip() == "", "is blank.")
    refuse(table.hypothesis, table.hypothesis.duplicated(), "is listed twice.")
    weights = numbers(table.weight)
    refuse(table.weight, weights.isna(), "is blank.")
    return table.assign(weight=weights).reset_index(drop=True)


def contributions(saved: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """item_id, hypothesis, adds: a row for each hypothesis that applies, the largest in size first.

    `adds` is NaN where the judge gave no usable verdict. An item to which none applies has no row.
    """
    weights = saved.set_index("hypothesis").weight.sort_values(key=abs, ascending=False, kind="stable")
    cells = matches[weights.index].rename_axis(index="item_id", columns="hypothesis").stack()
    return cells[cells != 0].mul(weights, level="hypothesis").rename("adds").reset_index()
