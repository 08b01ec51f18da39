"""Figures of agreement: correlations with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from howhard.agreement.findings import pooled_humans
from howhard.report.style import COLOURS, GREY, dots_with_intervals, label, name_rows, panels
from howhard.report.tables import published

BASELINES = {"number size": "s", "text length": "D"}


def _dots(axes: Axes, table: pd.DataFrame, rows: str, value: str) -> None:
    """A dot with its interval for each judge in each row. Judges keep their colour from figure to figure."""
    names, judges = list(table[rows].unique()), list(table.judge.unique())
    for number, judge in enumerate(judges):
        group = table[table.judge == judge]
        y = group[rows].map(names.index) + 0.75 * ((number + 0.5) / len(judges) - 0.5)
        colour = GREY if judge in BASELINES else COLOURS[number % len(COLOURS)]
        face = "white" if judge in BASELINES else colour
        name = f"no model: {judge}" if judge in BASELINES else judge
        dots_with_intervals(
            axes, y, group[value], group.low, group.high, colour, BASELINES.get(judge, "o"), mfc=face, label=name
        )
        for place in y[group[value].isna()]:
            axes.annotate(
                "no value", (0.01, place), xycoords=("axes fraction", "data"), color=colour, va="center", size=8
            )
    name_rows(axes, [label(name) for name in names])


def _panel(title: str, table: pd.DataFrame, rows: str, value: str, axis: str) -> tuple[Figure, Axes]:
    height = 0.9 + table[rows].nunique() * (0.16 + 0.09 * table.judge.nunique())
    figure, (axes,) = panels(title, size=(8, height))
    _dots(axes, table, rows, value)
    axes.set_xlabel(f"{axis}, with 95% bootstrap interval")
    return figure, axes


def _with_legend(figure: Figure) -> Figure:
    figure.legend(loc="outside lower center", ncols=3)
    return figure


def headline(summary: pd.DataFrame) -> Figure:
    """Each judge and baseline in each domain, with the noise ceiling. The table is `findings.summary`."""
    ceiling = summary[summary.judge == "noise ceiling"].dropna(subset="rho")
    table = summary[summary.judge != "noise ceiling"]
    title = "How well does each judge order the items? (all pairs, hard answers, zero-shot)"
    figure, axes = _panel(title, table, "domain", "rho", "Spearman with Rasch difficulty")
    if len(ceiling):
        y = ceiling.domain.map(list(table.domain.unique()).index)
        axes.vlines(ceiling.rho, y - 0.42, y + 0.42, color="black", linewidth=2, label="noise ceiling")
    axes.set_xlim(right=1.02)
    return _with_legend(figure)


def configurations(means: pd.DataFrame) -> Figure:
    """Each configuration's mean over domains, beside the paper's and the range of pooled human rankings."""
    means, paper = (
        t.assign(row=t.format + " · " + t.decision + " · " + t.shots) for t in (means, published("table_3"))
    )
    title = "Agreement in each configuration, averaged over domains"
    figure, axes = _panel(title, means, "row", "rho", "Spearman with Rasch difficulty")
    y = paper.row.map(list(means.row.unique()).index)
    axes.vlines(paper.rho, y - 0.42, y + 0.42, color="black", linewidth=1.5, label="the paper (its own items)")
    pooled = pooled_humans()
    axes.axvspan(pooled.low, pooled.high, color="#F0E442", alpha=0.45, lw=0, zorder=0.5, label="pooled human rankings")
    axes.set_xlim(right=1)
    return _with_legend(figure)


def effect(effects: pd.DataFrame, title: str) -> Figure:
    return _with_legend(_panel(title, effects, "within", "difference", "Difference in Spearman")[0])


def domains(means: pd.DataFrame) -> Figure:
    title = "Agreement in each domain, averaged over configurations"
    return _with_legend(_panel(title, means, "domain", "rho", "Spearman with Rasch difficulty")[0])


def resamples(draws: np.ndarray, cell: pd.Series) -> Figure:
    figure, (axes,) = panels(f"Resampled correlations: {cell.judge}, {label(cell.domain)}", size=(6.5, 2.2))
    axes.hist(draws[np.isfinite(draws)], bins=60)
    axes.axvspan(cell.low, cell.high, color=GREY, alpha=0.15, lw=0, zorder=0, label="95% interval")
    axes.axvline(cell.rho, color="black", label="the sample itself")
    axes.set(xlabel="Spearman", ylabel="resamples")
    axes.legend()
    return figure
