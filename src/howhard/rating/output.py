"""Ratings on disk: tables, and a report that stays one page however many items there are."""

from pathlib import Path
from textwrap import shorten

import numpy as np

from howhard.files.folders import staged
from howhard.files.writer import write_csv, write_excel, write_text
from howhard.rating.findings import findings, judged_by
from howhard.rating.job import Ratings
from howhard.rating.plots import items_in_order
from howhard.report.pages import render
from howhard.report.style import png
from howhard.report.tables import rounded

MOST_ROWS = 30


def report(ratings: Ratings) -> str:
    items, reasons = ratings.items, ratings.reasons
    steps = np.unique(np.linspace(0, len(items) - 1, MOST_ROWS).round().astype(int))
    hypotheses = None
    if reasons is not None:
        applying = reasons.dropna().groupby("hypothesis", as_index=False)
        hypotheses = applying.agg(adds=("adds", "first"), items=("adds", "size")).sort_values("adds", ascending=False)
    return render(
        "ratings.html",
        f"Ratings of {len(items):,} items",
        findings=findings(ratings),
        figure=png(items_in_order(items), f"judge: {shorten(judged_by(ratings), 120)}"),
        items=items.iloc[steps].drop(columns=["score_se", "pretest"], errors="ignore"),
        count=len(items),
        domains=ratings.domains.filter(["domain", "items", "reliability", "anchors", "r", "half_width", "worth"]),
        reasons=reasons,
        hypotheses=hypotheses,
    )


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
