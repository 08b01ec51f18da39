"""A short report on what makes a study's items hard: the findings, without the teaching."""

import pandas as pd

from howhard.explain import findings
from howhard.explain.evaluation import hypothesis_table
from howhard.explain.plots import plot_effects, plot_methods
from howhard.judges.config import Judge
from howhard.judges.models import described
from howhard.report.pages import render
from howhard.report.style import png
from howhard.report.tables import with_interval
from howhard.study.calibration_notes import flag_note
from howhard.study.settings import Study


def report(
    study: Study, judge: Judge, items: pd.DataFrame, matches: pd.DataFrame, prediction: pd.DataFrame, control: bool
) -> str:
    """The page. `prediction` is prediction.csv, and a `control` run had its difficulties shuffled."""
    selected = pd.DataFrame({"hypothesis": matches.columns, "frequency": float("nan"), "selected": True})
    table = hypothesis_table(items, selected, matches, study.resamples, study.seed)
    text, source = dict(zip(items.item_id, items.text, strict=True)), f"{study.name}: {study.respondents}"
    groups: dict[str, list[dict]] = {"harder": [], "easier": [], "unclear": []}
    for row in table.sort_values("sep", key=abs, ascending=False).itertuples():
        examples = [(item, text[item]) for item in row.examples.split("; ") if item in text]
        found = {"text": row.hypothesis, "share": row.prevalence, "examples": examples}
        found["gap"] = with_interval(row.sep, row.low, row.high, signed=True)
        groups["harder" if row.low > 0 else "easier" if row.high < 0 else "unclear"].append(found)
    notes = [f"Respondents: {study.respondents}. Judge: {described(judge)}.", study.note]
    if (items.flag.fillna("") != "").any():
        notes.append(flag_note(items.fillna({"flag": ""})))
    return render(
        "explanations.html",
        "CONTROL, with shuffled difficulties" if control else "What makes these items hard?",
        verdict=[findings.verdict(prediction), findings.effects_note(table)],
        notes=list(filter(None, notes)),
        groups=groups,
        details=[findings.ceiling_note(items), *findings.comparison_notes(prediction)],
        effects=png(plot_effects(table, judge.name), source),
        methods=png(plot_methods({study.name: prediction}, judge.name), source),
    )
