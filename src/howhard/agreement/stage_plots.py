"""Figures that explain the stages of paper 1."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import expit

from howhard.report.style import GREY, label, panels


def item_curves(difficulties: list[float], sigma: float) -> Figure:
    figure, (axes,) = panels("A harder item's curve lies further to the right", size=(6.5, 2.4))
    ability = np.linspace(-4, 4, 200)
    axes.fill_between(ability, 0.3 * np.exp(-((ability / sigma) ** 2) / 2), color="#e5e5e5", label="abilities")
    for difficulty in difficulties:
        axes.plot(ability, expit(ability - difficulty), label=f"difficulty {difficulty:g}")
    axes.set(xlabel="ability (logits)", ylabel="chance of a right answer")
    axes.legend()
    return figure


def recovery(both: pd.DataFrame) -> Figure:
    """`both` has domain, planted, difficulty and se."""
    title = "The fit finds the difficulties that a simulation planted"
    figure, axes = panels(title, both.domain.nunique(), sharex=True, sharey=True)
    for panel, (domain, group) in zip(axes, both.groupby("domain"), strict=True):
        panel.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        panel.errorbar(group.planted, group.difficulty, 1.96 * group.se, fmt="o", ms=2.5, elinewidth=0.5)
        panel.set_title(label(domain))
    figure.supxlabel("planted difficulty (logits), simulated pupils")
    figure.supylabel("estimate, with 95% interval")
    return figure


def ability_models(fits: pd.DataFrame) -> Figure:
    """`fits` has log, ability, planted and difficulty. A row of panels for each log, a column for each model."""
    names = {"session": "each session a new pupil", "fixed": "one ability a pupil", "walk": "ability walks"}
    groups = fits.groupby(["log", "ability"], sort=False)
    title = "When a platform chooses the items, only a walking ability keeps the scale"
    figure, axes = panels(title, groups.ngroups, sharex=True, sharey=True)
    for panel, ((log, ability), group) in zip(axes, groups, strict=True):
        panel.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        panel.plot(group.planted, group.difficulty, "o", ms=2.5)
        slope = group.difficulty.cov(group.planted) / group.planted.var()
        panel.set_title(f"{ability}: {names[ability]}")
        panel.text(0.03, 0.97, f"log: {log}\nslope {slope:.2f}", transform=panel.transAxes, va="top")
    figure.supxlabel("planted difficulty (logits)")
    figure.supylabel("estimate (logits)")
    return figure


def sample(bank: pd.DataFrame, chosen: pd.DataFrame) -> Figure:
    figure, axes = panels("The sample covers each domain from easy to hard", chosen.domain.nunique(), sharey=True)
    for panel, (domain, group) in zip(axes, chosen.groupby("domain"), strict=True):
        pool = bank[bank.domain == domain].sort_values(["difficulty", "item_id"])
        place = pd.Series(np.linspace(0, 100, len(pool)), pool.item_id)
        panel.plot(place, pool.difficulty, ".", color="#cccccc", label="not sampled")
        for role, style, size in (("judged", "o", 4), ("example", "*", 11)):
            drawn = group[group.role == role]
            panel.plot(place[drawn.item_id], drawn.difficulty, style, ms=size, label=role)
        panel.set_title(label(domain))
    axes[0].legend()
    figure.supxlabel("percentile of difficulty in the domain")
    figure.supylabel("Rasch difficulty (logits)")
    return figure


def calls(judged: int) -> Figure:
    figure, (axes,) = panels("All pairs grow with the square of the items", size=(6.5, 2.2))
    items = np.arange(2, max(61, judged + 1))
    axes.plot(items, items * (items - 1) / 2, label="pairwise")
    axes.plot(items, items, label="absolute")
    axes.axvline(judged, color=GREY, linewidth=0.8, label="this study's largest domain")
    axes.set(xlabel="judged items in a domain", ylabel="calls per condition")
    axes.legend()
    return figure


def soft_and_hard(judgements: pd.DataFrame) -> Figure:
    """How finely the absolute answers separate the items."""
    absolute = judgements[judgements.format == "absolute"]
    figure, axes = panels(
        "Items with the same hard answer get different soft ones", absolute.judge.nunique(), sharey=True
    )
    for panel, (judge, group) in zip(axes, absolute.groupby("judge", sort=False), strict=True):
        panel.axline((0, 0), slope=1, color=GREY, linewidth=0.8)
        panel.plot(group.hard, group.soft, "o", ms=3, alpha=0.35)
        kind = (
            "no soft values" if group.soft.isna().all() else "sampled" if group.sampled.any() else "log-probabilities"
        )
        panel.set(title=f"{judge} ({kind})", xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), xlabel="hard proportion correct")
    axes[0].set_ylabel("soft proportion correct")
    return figure


def scores(estimates: pd.DataFrame, title: str) -> Figure:
    """One configuration's scores against the Rasch difficulties. Ranks, since those are what Spearman sees."""
    figure, axes = panels(title, estimates.domain.nunique())
    for panel, (domain, items) in zip(axes, estimates.groupby("domain"), strict=True):
        for number, (judge, group) in enumerate(items.groupby("judge", sort=False)):
            marker, alpha = ("x", 0.5) if number else ("o", 1)  # the first judge stands out
            panel.plot(group.difficulty.rank(), group.score.rank(), marker, ms=4.5, alpha=alpha, label=judge)
        panel.set_title(label(domain))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.supxlabel("rank by Rasch difficulty (1 is easiest)")
    figure.supylabel("rank by the judge")
    return figure
