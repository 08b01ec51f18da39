"""Saved hypotheses about what makes an item hard, applied to the rated items."""

import pandas as pd

from howhard.explain.matching import match_hypotheses, match_requests
from howhard.explain.saved import contributions
from howhard.files.columns import ID
from howhard.judges.config import Judge
from howhard.judges.request import Request


def _by_row(items: pd.DataFrame) -> pd.DataFrame:
    """Two domains may use one id."""
    return items.assign(item_id=items.index)


def reason_requests(saved: pd.DataFrame, items: pd.DataFrame) -> list[Request]:
    return match_requests(saved.hypothesis.tolist(), _by_row(items))


def reasons_for(judge: Judge, saved: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """A row for each hypothesis that applies to an item. `adds` is NaN where the judge gave no verdict."""
    found = contributions(saved, match_hypotheses(judge, saved.hypothesis.tolist(), _by_row(items)))
    named = items.loc[found.item_id, ID].reset_index(drop=True)
    return named.join(found[["hypothesis", "adds"]])
