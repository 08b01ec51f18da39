"""What the judges expect of each option of a multiple-choice item."""

import pandas as pd

from howhard.files.columns import ID
from howhard.judges.items import items_by_id

COLUMNS = [*ID, "option", "is_key", "share"]
HARDLY_ANYONE = 0.03
BEATS_KEY, DRAWS_NOBODY = "may beat the key", "may draw almost nobody"  # the flags of an option


def option_shares(items: pd.DataFrame, lines: pd.DataFrame, weights: pd.Series) -> pd.DataFrame:
    """A row for each option of each item for which a judge gave shares: their mean, by the judges' `weights`."""
    keys = {name: item.key for name, item in items_by_id(items).items()}
    rows = [
        (line.domain, line.item_id, option, option == keys[line.domain, line.item_id], share, weights[line.judge])
        for line in lines.itertuples()
        for option, share in line.shares.items()
        if weights[line.judge] > 0
    ]
    given = pd.DataFrame(rows, columns=[*COLUMNS, "weight"]).astype({"is_key": bool, "share": float, "weight": float})
    totals = given.assign(share=given.share * given.weight).groupby(COLUMNS[:-1]).sum()
    return (totals.share / totals.weight).rename("share").reset_index()


def option_flags(options: pd.DataFrame) -> dict[tuple[str, str], list[str]]:
    """By domain and id: wrong options that are expected to beat the key, or to draw almost nobody."""
    flags: dict[tuple[str, str], list[str]] = {}
    key_share = options.share.where(options.is_key).groupby([options.domain, options.item_id]).transform("max")
    for row, key in zip(options.itertuples(), key_share, strict=True):
        if row.share > key + 1e-9:
            flags.setdefault((row.domain, row.item_id), []).append(f"option {row.option} {BEATS_KEY}")
        elif row.share < HARDLY_ANYONE - 1e-9 and not row.is_key:
            flags.setdefault((row.domain, row.item_id), []).append(f"option {row.option} {DRAWS_NOBODY}")
    return flags
