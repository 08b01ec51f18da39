"""Figures draw the numbers of their tables, each in the row that names it."""

import pandas as pd
import pytest

from howhard.agreement.plots import headline
from howhard.editing.plots import plot_hypotheses, plot_models
from howhard.editing.shifts import effects
from howhard.explain.plots import plot_effects, plot_methods
from howhard.rating.validation_plots import agreement_by_domain
from howhard.report.tables import committed, with_interval


def drawn(figure):
    """A row per dot: the label of its row, its value, and the ends of its interval."""
    axes = figure.axes[0]
    labels = [label.get_text().replace("\n", " ") for label in axes.get_yticklabels()]
    bars = [bar for lines in axes.collections for bar in lines.get_segments() if len(bar) and bar[0][1] == bar[1][1]]
    ends = {round(bar[0][1], 6): tuple(bar[:, 0]) for bar in bars}
    dots = [dot for line in axes.lines if line.get_marker() in "o<>sD" for dot in line.get_xydata()]
    rows = [(labels[round(y)], x, *ends[round(y, 6)]) for x, y in dots if round(y, 6) in ends]
    return pd.DataFrame(rows, columns=["label", "value", "low", "high"])


def assert_shows(dots, label, expected):
    rows = dots[dots.label.str.startswith(label)][["value", "low", "high"]]
    assert any(list(row) == pytest.approx(list(expected)) for row in rows.to_numpy()), label


def test_agreement():
    table = committed("children/headline").dropna(subset="low")
    dots = drawn(headline(table))
    for row in table.itertuples():
        assert_shows(dots, row.domain.replace("_", " "), (row.rho, row.low, row.high))


def test_validation():
    table = committed("naep/validation")
    dots = drawn(agreement_by_domain({"naep": table}, "title"))
    for row in table.query("anchors == 0 and method in ['default', 'text length']").itertuples():
        assert_shows(dots, row.domain.replace("_", " "), (row.rho, row.low, row.high))


def test_hypotheses_and_methods():
    effects, methods = committed("gsm8k/hypotheses").dropna(subset="low"), committed("gsm8k/prediction")
    dots = drawn(plot_effects(effects, "a judge"))
    for row in effects.itertuples():
        assert_shows(dots, row.hypothesis[:40], (row.sep, row.low, row.high))
    dots = drawn(plot_methods({"gsm8k": methods}, "a judge"))
    for row in methods.itertuples():
        assert_shows(dots, row.method.removesuffix(" + hypotheses"), (row.r2, row.low, row.high))


def test_edits():
    outcomes = committed("bbh/edit_outcomes")
    dots = drawn(plot_models({"bbh": outcomes}, "a judge"))
    for row in effects(outcomes)[["shift", "low", "high"]].to_numpy()[:2]:
        assert_shows(dots, "whole panel", 100 * row)


def test_edits_without_an_accepted_paraphrase_have_nothing_to_draw():
    outcomes = committed("bbh/edit_outcomes").query("direction != 'paraphrase'")
    for figure in (plot_models({"bbh": outcomes}, "a judge"), plot_hypotheses(outcomes, "a judge")):
        assert not figure.axes[0].texts  # each drawn effect ends in its number of edits


def test_an_interval_in_words():
    assert with_interval(0.731, -0.001, 0.8) == "0.73 [0.00, 0.80]"
    assert with_interval(0.04, float("nan"), float("nan"), signed=True) == "+0.04"
