"""The scale of the difficulties that a user brings: logits, proportions correct, or a scale of their own."""

from typing import Literal, get_args

import pandas as pd

from howhard.errors import InputError
from howhard.files.settings import unknown

Scale = Literal["logit", "proportion", "own"]
LARGEST_LOGIT = 12


def _unlike_logits(items: pd.DataFrame) -> str:
    """Why the column `difficulty` does not look like logits, or "" if it does."""
    values = items.difficulty.dropna()
    spread = f"run from {values.min():g} to {values.max():g}"
    if values.abs().max() > LARGEST_LOGIT:
        return spread
    both = items.reindex(columns=["difficulty", "p_correct"]).dropna().astype(float)
    if both.nunique().min() > 2 and both.difficulty.corr(both.p_correct) < -0.9 and not values.between(0, 1).all():
        return ""  # as from a calibration
    if values.min() >= 0:
        return f"{spread}, with none below zero"
    return "are all whole numbers" if len(values) >= 10 and (values == values.round()).all() else ""


def on_stated_scale(items: pd.DataFrame, scale: str | None, source: object) -> pd.DataFrame:
    """The items with proportions in `p_correct`, and logits or the user's own values in `difficulty`.

    Without a stated `scale`, difficulties that do not look like logits are an error.
    """
    if scale not in (None, *get_args(Scale)):
        raise InputError(unknown("anchor scale", str(scale), get_args(Scale)))
    if "difficulty" not in items or items.difficulty.isna().all():
        return items
    if scale is None and (cause := _unlike_logits(items)):
        raise InputError(
            f"{source}: the values in the column difficulty {cause}, so they may not be logits. Say what they are "
            "with --anchor-scale (anchor_scale under [data] in a study file): `proportion` for shares of right "
            "answers, `own` for any other scale on which larger is harder, or `logit`."
        )
    if scale != "proportion":
        return items
    values = items.difficulty / 100 if items.difficulty.median() > 1 else items.difficulty
    if len(wrong := items[(values < 0) | (values > 1)]):
        item = wrong.iloc[0]
        raise InputError(
            f"{source}: item {item.item_id} has the difficulty {item.difficulty:g}, which is no proportion."
        )
    p_correct = values.fillna(items["p_correct"]) if "p_correct" in items else values
    return items.drop(columns=["difficulty", "se"], errors="ignore").assign(p_correct=p_correct)


def in_study_units(items: pd.DataFrame, scale: str | None, source: object) -> tuple[pd.DataFrame, list[str]]:
    """As `on_stated_scale`, and a sentence if the values change: prompts and strata need values like logits."""
    items = on_stated_scale(items, scale, source)
    if scale != "own" or "difficulty" not in items:
        return items, []
    mean, sd = items.difficulty.mean(), items.difficulty.std(ddof=0) or 1.0
    items = items.assign(difficulty=(items.difficulty - mean) / sd, **items.filter(["se"]) / sd)
    return items, [f"Your difficulties were standardised: 0 is {mean:.4g} on your scale, and one unit is {sd:.4g}."]
