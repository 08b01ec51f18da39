"""The results of an editing study in sentences, and the real studies beside the paper's."""

from collections.abc import Mapping

import pandas as pd

from howhard.editing.rewriting import VERIFIERS
from howhard.editing.shifts import CONTRASTS, alignment, effects, shift_table, standing
from howhard.report.tables import published, with_interval


def on_verifiers(edits: pd.DataFrame) -> str:
    votes, reasons = (edits.votes.dropna(), edits.reason[edits.status == "rejected"].value_counts().sort_index())
    listed = "; ".join(f"{reason} ({count})" for reason, count in reasons.items())
    passed = (
        f"Of {len(votes)} rewrites, both verifiers passed {(votes == VERIFIERS).sum()}, one passed "
        f"{(votes == 1).sum()} and neither {(votes == 0).sum()}."
    )
    return f"{passed} Rejected: {listed}." if listed else passed


def on_panel(outcomes: pd.DataFrame) -> str:
    models = standing(outcomes)
    stuck = [f"{name} is {level}" for name, level in models.level.items() if level != "in range"]
    cut = f"{models.cut_off.sum()} of {models.replies.sum()} replies were cut off before their answer."
    levels = f"On the originals, {', '.join(stuck)}." if stuck else "No model is at floor, chance or ceiling."
    return f"{levels} {cut}" if models.cut_off.any() else levels


def _points(row: pd.Series) -> str:
    shift, low, high = 100 * row[["shift", "low", "high"]]
    return f"{with_interval(shift, low, high, decimals=1, signed=True)} points"


def on_effects(outcomes: pd.DataFrame) -> list[str]:
    sentences = []
    for (direction, control), (_, row) in zip(CONTRASTS, effects(outcomes).iterrows(), strict=True):
        other = control if control == "paraphrase" else f"{control} edit"
        if not row.edits:
            sentences.append(f"No item has both its {direction} edit and its {other} accepted.")
            continue
        seen = "easier" if row.low > 0 else "harder" if row.high < 0 else ""
        verdict = "as predicted" if seen == direction else "against the prediction"
        sentences.append(
            f"On {row.edits:.0f} items, accuracy on the {direction} edit minus that on the {other} is "
            f"{_points(row)}, {verdict if seen else 'which cannot be told from no difference'}."
        )
    return sentences


def beside_paper(studies: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Each real study's shifts from the originals, which is what the paper reports, with the published ones."""
    ours = {
        study: shift_table(outcomes).join(alignment(outcomes)[["as_predicted", "of_moved"]])
        for study, outcomes in studies.items()
    }
    paper = published("paper_2_table_4").set_index(["study", "direction"])
    return pd.concat(ours, names=["study"]).join(paper)
