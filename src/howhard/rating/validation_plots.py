"""Figures of how well ratings agree with known difficulties."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from howhard.rating.validation import DEFAULT
from howhard.report.style import COLOURS, GREY, dots_with_intervals, label, name_rows, panels
from howhard.study.baselines import NO_MODEL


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
