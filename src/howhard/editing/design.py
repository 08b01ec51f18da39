"""Which edits to try: all is settled before a respondent sees an item."""

import numpy as np
import pandas as pd

from howhard.editing.grading import key_of
from howhard.editing.rewriting import change_for
from howhard.errors import InputError
from howhard.explain.discovery import Discovery, judge_plan
from howhard.explain.items import held_out_ids, training_ids
from howhard.files.plans import hashed
from howhard.judges.config import Judge
from howhard.stats.regression import ols
from howhard.study.settings import Study


def strongest(matches: pd.DataFrame, difficulty: pd.Series, count: int) -> pd.Series:
    """The regression weights of the `count` hypotheses that move the predicted difficulty most.

    One whose weight and plain correlation differ in sign predicts no direction, and is left out.
    """
    weights, matches = ols(matches, difficulty)[1], matches.dropna()
    alone = (matches - matches.mean()).T @ difficulty[matches.index]
    strength = (weights.abs() * matches.std())[np.sign(weights.round(9)) * np.sign(alone.round(9)) > 0]
    return weights[strength.round(9).sort_values(ascending=False, kind="stable").index[:count]]


def possible_edits(matches: pd.DataFrame, weights: pd.Series, seed: int) -> pd.DataFrame:
    """item_id, direction, hypothesis, change: for each item every change that is open to it, shuffled.

    An item can gain a property that it lacks, and lose one that it has.
    """
    rows = []
    for item in matches.index:
        for direction in ("harder", "easier"):
            for hypothesis in sorted(weights.index, key=lambda h: hashed(seed, "edit", item, h)):
                change = change_for(direction, weights[hypothesis])
                if matches.at[item, hypothesis] == (change == "remove"):
                    rows.append((item, direction, hypothesis, change))
        rows.append((item, "paraphrase", "", "reword"))
    return pd.DataFrame(rows, columns=["item_id", "direction", "hypothesis", "change"])


def markable(study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """The items whose reference answer is a number or an option's letter."""
    references = items["answer"].fillna("") if "answer" in items else []
    if not any(kept := [key_of(reference) is not None for reference in references]):
        raise InputError(
            f"{study.file}: the panel cannot be marked. The items need a column answer that holds a number "
            "or an option's letter. howhard.edit_item rewrites an item without marking anything."
        )
    return items[kept]


def middling(study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """The items whose share of right answers is in the study's range, if it sets one."""
    if study.edit.p_correct is None:
        return items
    low, high = study.edit.p_correct
    if not (kept := items.p_correct.round(4).between(low, high)).any():
        raise InputError(f"{study.file}: [edit] p_correct: no test item has a p_correct from {low} to {high}.")
    return items[kept]


def planned_edits(study: Study, judge: Judge, found: Discovery, replan: bool = False) -> pd.DataFrame:
    """The possible edits of a random sample of test items, with their text and answer. Signs come from the rest."""
    settings = study.edit
    items = found.items.set_index("item_id")

    def make() -> pd.DataFrame:
        weights = strongest(found.matches.loc[training_ids(found.items)], items.shown, settings.hypotheses)
        if weights.empty:
            raise InputError(f"{study.file}: no hypothesis was selected, so there is none to test by editing.")
        test = middling(study, markable(study, items.loc[held_out_ids(found.items)].drop_duplicates("text")))
        drawn = sorted(test.index, key=lambda item: hashed(study.seed, "edit", item))[: settings.items]
        return possible_edits(found.matches.loc[sorted(drawn)], weights, study.seed)

    matches = found.matches.to_csv(lineterminator="\n")
    inputs = [matches, items.shown.tolist(), study.seed, settings.items, settings.hypotheses]
    if settings.p_correct:
        inputs.append(settings.p_correct)
    possible = judge_plan(study, judge, "edits", inputs).read_or_make(make, replan)
    return possible.join(items[["text", "answer"]], on="item_id")
