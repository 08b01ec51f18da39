"""The results of an editing study in sentences, and the real studies beside the paper's."""

from collections.abc import Mapping

import pandas as pd

from howhard.editing.rewriting import VERIFIERS
from howhard.editing.shifts import alignment, other_readings, shift_table, standing

# Paper 2, table 4: the shift in accuracy, and the share of edits that moved as predicted.
PAPER = {
    ("gsm8k", "harder"): (-0.1527, 0.709),
    ("gsm8k", "easier"): (0.3218, 0.922),
    ("bbh", "harder"): (-0.2388, 0.776),
    ("bbh", "easier"): (0.2852, 0.855),
}


def on_verifiers(edits: pd.DataFrame) -> str:
    votes, reasons = (edits.votes.dropna(), edits.reason[edits.status == "rejected"].value_counts().sort_index())
    listed = "; ".join(f"{reason} ({count})" for reason, count in reasons.items())
    return (
        f"Of {len(votes)} rewrites, both verifiers passed {(votes == VERIFIERS).sum()}, one passed "
        f"{(votes == 1).sum()} and neither {(votes == 0).sum()}." + f" Rejected: {listed}." * bool(listed)
    )


def on_panel(outcomes: pd.DataFrame) -> str:
    models = standing(outcomes)
    stuck = [f"{name} is {level}" for name, level in models.level.items() if level != "in range"]
    cut = f"{models.cut_off.sum()} of {models.replies.sum()} replies were cut off before their answer."
    levels = f"On the originals, {', '.join(stuck)}." if stuck else "No model is at floor, chance or ceiling."
    return levels + f" {cut}" * bool(models.cut_off.sum())


def _points(row: pd.Series) -> str:
    shift, low, high = (f"{round(100 * row[name], 1) + 0.0:+.1f}" for name in ("shift", "low", "high"))
    return f"{shift} points ({low} to {high})"


def on_shifts(outcomes: pd.DataFrame) -> list[str]:
    sentences, controls = [], other_readings(outcomes).xs("against the paraphrase", level="reading").dropna()
    for direction, row in shift_table(outcomes).iterrows():
        seen = "easier" if row.low > 0 else "harder" if row.high < 0 else ""
        if not seen:
            verdict = "which cannot be told from no change"
        elif direction == "paraphrase":
            verdict = f"so rewording alone made items {seen}"
        else:
            verdict = "as predicted" if seen == direction else "against the prediction"
        sentence = f"The {row.edits:.0f} {direction} edits shifted accuracy by {_points(row)}, {verdict}."
        if direction in controls.index:
            sentence += f" Against the same items' paraphrases, it is {_points(controls.loc[direction])}."
        sentences.append(sentence)
    return sentences


def beside_paper(studies: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each real study's shifts, from its outcomes, with the published ones."""
    shares = ["as_predicted", "of_moved"]
    ours = {study: shift_table(own).join(alignment(own)[shares]) for study, own in studies.items()}
    paper = pd.DataFrame(PAPER, ["paper_shift", "paper_as_predicted"]).T.rename_axis(["study", "direction"])
    return pd.concat(ours, names=["study"]).join(paper)
