"""What the edits did to the panel's accuracy. Items are the sample; the panel is taken as given."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from howhard.editing.rewriting import DIRECTIONS, EDIT
from howhard.stats.paired import shift_interval

FLOOR = 0.15  # the accuracy below which the paper's models moved the wrong way
STATUSES = ["skipped", "unusable", "rejected", "accepted"]
TRANSITIONS = ["right to right", "right to wrong", "wrong to right", "wrong to wrong"]


def _scored(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Pairs in which both calls came back. A reply without an answer is not right."""
    both = outcomes[(outcomes.before != "failed") & (outcomes.after != "failed")]
    return both.assign(
        direction=pd.Categorical(both.direction, DIRECTIONS),
        hypothesis=both.hypothesis.fillna(""),
        model=pd.Categorical(both.model, outcomes.model.unique()),
        accuracy_before=(both.before == "right").astype(float),
        accuracy_after=(both.after == "right").astype(float),
    )


def per_edit(outcomes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each edit, or each edit and model: the share of the panel that was right before and after."""
    groups = _scored(outcomes).groupby(list(dict.fromkeys([*EDIT, "hypothesis", *by])), observed=True)
    means = groups[["accuracy_before", "accuracy_after", "chance_before", "chance_after"]].mean()
    change = (means.accuracy_after - means.accuracy_before).round(9)
    return means.assign(change=change, models=groups.size()).reset_index()


def shift_table(outcomes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Accuracy before and after, and its shift, by direction and perhaps by "model" or "hypothesis"."""

    def row(rows: pd.DataFrame) -> pd.Series:
        shift, low, high = shift_interval(rows.change)
        before, after = rows.accuracy_before.mean(), rows.accuracy_after.mean()
        return pd.Series(
            {"edits": len(rows), "before": before, "after": after, "shift": shift, "low": low, "high": high}
        )

    return per_edit(outcomes, by).groupby(["direction", *by], observed=True).apply(row).astype({"edits": int})


def alignment(outcomes: pd.DataFrame) -> pd.DataFrame:
    """How many edits lowered, kept and raised the panel's accuracy, with a two-sided sign test.

    `as_predicted` is a share of all edits, and `of_moved` of those that changed anything. A paraphrase is
    predicted to change nothing.
    """
    rows = {}
    for direction, group in per_edit(outcomes).groupby("direction", observed=True):
        fell, same, rose = (int((np.sign(group.change) == sign).sum()) for sign in (-1, 0, 1))
        hits, moved = {"harder": fell, "easier": rose, "paraphrase": same}[str(direction)], fell + rose
        of_moved = hits / moved if moved and direction != "paraphrase" else np.nan
        p = binomtest(rose, moved).pvalue if moved else np.nan
        rows[direction] = (fell, same, rose, hits / len(group), of_moved, p)
    columns = ["fell", "same", "rose", "as_predicted", "of_moved", "p"]
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="direction"), columns)


def transitions(outcomes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Counts of the four things that can happen to one model's answer."""
    pairs = _scored(outcomes)
    kind = (3 - 2 * pairs.accuracy_before - pairs.accuracy_after).astype(int)
    counts = pd.get_dummies(kind).reindex(columns=range(4), fill_value=False).set_axis(TRANSITIONS, axis=1)
    return counts.groupby([pairs[name] for name in ("direction", *by)], observed=True).sum()


def other_readings(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The shift of the harder and easier edits once rewording, the token limit or guessing is taken out."""
    edits = per_edit(outcomes)
    reworded = edits[edits.direction == "paraphrase"].set_index("item_id").accuracy_after
    finished = per_edit(outcomes[(outcomes.before != "cut off") & (outcomes.after != "cut off")])
    guessing = edits.chance_after - edits.chance_before
    readings = {
        "against the original": edits,
        "against the paraphrase": edits.assign(
            change=edits.accuracy_after - reworded.reindex(edits.item_id).to_numpy()
        ),
        "neither reply cut off": finished,
    } | ({"minus the change in chance": edits.assign(change=edits.change - guessing)} if guessing.any() else {})
    rows = [
        (direction, name, (group := table.change[table.direction == direction]).count(), *shift_interval(group))
        for direction in DIRECTIONS[:2]
        for name, table in readings.items()
    ]
    columns = ["direction", "reading", "edits", "shift", "low", "high"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


def standing(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Each model on the originals, beside blind guessing; and what became of all its replies."""
    rows = {}
    for model, group in outcomes.groupby("model", sort=False):
        originals = group.drop_duplicates("item_id")
        replies = pd.concat([originals.before, group.after])
        originals = originals[originals.before != "failed"]
        right, n, chance = (int((originals.before == "right").sum()), len(originals), originals.chance_before.mean())
        if chance and binomtest(right, n, chance, alternative="greater").pvalue > 0.05:
            level = "at chance"
        else:
            level = "at floor" if right / n < FLOOR else "at ceiling" if right / n > 1 - FLOOR else "in range"
        lost = [int((replies == kind).sum()) for kind in ("cut off", "no answer", "failed")]
        rows[model] = (n, right / n, chance, level, len(replies), *lost)
    columns = ["originals", "accuracy", "chance", "level", "replies", "cut_off", "no_answer", "failed"]
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="model"), columns)


def attrition(edits: pd.DataFrame) -> pd.DataFrame:
    """What became of the changes that the judge considered, by direction."""
    counts = pd.crosstab(edits.direction, edits.status)
    return counts.reindex(index=DIRECTIONS, columns=STATUSES, fill_value=0).rename_axis(columns=None)
