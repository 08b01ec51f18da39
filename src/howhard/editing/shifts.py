"""What the edits did to the panel's accuracy. Items are the sample; the panel is taken as given."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from howhard.editing.rewriting import DIRECTIONS, EDIT
from howhard.stats.paired import shift_interval

FLOOR = 0.15  # the accuracy below which the paper's models moved the wrong way
STATUSES = ["skipped", "unusable", "rejected", "accepted"]
CONTRASTS = [("harder", "paraphrase"), ("easier", "paraphrase"), ("easier", "harder")]
TRANSITIONS = ["right to right", "right to wrong", "wrong to right", "wrong to wrong"]


def _scored(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Pairs in which both calls came back."""
    both = outcomes[(outcomes.before != "failed") & (outcomes.after != "failed")]
    return both.assign(
        direction=pd.Categorical(both.direction, DIRECTIONS),
        hypothesis=both.hypothesis.fillna(""),
        model=pd.Categorical(both.model, outcomes.model.unique()),
    )


def per_edit(outcomes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each edit, or each edit and model: the panel's mean accuracy before and after."""
    groups = _scored(outcomes).groupby(list(dict.fromkeys([*EDIT, "hypothesis", *by])), observed=True)
    means = groups[["accuracy_before", "accuracy_after", "chance_before", "chance_after"]].mean()
    change = (means.accuracy_after - means.accuracy_before).round(9)
    return means.assign(change=change, models=groups.size()).reset_index()


def shift_table(outcomes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Accuracy before and after, and its shift, by direction and perhaps by "model" or "hypothesis"."""
    keys = ["direction", *by]
    rows = [
        (*key, len(edits), edits.accuracy_before.mean(), edits.accuracy_after.mean(), *shift_interval(edits.change))
        for key, edits in per_edit(outcomes, by).groupby(keys, observed=True)
    ]
    return pd.DataFrame(rows, columns=[*keys, "edits", "before", "after", "shift", "low", "high"]).set_index(keys)


def against(outcomes: pd.DataFrame, control: str) -> pd.DataFrame:
    """The outcomes of the other edits, with the same item's `control` edit in the place of its original."""
    as_before = {"after": "before", "accuracy_after": "accuracy_before", "chance_after": "chance_before"}
    controls = outcomes.loc[outcomes.direction == control, ["item_id", "model", *as_before]].rename(columns=as_before)
    edits = outcomes[outcomes.direction != control].drop(columns=list(as_before.values()))
    return edits.merge(controls, on=["item_id", "model"])


def effects(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The main result: each edit minus the same item's paraphrase, and the easier minus the harder edit.

    `sd` is that of the items' differences, which a power calculation needs.
    """
    rows = {}
    for direction, control in CONTRASTS:
        edits = per_edit(against(outcomes, control))
        change = edits.change[edits.direction == direction]
        rows[f"{direction} minus {control}"] = (len(change), *shift_interval(change), change.std())
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="contrast"), ["edits", "shift", "low", "high", "sd"])


def by_hypothesis(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The effect of the edits in which each hypothesis had a part. An edit with several counts for each."""
    edits = against(outcomes, "paraphrase")
    return shift_table(edits.assign(hypothesis=edits.hypothesis.str.split("\n")).explode("hypothesis"), ["hypothesis"])


def alignment(outcomes: pd.DataFrame) -> pd.DataFrame:
    """How many edits lowered, kept and raised the panel's accuracy, with a two-sided sign test.

    `as_predicted` is a share of all edits, and `of_moved` of those that changed anything. A paraphrase has
    no predicted direction.
    """
    rows = {}
    for direction, group in per_edit(outcomes).groupby("direction", observed=True):
        fell, same, rose = (int((np.sign(group.change) == sign).sum()) for sign in (-1, 0, 1))
        hits, moved = {"harder": fell, "easier": rose, "paraphrase": np.nan}[str(direction)], fell + rose
        of_moved = hits / moved if moved else np.nan
        p = binomtest(rose, moved).pvalue if moved else np.nan
        rows[direction] = (fell, same, rose, hits / len(group), of_moved, p)
    columns = ["fell", "same", "rose", "as_predicted", "of_moved", "p"]
    return pd.DataFrame(rows.values(), pd.Index(list(rows), name="direction"), columns)


def transitions(outcomes: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Counts of the four things that can happen to one model's answer."""
    pairs = _scored(outcomes)
    kind = 2 * (pairs.before != "right") + (pairs.after != "right")
    counts = pd.get_dummies(kind).reindex(columns=range(4), fill_value=False).set_axis(TRANSITIONS, axis=1)
    return counts.groupby([pairs[name] for name in ("direction", *by)], observed=True).sum()


def other_readings(outcomes: pd.DataFrame) -> pd.DataFrame:
    """Each edit minus its paraphrase, as it stands and once the token limit or guessing is taken out."""
    pairs = against(outcomes, "paraphrase")
    edits = per_edit(pairs)
    readings = {
        "all replies": edits,
        "neither reply cut off": per_edit(pairs[(pairs.before != "cut off") & (pairs.after != "cut off")]),
    }
    if (guessing := edits.chance_after - edits.chance_before).any():
        readings["minus the change in chance"] = edits.assign(change=edits.change - guessing)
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
