"""Ratings on disk: tables, and a report that stays one page however many items there are."""

import base64
from html import escape
from pathlib import Path
from textwrap import shorten

import numpy as np
import pandas as pd

from howhard.files.folders import staged
from howhard.files.writer import write_csv, write_excel, write_text
from howhard.notebook import rounded
from howhard.plots.rating import items_in_order
from howhard.plots.style import png
from howhard.rating.findings import findings, judged_by
from howhard.rating.job import Ratings
from howhard.report import page

MOST_ROWS = 30


def _section(title: str, table: pd.DataFrame, note: str = "") -> str:
    """At most `MOST_ROWS` rows, evenly spread."""
    if len(table) > MOST_ROWS:
        note += f" Shown: {MOST_ROWS} of {len(table):,} rows, at even steps. The CSV files have them all."
        table = table.iloc[np.linspace(0, len(table) - 1, MOST_ROWS).round().astype(int)]
    cells = rounded(table, 2).astype(object).where(table.notna(), "")
    cells = cells.map(lambda cell: f"{cell:.2f}" if isinstance(cell, float) else " ".join(str(cell).split()))
    cells = cells.map(lambda text: text if len(text) <= 160 else f"{text[:159]}…")
    with pd.option_context("display.max_colwidth", None):
        return f"<section><h2>{title}</h2><p>{note}</p><div>{cells.to_html(index=False)}</div></section>"


def report(ratings: Ratings) -> str:
    items, several = ratings.items, len(ratings.domains) > 1
    values = ["difficulty", "low", "high", "p_correct"] if "difficulty" in items else []
    values += ["score", "se"] * (not ratings.domains.calibrated.all())
    shown = items.filter([*["domain"] * several, "rank", "item_id", *values, "known", "text"])
    image = base64.b64encode(png(items_in_order(items), f"judge: {shorten(judged_by(ratings), 120)}")).decode()
    parts = [
        *(f'<p class="said">{escape(sentence)}</p>' for sentence in findings(ratings)),
        f'<img alt="The items in order of difficulty" src="data:image/png;base64,{image}">',
        _section("Items", shown, "From the easiest to the hardest."),
    ]
    if several:
        columns = ["domain", "items", "reliability", "anchors", "r", "calibrated", "half_width", "worth"]
        parts.append(_section("Domains", ratings.domains.filter(columns), "Each is its own scale."))
    if ratings.reasons is not None:
        applying = ratings.reasons.dropna().groupby("hypothesis", as_index=False)
        summary = applying.agg(adds=("adds", "first"), items=("adds", "size")).sort_values("adds", ascending=False)
        note = (
            "What each hypothesis adds was estimated in the study that found it, on that study's scale, "
            "and is no part of the ratings. reasons.csv lists them by item; "
            f"{ratings.reasons.adds.isna().sum():,} verdicts are missing."
        )
        parts.append(_section("Hypotheses that apply", summary, note))
    return page(f"Ratings of {len(items):,} items", "\n".join(parts))


def write_ratings(ratings: Ratings, out: Path) -> None:
    """All the files, or none of them."""
    with staged(out) as folder:
        write_csv(table := rounded(ratings.items, 4), folder / "ratings.csv")
        write_excel(table, folder / "ratings.xlsx")
        write_csv(rounded(ratings.domains, 4), folder / "domains.csv")
        write_csv(rounded(ratings.judges, 4), folder / "judges.csv")
        if ratings.reasons is not None:
            write_csv(rounded(ratings.reasons, 4), folder / "reasons.csv")
        write_text(report(ratings), folder / "report.html")
