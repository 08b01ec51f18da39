"""Anchors: the items whose difficulty is known, from the item file or from another table."""

import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import ID, KNOWN
from howhard.files.inputs import read_difficulties
from howhard.files.reader import Source, source_name
from howhard.stats.inputs import listing
from howhard.study.scales import on_stated_scale


def rows_of(items: pd.DataFrame, other: pd.DataFrame, source: str) -> pd.Series:
    """For each row of another table, the index of its item in `items`, or NaN.

    The ids decide. The domains matter only where one id stands for more than one item.
    """
    other = other.reindex(columns=ID).astype(object)
    by_domain = other.domain.nunique() > 1 and other.drop_duplicates().item_id.duplicated().any()
    keys = ID if by_domain or items.item_id.duplicated().any() else ["item_id"]
    rows = other[keys].merge(items[keys].astype(object).assign(row=items.index), how="left").row.set_axis(other.index)
    if rows.isna().all():
        raise InputError(
            f"{source} shares no item with the bank. Its ids are {listing(other.item_id.unique(), 3)}, and the bank's "
            f"are {listing(items.item_id, 3)}. The {' and the '.join(keys)} must be the same in both."
        )
    return rows


def without_flagged(known: pd.DataFrame) -> pd.DataFrame:
    """The known values, without those of items that their calibration flagged."""
    return known[known.flag.fillna("") == ""] if "flag" in known else known


def with_anchors(
    items: pd.DataFrame, source: Source, anchors: Source | None, scale: str | None, use_flagged: bool
) -> tuple[pd.DataFrame, list[str]]:
    """The items with their known difficulty, se and p_correct, and sentences on anchors that were not used.

    A value in `anchors` replaces that of the item file.
    """
    items, notes = on_stated_scale(items, scale, source_name(source)), list[str]()
    items = items.assign(**items.reindex(columns=KNOWN).astype(float))
    if anchors is None:
        return items, notes
    known = on_stated_scale(read_difficulties(anchors), scale, source_name(anchors))
    known["row"] = rows_of(items, known, source_name(anchors))
    if len(absent := known.item_id[known.row.isna()]):
        notes.append(f"Not used as anchors, since the bank lacks them: {listing(absent)}.")
    known = known.dropna(subset="row")
    sound = known if use_flagged else without_flagged(known)
    if len(flagged := known.item_id.drop(sound.index)):
        notes.append(f"Not used as anchors, since they are flagged (--use-flagged takes them): {listing(flagged, 20)}.")
    items.loc[known.row.astype(int), KNOWN] = float("nan")
    items.loc[sound.row.astype(int), KNOWN] = sound.reindex(columns=KNOWN).to_numpy(dtype=float)
    return items, notes
