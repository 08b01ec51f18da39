"""Figures of how edits shifted the panel's accuracy."""

import textwrap
from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from howhard.editing.shifts import against, by_hypothesis, shift_table, standing
from howhard.report.style import COLOURS, dots_with_intervals, name_rows, panels

LOOKS = {"harder": (COLOURS[1], "<"), "easier": (COLOURS[0], ">")}
AXIS = "edit minus paraphrase, in points of accuracy (95% interval)"


def _shifts(ax: Axes, table: pd.DataFrame, by: str, labels: Mapping[str, str]) -> None:
    """A band for each label, and in it a line for each direction that ends in its number of edits."""
    directions = [direction for direction in LOOKS if direction in set(table.direction)]
    for row in table.to_dict("records"):
        step = directions.index(row["direction"]) - (len(directions) - 1) / 2
        place, (colour, marker) = (list(labels).index(row[by]) + 0.8 * step / len(directions), LOOKS[row["direction"]])
        dots_with_intervals(ax, place, 100 * row["shift"], 100 * row["low"], 100 * row["high"], colour, marker)
        ax.text(100 * row["high"], place, f" {row['edits']}", color=colour, fontsize=7.5, va="center")
    name_rows(ax, list(labels.values()), fontsize=8.5)
    ax.set_xlabel(AXIS)
    ax.margins(x=0.08)


def _legend(ax: Axes) -> None:
    keys = [Line2D([], [], color=colour, marker=marker, label=name) for name, (colour, marker) in LOOKS.items()]
    ax.legend(handles=keys, loc="center left", bbox_to_anchor=(1, 0.5), title="edits, and\ntheir number")


def plot_models(studies: Mapping[str, pd.DataFrame], judge: str) -> Figure:
    """For each study's outcomes: the whole panel, and each model with its accuracy on the originals."""
    height = 1.6 + 0.55 * max(outcomes.model.nunique() for outcomes in studies.values())
    title = f"Did accuracy follow the edits? (judge: {judge})"
    figure, axes = panels(title, len(studies), size=(5.6, height), sharex=True)
    for ax, (study, outcomes) in zip(axes, studies.items(), strict=True):
        models = standing(outcomes).to_dict("index")
        labels = {str(name): f"{name}\n{model['accuracy']:.0%}, {model['level']}" for name, model in models.items()}
        pairs = against(outcomes, "paraphrase")
        whole = shift_table(pairs).reset_index().assign(model="")
        table = pd.concat([whole, shift_table(pairs, ["model"]).reset_index()])
        _shifts(ax, table, "model", {"": "whole panel"} | labels)
        ax.set_title(study)
    _legend(axes[-1])
    return figure


def plot_hypotheses(outcomes: pd.DataFrame, judge: str) -> Figure:
    """Each hypothesis in words, beside what its edits did to the whole panel."""
    table = by_hypothesis(outcomes).reset_index()
    labels = {text: textwrap.fill(text, 76, max_lines=2, placeholder=" …") for text in table.hypothesis}
    title = f"The edits in which each hypothesis had a part (judge: {judge})"
    figure, (ax,) = panels(title, size=(10, 1.2 + 0.44 * max(len(labels), 2)))
    _shifts(ax, table, "hypothesis", labels)
    _legend(ax)
    return figure
