"""Figures of ratings, and of what a budget buys."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from howhard.report.style import COLOURS, GREY, label, panels

MOST_PANELS = 6
MOST_BARS = 150  # beyond this, intervals are a band
DESIGNS = ["mixed", "pairwise", "ranking", "fine", "absolute", "random pairs", "pairsort"]
AXES = {
    "calls_per_item": "calls per item",
    "prompt_tokens": "prompt tokens (estimated)",
    "rho": "mean Spearman",
    "share_kept": "share of all pairs' Spearman",
}


def _in_order(axis: Axes, items: pd.DataFrame, named: bool) -> None:
    place, calibrated = np.arange(1, len(items) + 1), "difficulty" in items and items.difficulty.notna().any()
    value = items.difficulty if calibrated else items.score
    low, high = (items.low, items.high) if calibrated else (value - 1.96 * items.se, value + 1.96 * items.se)
    meaning = "95% interval" if calibrated else "±1.96 se: comparison noise only"
    if len(items) <= MOST_BARS:
        axis.vlines(place, low, high, color=COLOURS[5], label=meaning)
    else:
        axis.fill_between(place, low, high, color=COLOURS[5], alpha=0.5, linewidth=0, label=meaning)
    axis.plot(place, value, "o" if len(items) <= MOST_BARS else "-", markersize=3.5, label="rating")
    if calibrated:
        size = 3.5 if items.known.count() <= MOST_BARS else 0.8
        axis.plot(place, items.known, "D", color=COLOURS[1], markersize=size, label="known (anchor)")
    axis.set_ylabel("difficulty (logits)" if calibrated else "relative score")
    if named:
        axis.set_xticks(place, [item[:14] for item in items.item_id], rotation=90, fontsize=7.5)
    else:
        axis.set_xlabel("rank")
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axis.margins(x=0.015, y=0.15)
    axis.legend(loc="upper left", fontsize=8)


def items_in_order(ratings: pd.DataFrame) -> Figure:
    """A panel for each of the largest domains."""
    rated = ratings[ratings.score.notna()]
    sizes = rated.groupby("domain").size()
    domains = sorted(sizes.nlargest(MOST_PANELS).index)
    title = "From the easiest item to the hardest"
    if len(sizes) > MOST_PANELS:
        title += f": the {MOST_PANELS} largest of {len(sizes)} domains"
    alone = len(domains) <= 1
    figure, axes = panels(title, max(len(domains), 1), 2, (9.4, 3.6) if alone else (4.7, 2.6))
    for axis, domain in zip(axes, domains, strict=False):
        _in_order(axis, rated[rated.domain == domain], named=alone and len(rated) <= 70)
        axis.set_title("" if domain == "all" else label(domain)[:50])
    return figure


def agreement_by_cost(table: pd.DataFrame, title: str, value: str, costs: Sequence[str]) -> Figure:
    """A line for each design, in a panel for each judge and cost. A variant of a design is dotted."""
    cells = [(judge, rows, cost) for judge, rows in table.groupby("judge", sort=False) for cost in costs]
    columns = len(costs) if len(costs) > 1 else len(cells)
    figure, axes = panels(title, len(cells), columns, (9.0 / columns, 3.2), sharey=len(costs) == 1)
    lines = {}
    for axis, (judge, rows, cost) in zip(axes, cells, strict=True):
        for design, group in rows.groupby("design", sort=False):
            if design == "all pairs":
                lines[design] = axis.axhline(group[value].iloc[0], color=GREY, linestyle="--", linewidth=1)
                if len(costs) > 1:
                    axis.plot(group[cost], group[value], "s", color=GREY, markersize=4)
            else:
                family, _, variant = str(design).partition(", ")
                style, colour = "^:" if variant else "o-", COLOURS[DESIGNS.index(family)]
                (lines[design],) = axis.plot(group[cost], group[value], style, color=colour, markersize=3.5)
        axis.set(title=f"judge: {judge}", xlabel=AXES[cost], ylabel=AXES[value], xscale="log")
        axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 6) if cost == "calls_per_item" else (1, 2, 5)))
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(lines.values(), lines.keys(), loc="outside lower left", ncols=4, fontsize=8.5)
    return figure


def anchor_line(ratings: pd.DataFrame, truth: pd.Series) -> Figure:
    """One domain's line and band, its anchors, and the `truth` (by item id) of the other items."""
    figure, (axis,) = panels("The anchors give the line, and their scatter gives the band", size=(6.5, 3.4))
    new = ratings[ratings.known.isna()]
    axis.fill_between(ratings.score, ratings.low, ratings.high, color=COLOURS[5], alpha=0.25, label="95% interval")
    axis.plot(ratings.score, ratings.difficulty, label="rating")
    axis.plot(ratings.score, ratings.known, "D", color=COLOURS[1], markersize=4, label="anchor")
    axis.plot(new.score, truth[new.item_id], "o", color=GREY, markersize=3, label="held out")
    axis.set(xlabel="the judge's score", ylabel="difficulty (logits)")
    axis.legend()
    return figure


def error_by_pupils(table: pd.DataFrame) -> Figure:
    """A line for each column, against the index: the number of pupils."""
    figure, (axis,) = panels("A rating matters most before the first pupils have answered", size=(6.5, 3.0))
    for name, error in table.items():
        axis.plot(error, "o-", markersize=4, label=label(name))
    axis.set(xlabel="pupils who answered each item", ylabel="RMSE of difficulty (logits)", ylim=(0, None))
    axis.legend()
    return figure


def pairs_asked(pairs: Sequence[Sequence[str]], seen: Mapping[str, float]) -> Figure:
    """The first and the last sweep's worth of pairs, by the judge's view of each item."""
    figure, axes = panels("Later sweeps pair similar items", 2, size=(3.4, 3.0), sharex=True, sharey=True)
    sweeps = {"first sweep": pairs[: len(seen) - 1], "last sweep": pairs[1 - len(seen) :]}
    for axis, (name, group) in zip(axes, sweeps.items(), strict=True):
        axis.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        axis.plot(*np.array([[seen[item] for item in pair] for pair in group]).T, "o", markersize=3.5)
        axis.set(title=name, xlabel="first item, as the judge sees it", ylabel="second item")
    return figure
