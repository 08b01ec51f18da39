"""The options of multiple-choice items: how many each has, and how often each was chosen."""

import pandas as pd

from howhard.files.columns import ID, OPTIONS


def option_shares(log: pd.DataFrame) -> pd.DataFrame:
    """domain, item_id, option, is_key, share: for each option that someone chose. The log has a `choice`."""
    table = log.groupby([*ID, "choice"], as_index=False).agg(is_key=("correct", "max"), share=("correct", "size"))
    table = table.assign(is_key=table.is_key.astype(bool), share=table.share / table.groupby(ID).share.transform("sum"))
    return table.rename(columns={"choice": "option"}).astype(dict.fromkeys([*ID, "option"], str))


def has_better_option(log: pd.DataFrame) -> pd.Series:
    """By item id, whether a wrong option drew pupils who did clearly better on the rest than the key's."""
    right = log.correct.astype(float)
    by_user = right.groupby(log.user_id)
    rest = (by_user.transform("sum") - right) / (by_user.transform("size") - 1)
    key = rest[right == 1].groupby(log.item_id).agg(["size", "mean"])
    wrong = rest[right == 0].groupby([log.item_id, log.choice]).agg(["size", "mean"])
    key = key.reindex(wrong.index.get_level_values("item_id")).set_axis(wrong.index)
    z = (wrong["mean"] - key["mean"]) / (rest.std() * (1 / wrong["size"] + 1 / key["size"]) ** 0.5)
    return (z > 2.33).groupby("item_id").any()


def count_options(log: pd.DataFrame, items: pd.DataFrame | None = None) -> pd.Series | None:
    """The number of options, by domain and item id, wherever the items or the choices show it.

    An item shows it in its option columns, or in lines of its text that start like `(A)`.
    """
    counts = []
    if items is not None:
        listed = items.filter(OPTIONS).notna().sum(axis=1)
        in_text = items.text.str.count(r"(?m)^\(?[A-Z]\) ")
        counts.append(listed.where(listed > 0, in_text).set_axis(pd.MultiIndex.from_frame(items[ID].astype(str))))
    if "choice" in log:
        chosen = option_shares(log).groupby(ID).is_key
        counts.append(chosen.size() + ~chosen.any())  # a key that nobody chose is an option too
    if not counts:
        return None
    known = pd.concat(counts)
    return known[known > 1].groupby(level=ID).first()
