"""A pilot: the first real answers to rated items, from a class of any ability, update the ratings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files.inputs import read_answers
from howhard.files.reader import Source
from howhard.judges.items import whole_items
from howhard.rating.anchors import rows_of
from howhard.rating.predictors import Predictors
from howhard.rating.scale import Scaled, known_values, on_scale
from howhard.stats.anchors import ALPHA, LEAST_ANCHORS, correlation_test
from howhard.stats.inputs import listing
from howhard.stats.rasch import fit_rasch

EXACT = 0.01  # the se, in logits, of an anchor that comes without one


def read_pilot(items: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A pilot's answers. If they are the chosen letters, the bank's own key marks them."""
    try:
        return read_answers(source)
    except InputError as error:
        key = items[["item_id"]].assign(answer=[item.key for item in whole_items(items)]).query("answer != ''")
        if key.empty:
            raise
        try:
            return read_answers(source, key=key.drop_duplicates())
        except InputError as as_letters:
            raise InputError(f"{error} Read as chosen letters, with the bank's key: {as_letters}") from None


def pilot_log(items: pd.DataFrame, responses: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    """The answers to the bank's items, with each item's index as its id, and a sentence on any others."""
    rows, notes = rows_of(items, responses, source), list(responses.attrs.get("left_out", []))
    if len(absent := responses.item_id[rows.isna()].unique()):
        notes.append(f"The pilot's answers to items that the bank lacks were not used: {listing(absent)}.")
    known = rows.notna() & responses.correct.notna()
    rows = rows[known].astype(int)
    return responses[known].assign(item_id=rows, domain=items.domain[rows].to_numpy()), notes


def _fit(log: pd.DataFrame, prior: pd.DataFrame | None = None) -> pd.DataFrame:
    """Rasch difficulty and se, by the items' index."""
    try:
        fitted = fit_rasch(log, None if prior is None else prior.reset_index(names="item_id")).items
    except InputError as error:
        raise InputError(f"The pilot, in domain {log.domain.iloc[0]!r}: {error}") from None
    return fitted.set_index(fitted.item_id.astype(int))[["difficulty", "se"]]


def _per_logit(rated: pd.DataFrame, log: pd.DataFrame) -> float:
    """How many units of the ratings' scale make one logit, going by the pilot. NaN if it cannot tell."""
    both = rated.join(_fit(log).add_prefix("pilot_"), how="inner")
    if (
        len(both) < LEAST_ANCHORS
        or not correlation_test(both.difficulty, both.pilot_difficulty, [0] * len(both))[1] < ALPHA
    ):
        return np.nan
    return float(both.difficulty.var() / both.difficulty.cov(both.pilot_difficulty))


def _updated(rated: pd.DataFrame, known: pd.DataFrame, log: pd.DataFrame, in_logits: bool) -> pd.DataFrame | None:
    """One domain's estimates after the pilot. Anchors start from their known values, and others from their ratings."""
    start = rated.assign(difficulty=known.value.fillna(rated.difficulty))
    if np.isnan(unit := 1.0 if in_logits else _per_logit(start, log)):
        return None
    start["se"] = known.se.fillna(0).clip(lower=EXACT * unit).where(known.value.notna(), rated.se)
    fitted = unit * _fit(log[log.item_id.isin(start.index)], start[["difficulty", "se"]] / unit).reindex(start.index)
    # The ratings share the error of their line. Answers cannot remove that part, unless the pilot has anchors.
    shared = rated.shared / (1 + known.value.reindex(log.item_id.unique()).count())
    se = np.sqrt(fitted.se**2 + shared * (1 - (fitted.se / start.se) ** 2).clip(lower=0) * known.value.isna())
    after = fitted.assign(se=se, low=fitted.difficulty - 1.96 * se, high=fitted.difficulty + 1.96 * se)
    return after[after.index.isin(log.item_id)]


def with_pilot(
    items: pd.DataFrame, predictors: Predictors, log: pd.DataFrame, in_logits: bool
) -> tuple[Scaled, list[str]]:
    """As `on_scale`, with the estimates updated by the pilot's `log`; and sentences on how that went.

    In a domain without a rated anchor, the pilot's own difficulties set the scale.
    """
    notes, given, answers = [], known_values(items), dict(list(log.groupby("domain")))
    is_anchor = (items.difficulty.notna() | items.p_correct.notna()) & predictors.judges.notna().any(axis=1)
    if unanchored := [domain for domain in answers if not is_anchor[items.domain == domain].any()]:
        items = items.fillna(pd.concat([_fit(answers[domain]) for domain in unanchored]))
        notes.append(
            f"No anchors in {listing(unanchored)}, so the pilot sets the scale: 0 is its pupils' mean ability."
        )
    scaled = on_scale(items, predictors)
    estimates = {kind: values.copy() for kind, values in scaled.estimates.items()}
    for domain, answered in answers.items():
        used = False
        for kind, values in estimates.items():
            rated = values[items.domain == domain].dropna()
            logits = kind == "difficulty" and (in_logits or domain in unanchored)
            if rated.index.isin(answered.item_id).any():
                after = _updated(rated, given[kind].loc[rated.index], answered, logits)
                if after is not None:
                    values.loc[after.index, after.columns], used = after, True
        if not used:
            notes.append(
                f"The pilot did not change the ratings in {domain}: it could not be put on one scale with them."
            )
    return replace(scaled, estimates=estimates), notes
