"""Figures of how hypotheses were found, what each is worth, and how well they predict."""

import textwrap
from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from howhard.explain.prediction import ADDED, BEST, OURS
from howhard.report.style import COLOURS, GREY, dots_with_intervals, name_rows, panels

SIDES = {"hard": COLOURS[1], "easy": COLOURS[0]}


def plot_rounds(rounds: pd.DataFrame, items: pd.DataFrame) -> Figure:
    """The difficulty of every item that a proposing prompt showed."""
    kinds = rounds.merge(items[["item_id", "shown"]]).groupby("kind")
    figure, axes = panels("What the judge was shown, round by round", len(kinds), size=(4.2, 2.6), sharey=True)
    for ax, (kind, group) in zip(axes, kinds, strict=True):
        for side, colour in SIDES.items():
            ax.plot("round", "shown", ".", data=group[group.side == side], color=colour, alpha=0.6, label=side)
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
    table = table.sort_values("sep", ascending=False)
    title = f"What makes an item harder or easier, on unseen items (judge: {judge})"
    figure, (ax,) = panels(title, size=(10, 0.8 + 0.44 * max(len(table), 2)))
    for place, row in enumerate(table.itertuples()):
        colour = SIDES["hard"] if row.low > 0 else SIDES["easy"] if row.high < 0 else GREY
        dots_with_intervals(ax, place, row.sep, row.low, row.high, colour)
    words = [textwrap.fill(text, 92, max_lines=2, placeholder=" …") for text in table.hypothesis]
    name_rows(ax, words, fontsize=8.5)
    shares = ax.secondary_yaxis("right", color=GREY)
    shares.set_yticks(range(len(table)), [f"{share:.0%}" for share in table.prevalence])
    shares.set_ylabel("items that match")
    shares.spines[:].set_visible(False)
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
            for strategy, group in table[table.strategy.isin(family)].groupby("strategy", sort=False):
                ax.plot(group.questions, group[measure], "o-", markersize=3, color=colours[strategy], label=strategy)
            ax.set(xlabel="items shown to the judge" if row else "")
        axes[2 * row].set_ylabel(name)
        axes[2 * row + 1].sharey(axes[2 * row])
    for ax in axes[:2]:
        ax.legend()
    return figure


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
            dots_with_intervals(ax, place, row.r2, row.low, row.high, colour)
            ax.plot(row.paper, place, "x", color=COLOURS[1], zorder=3)
        name_rows(ax, methods)
        ax.set(title=name, xlabel="test R² with its 95% interval")
    keys = [Line2D([], [], marker="o", color=GREY, label="without hypotheses")]
    keys += [Line2D([], [], marker="o", color=COLOURS[0], label="with hypotheses")]
    if any(table.paper.notna().any() for table in tables.values()):
        keys += [Line2D([], [], marker="x", linestyle="", color=COLOURS[1], label="the paper's value")]
    figure.legend(handles=keys, loc="outside lower left", ncols=3)
    return figure


CONTRASTS, AGAIN = "contrasts (ours)", "ours, matched again"  # our method among the rivals


def plot_rivals(table: pd.DataFrame) -> Figure:
    title = f"Five ways to find hypotheses (judge: {table.judge.iloc[0]})"
    figure, (fit, test) = panels(title, 2, size=(4.6, 3.4), sharey=True)
    colours = iter(COLOURS[1:])
    for method, group in table.groupby("method", sort=False):
        colour = COLOURS[0] if method in (CONTRASTS, AGAIN) else next(colours)
        line = ":" if method == AGAIN else ".-"
        fit.plot(group.hypotheses, group.adjusted_r2, line, color=colour, label=method)
        test.plot(group.hypotheses, group.r2, line, color=colour)
        if method == CONTRASTS:
            test.fill_between(group.hypotheses, group.low, group.high, color=colour, alpha=0.12, linewidth=0)
    fit.set(title=f"Adjusted, on {table.n_verification.iloc[0]} verification items", ylabel="R²")
    test.set(title=f"On {table.n_test.iloc[0]} test items, ours with its 95% band")
    for ax in (fit, test):
        ax.set(xlabel="number of hypotheses")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    figure.legend(loc="outside right center")
    return figure
