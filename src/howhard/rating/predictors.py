"""Predictors: a number for each item, from a judge, a column of the user's, the hypotheses or the text."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import ID, KNOWN
from howhard.files.settings import unknown
from howhard.files.values import numbers
from howhard.judges.items import whole_items
from howhard.rating.judging import Judged
from howhard.stats.anchors import within_groups
from howhard.stats.text_ridge import text_scores

TEXT, HYPOTHESES = "the items' text", "the hypotheses"
LEAST_TEXT_ANCHORS = 200  # with fewer, the text is noise


@dataclass(frozen=True)
class Predictors:
    """Each table has the items' index, and a column for each predictor."""

    judges: pd.DataFrame  # on a scale that is the same in every domain, if the format has one
    scores: pd.DataFrame  # the judges again, with SD 1 in each domain
    errors: pd.DataFrame  # of those scores
    others: pd.DataFrame


def user_columns(items: pd.DataFrame, names: Sequence[str], source: str) -> pd.DataFrame:
    """The named columns of the items, as numbers."""
    columns = {}
    for name in names:
        if name not in items:
            raise InputError(f"{source}: --predictor: {unknown('column', name, items.columns)}")
        if name in KNOWN:
            raise InputError(f"{source}: {name} holds the anchors' values, so it cannot also predict them.")
        cells = items[name].astype("str").fillna("").set_axis(items.item_id.map("of item {!r}".format))
        cells.attrs = {"source": source, "headers": {}}
        columns[name] = numbers(cells.str.removesuffix("%")).to_numpy()
    return pd.DataFrame(columns, items.index)


def predictors_of(items: pd.DataFrame, judged: Judged | None, columns: pd.DataFrame) -> Predictors:
    """The judges' scores beside the user's `columns`, and what the hypotheses add up to."""
    if judged is None:
        return Predictors(columns[[]], columns[[]], columns[[]], columns)
    keys = pd.MultiIndex.from_frame(items[ID])

    def wide(value: str) -> pd.DataFrame:
        table = judged.scores.pivot(index=ID, columns="judge", values=value)
        return table.reindex(index=keys, columns=judged.scores.judge.unique()).set_axis(items.index).astype(float)

    if judged.reasons is not None:
        total = judged.reasons.groupby(ID).adds.sum(skipna=False).reindex(keys, fill_value=0)
        columns = columns.assign(**{HYPOTHESES: total.to_numpy()})
    others = columns.rename(columns={name: f"column {name}" for name in judged.scores.judge.unique()})
    return Predictors(wide("logit" if "logit" in judged.scores else "score"), wide("score"), wide("se"), others)


def standardised_within(table: pd.DataFrame, domain: pd.Series) -> pd.DataFrame:
    """Each column with mean 0 in every domain, and SD 1 over all of them."""
    centred = table - table.groupby(domain).transform("mean")
    return centred / centred.std(ddof=0).where(lambda sd: sd > 1e-9, 1)


def text_predictor(items: pd.DataFrame, known: pd.Series, beside: pd.DataFrame) -> pd.DataFrame:
    """What the items' text adds to the predictors `beside` it: one column, or none with too few anchors."""
    if (anchors := known.notna()).sum() < LEAST_TEXT_ANCHORS:
        return beside[[]]
    whole, target = whole_items(items), np.full(len(items), np.nan)
    target[anchors] = within_groups(known[anchors], items.domain[anchors])
    complete = beside.loc[:, beside[anchors].notna().mean() > 0.9].fillna(0)
    parts = [[item.text for item in whole], [item.answer for item in whole]]
    return pd.DataFrame({TEXT: text_scores(parts, target, complete.to_numpy())}, items.index)
