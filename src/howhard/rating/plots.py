"""The figure of the rated items, in order of difficulty."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from howhard.files.columns import ONE_DOMAIN
from howhard.report.style import COLOURS, label, panels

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
