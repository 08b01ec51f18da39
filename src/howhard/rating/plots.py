"""Figures of ratings, and of how well they agree with known difficulties."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from howhard.files.columns import ONE_DOMAIN
from howhard.rating.validation import DEFAULT
from howhard.report.style import COLOURS, GREY, dots_with_intervals, label, name_rows, panels
from howhard.study.baselines import NO_MODEL

MOST_PANELS = 6
MOST_BARS = 150  # beyond this, intervals are a band


def _in_order(axis: Axes, items: pd.DataFrame, unit: str) -> None:
    """One domain's ratings with their intervals, on the best scale that there is for them."""
    items = items.dropna(axis=1, how="all")
    if "difficulty" in items:
        name, shown = f"difficulty ({unit})", items.reindex(columns=["difficulty", "low", "high", "known"])
    elif "p_correct" in items:
        name, shown = "proportion correct", items.reindex(columns=["p_correct", "p_low", "p_high", "known_p"])
    else:
        reach = 1.96 * items.get("se", np.nan)
        name, shown = (
            "relative score",
            items[["score"]].assign(low=items.score - reach, high=items.score + reach, known=np.nan),
        )
    (value, low, high, known), place = shown.to_numpy(dtype=float).T, np.arange(1, len(items) + 1)
    meaning = "noise in the answers only" if name == "relative score" else "95% interval"
    if few := len(items) <= MOST_BARS:
        axis.vlines(place, low, high, color=COLOURS[5], label=meaning)
    else:
        axis.fill_between(place, low, high, color=COLOURS[5], alpha=0.5, linewidth=0, label=meaning)
    axis.plot(place, value, "o" if few else "-", markersize=3.5, label="rating")
    if count := np.isfinite(known).sum():
        axis.plot(
            place, known, "D", color=COLOURS[1], markersize=3.5 if count <= MOST_BARS else 0.8, label="known (anchor)"
        )
    axis.set(xlabel="rank", ylabel=name)
    axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axis.margins(x=0.015, y=0.15)
    axis.legend(fontsize=8)


def items_in_order(ratings: pd.DataFrame, unit: str = "logits") -> Figure:
    """A panel for each of the largest domains."""
    rated = ratings[ratings.score.notna()]
    sizes = rated.groupby("domain").size()
    domains = sorted(sizes.nlargest(MOST_PANELS).index)
    title = "From the easiest item to the hardest"
    if len(sizes) > MOST_PANELS:
        title += f": the {MOST_PANELS} largest of {len(sizes)} domains"
    alone = len(domains) <= 1
    figure, axes = panels(title, max(len(domains), 1), 2, (7.5, 3.2) if alone else (4.7, 2.6))
    for axis, domain in zip(axes, domains, strict=False):
        _in_order(axis, rated[rated.domain == domain], unit)
        axis.set_title("" if domain == ONE_DOMAIN else label(domain)[:50])
    return figure


def agreement_by_domain(tables: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """A panel for each validation.csv: every judge and baseline without anchors, in each domain and on average."""
    shown = {
        name: table[(table.anchors == 0) & (table.method.eq(DEFAULT) | table.judge.eq(NO_MODEL))]
        for name, table in tables.items()
    }
    names = (
        pd.concat(shown.values())
        .drop_duplicates(["judge", "method"])
        .sort_values("method", key=lambda m: m != DEFAULT, kind="stable")
    )
    height = 0.8 + max(table.domain.nunique() for table in shown.values()) * (0.14 + 0.1 * len(names))
    figure, axes = panels(title, len(shown), size=(3.9 if len(shown) > 1 else 8, height), sharex=True)
    for axis, (study, table) in zip(axes, shown.items(), strict=True):
        domains, markers = list(table.domain.unique()), cycle("sD")
        for number, (judge, method) in enumerate(zip(names.judge, names.method, strict=True)):
            rows = table[(table.judge == judge) & (table.method == method)]
            place = rows.domain.map(domains.index) + 0.7 * ((number + 0.5) / len(names) - 0.5)
            look: dict[str, Any] = {"colour": COLOURS[number % len(COLOURS)], "label": judge}
            if judge == NO_MODEL:
                look = {"colour": GREY, "marker": next(markers), "mfc": "white", "label": f"no model: {method}"}
            dots_with_intervals(axis, place, rows.rho, rows.low, rows.high, **look)
        name_rows(axis, [label(domain)[:40] for domain in domains])
        axis.set(title=study, xlabel="Spearman, with 95% interval")
    axes[0].set_xlim(right=1)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower left", ncols=4)
    return figure


def error_by_anchors(table: pd.DataFrame, published: Mapping[str, float]) -> Figure:
    """A line for each method in a validation.csv: its mean RMSE against the number of anchors."""
    figure, (axis,) = panels("The error of a rating, by the number of anchors", size=(7.5, 3.4))
    means = table[(table.domain == "mean") & (table.anchors > 0)].dropna(subset="rmse")
    for (judge, method), rows in means.groupby(["judge", "method"], sort=False):
        name = method if judge == NO_MODEL else f"{judge}: {method}"
        axis.plot(rows.anchors, rows.rmse, "o-", markersize=4, label=name)
    for name, value in published.items():
        axis.axhline(value, color=GREY, linestyle=":", linewidth=1)
        axis.annotate(name, (1.01, value), xycoords=("axes fraction", "data"), color=GREY, va="center", size=8)
    axis.set(xscale="log", xlabel="anchors in each domain", ylabel="RMSE on the other items")
    axis.set_ylim(0, 1.05 * axis.get_ylim()[1])  # from zero, with room for the highest dot
    axis.set_xticks(counts := means.anchors.unique(), [f"{count:,}" for count in counts])
    axis.minorticks_off()
    figure.legend(loc="outside lower left", ncols=2)
    return figure


def error_by_pupils(table: pd.DataFrame) -> Figure:
    """The error of difficulties from a pilot, with and without the ratings, against the number of pupils."""
    figure, (axis,) = panels("A rating matters most before the first pupils have answered", size=(6.5, 3.0))
    for name in ("with_ratings", "answers_alone"):
        axis.plot(table.pupils, table[name], "o-", markersize=4, label=label(name))
    axis.set(xlabel="pupils in the pilot", ylabel="RMSE of difficulty (logits)", ylim=(0, None))
    axis.legend()
    return figure
