"""Figures of how hypotheses were found and selected, and of what each is worth."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from howhard.plots.style import COLOURS, GREY, panels

SIDES = {"hard": COLOURS[1], "easy": COLOURS[0]}


def plot_rounds(rounds: pd.DataFrame, items: pd.DataFrame) -> Figure:
    """The difficulty of every item that a proposing prompt showed."""
    kinds = rounds.merge(items[["item_id", "shown"]]).groupby("kind")
    figure, axes = panels("What the judge was shown, round by round", len(kinds), size=(4.2, 2.6), sharey=True)
    for ax, (kind, own) in zip(axes, kinds, strict=True):
        for side, colour in SIDES.items():
            ax.plot("round", "shown", ".", data=own[own.side == side], color=colour, alpha=0.6, label=side)
        ax.set(title=f"{kind} prompts", xlabel="round")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0].set_ylabel("difficulty")
    axes[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def plot_selection(ranking: pd.DataFrame, curve: pd.DataFrame, cut_off: float, judge: str) -> Figure:
    """Selection frequencies, and the fit of the most stable beside that of shuffled difficulties."""
    figure, (left, right) = panels(f"Selection on the verification set (judge: {judge})", 2, size=(4.4, 3))
    colours = np.where(ranking.selected, COLOURS[0], "#BBBBBB").tolist()
    left.bar(np.arange(len(ranking)) + 1, ranking.frequency, color=colours or None)
    left.axhline(cut_off, color=GREY, linestyle=":")
    left.set(title="Blue ones are selected", xlabel="hypothesis, by rank", ylabel="selection frequency")
    right.plot(curve.hypotheses, curve.adjusted_r2, "o-", markersize=3, label="measured difficulties")
    right.plot(curve.hypotheses, curve.null, color=GREY, label="shuffled: mean")
    right.plot(curve.hypotheses, curve.null_high, ":", color=GREY, label="shuffled: 95th percentile")
    right.set(title="Fit, and what selection finds in noise", xlabel="top hypotheses", ylabel="adjusted R²")
    right.legend()
    for ax in (left, right):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def plot_effects(table: pd.DataFrame, judge: str) -> Figure:
    """Each hypothesis in words, beside its SEP."""
    table = table.sort_values("sep", na_position="first")
    title = f"What makes an item harder or easier, on unseen items (judge: {judge})"
    figure, (ax,) = panels(title, size=(10, 0.8 + 0.44 * max(len(table), 2)))
    for place, row in enumerate(table.itertuples()):
        colour = SIDES["hard"] if row.low > 0 else SIDES["easy"] if row.high < 0 else GREY
        ax.plot([row.low, row.high], [place, place], color=colour)
        ax.plot(row.sep, place, "o", color=colour)
    words = [textwrap.fill(text, 92, max_lines=2, placeholder=" …") for text in table.hypothesis]
    ax.set_yticks(range(len(table)), words, fontsize=8.5)
    ax.set_ylim(-0.6, max(len(table), 1) - 0.4)
    shares = ax.secondary_yaxis("right", color=GREY)
    shares.set_yticks(range(len(table)), [f"{share:.0%}" for share in table.prevalence])
    shares.set_ylabel("items that match")
    shares.spines[:].set_visible(False)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel("SEP with its 95% interval; right is harder")
    return figure


def plot_ablations(table: pd.DataFrame, judge: str) -> Figure:
    """Fit against the question budget, by kind of prompt and by contrast."""
    figure, axes = panels(f"Which sampling finds most? (judge: {judge})", 4, 2, (4.2, 2.4), sharex=True)
    colours = dict(zip(table.strategy.unique(), COLOURS, strict=False))
    measures = {"adjusted_r2": "adjusted R² of the selected", "held_out_r2": "R² on items left out"}
    families = (("mixed", "group", "pair"), ("mixed", "high contrast", "low contrast"))
    for row, (measure, name) in enumerate(measures.items()):
        for ax, family in zip(axes[2 * row :], families, strict=False):
            for strategy, own in table[table.strategy.isin(family)].groupby("strategy", sort=False):
                ax.plot(own.questions, own[measure], "o-", markersize=3, color=colours[strategy], label=strategy)
            ax.set(xlabel="items shown to the judge" if row else "")
        axes[2 * row].set_ylabel(name)
        axes[2 * row + 1].sharey(axes[2 * row])
    for ax in axes[:2]:
        ax.legend()
    return figure
