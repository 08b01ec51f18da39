"""Figures of how well each method predicts the difficulty of unseen items."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from howhard.explain.prediction import ADDED, BEST, OURS
from howhard.plots.style import COLOURS, GREY, panels


def plot_predicted(predicted: pd.Series, difficulty: pd.Series, judge: str) -> Figure:
    figure, (ax,) = panels(f"Test items, predicted from the hypotheses (judge: {judge})", size=(6.5, 3.4))
    ax.plot(predicted, difficulty[predicted.index], ".", alpha=0.6)
    ax.axline((difficulty.mean(), difficulty.mean()), slope=1, color=GREY, linewidth=0.8)
    ax.set(xlabel="predicted difficulty", ylabel="measured difficulty")
    return figure


def plot_methods(tables: Mapping[str, pd.DataFrame], judge: str) -> Figure:
    """A panel per prediction.csv: every method alone and with the hypotheses, and the paper's values."""
    names = pd.concat(tables.values()).method.str.removesuffix(ADDED).unique()
    methods = sorted(names, key=lambda name: name == BEST)
    title = f"Predicting the difficulty of unseen items (judge: {judge})"
    figure, axes = panels(title, len(tables), size=(3.5, 1 + 0.4 * len(methods)), sharey=True)
    for ax, (name, table) in zip(axes, tables.items(), strict=True):
        for row in table.itertuples():
            ours = row.method in (OURS, BEST) or row.method.endswith(ADDED)
            shift = 0 if row.method in (OURS, BEST) else 0.15 if ours else -0.15
            place, colour = (methods.index(row.method.removesuffix(ADDED)) + shift, COLOURS[0] if ours else GREY)
            ax.plot([row.low, row.high], [place, place], color=colour)
            ax.plot(row.r2, place, "o", color=colour)
            ax.plot(row.paper, place, "x", color=COLOURS[1], zorder=3)
        ax.axvline(0, color=GREY, linewidth=0.8)
        ax.set(title=name, xlabel="test R² with its 95% interval")
    axes[0].set_yticks(range(len(methods)), methods)
    axes[0].invert_yaxis()
    keys = [Line2D([], [], marker="o", color=GREY, label="without hypotheses")]
    keys += [Line2D([], [], marker="o", color=COLOURS[0], label="with hypotheses")]
    if any(table.paper.notna().any() for table in tables.values()):
        keys += [Line2D([], [], marker="x", linestyle="", color=COLOURS[1], label="the paper's value")]
    figure.legend(handles=keys, loc="outside lower left", ncols=3)
    return figure
