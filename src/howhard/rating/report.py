"""The report for an item writer: whether to trust the ratings, then the items, then the statistics."""

from functools import cache
from textwrap import shorten
from typing import Any

import pandas as pd

from howhard.files.columns import ITEMS_ONLY
from howhard.files.pictures import MARK, as_jpeg, picture_path
from howhard.judges.items import whole_items
from howhard.rating import findings
from howhard.rating.job import COLUMNS, Ratings
from howhard.rating.plots import items_in_order
from howhard.report.pages import render
from howhard.report.style import png
from howhard.report.tables import with_interval

EXTREMES, MOST_FLAGGED = 5, 20  # items that the top of the page names
PICTURE_SIDE = 900


def _estimate(row: dict[str, Any], unit: str) -> str:
    """The item's rating in words, on the best scale that there is for it."""

    def given(name: str) -> bool:
        return pd.notna(row.get(name))

    said = []
    if given("difficulty"):
        said.append(f"difficulty {with_interval(row['difficulty'], row['low'], row['high'])} {unit}")
    if given("p_correct"):
        said.append(f"{row['p_correct']:.0%} right [{row['p_low']:.0%}, {row['p_high']:.0%}]")
    elif given("p_judge"):
        said.append(f"the judge's own estimate: {row['p_judge']:.0%} right")
    elif not said and given("score"):
        said.append(f"score {row['score']:z.2f}")
    if given("known") or given("known_p"):
        said.append(f"known: {row['known']:z.2f}" if given("known") else f"known: {row['known_p']:.0%} right")
    return " · ".join(said)


def _cards(ratings: Ratings) -> list[dict[str, Any]]:
    """What the page shows of each item, the hardest of each domain first."""

    @cache
    def picture(label: str) -> bytes | str:
        path = picture_path(label)
        return as_jpeg(path.read_bytes(), PICTURE_SIDE) if path else f"[picture {label}]"

    def pieces(text: str) -> list[str | bytes]:
        """The text, cut where a picture stands."""
        return [picture(piece) if place % 2 else piece for place, piece in enumerate(MARK.split(text))]

    items = ratings.items.sort_values(["domain", "rank"], ascending=[True, False], kind="stable")
    shares = ratings.options.set_index(["domain", "item_id", "option"]).share.to_dict()
    rated = ratings.domains.set_index("domain").rated.to_dict()
    users_columns = [name for name in items if name not in [*COLUMNS, *ITEMS_ONLY, "pictures"]]
    reasons: dict[tuple[str, str], list[tuple[str, float]]] = {}
    for reason in [] if ratings.reasons is None else ratings.reasons.dropna().itertuples():
        reasons.setdefault((reason.domain, reason.item_id), []).append((reason.hypothesis, reason.adds))
    cards = []
    for number, (row, item) in enumerate(zip(items.to_dict("records"), whole_items(items), strict=True)):
        key = row["domain"], row["item_id"]
        right = item.answer.strip("()").split(", ")
        options = [(letter, pieces(text), letter in right, shares.get((*key, letter))) for letter, text in item.options]
        cards.append(
            {
                "number": number,
                "id": row["item_id"],
                "domain": row["domain"],
                "rank": None if pd.isna(row["rank"]) else row["rank"],
                "of": rated[row["domain"]],
                "estimate": _estimate(row, ratings.unit),
                "flag": row["flag"],
                "pretest": row["pretest"],
                "start": " ".join(MARK.sub("[picture]", row["text"] or item.text).split()),
                "stem": pieces(item.stem),
                "options": options,
                "answer": "" if options else item.answer,
                "columns": [(name, row[name]) for name in users_columns if pd.notna(row[name])],
                "reasons": reasons.get(key, []),
            }
        )
    return cards


def report(ratings: Ratings) -> str:
    cards, domains = _cards(ratings), ratings.domains
    usable = set(domains.domain[domains.flag == ""])
    ranked = [card for card in cards if card["rank"] and card["domain"] in usable]
    ranked.sort(key=lambda card: (card["rank"] - 0.5) / card["of"])
    count = min(EXTREMES, len(ranked) // 2)
    return render(
        "ratings.html",
        f"Ratings of {len(cards):,} items",
        script="items.js",
        verdict=findings.verdict(ratings),
        warning=len(usable) < len(domains),
        notes=[*findings.on_predictors(ratings), *ratings.notes],
        hardest=ranked[::-1][:count],
        easiest=ranked[:count],
        flagged=[card for card in cards if card["flag"] and (card["domain"] in usable or not card["rank"])],
        most_flagged=MOST_FLAGGED,
        steps=findings.next_steps(ratings),
        cards=cards,
        several_domains=len(domains) > 1,
        details=findings.details(ratings),
        figure=png(items_in_order(ratings.items, ratings.unit), f"judge: {shorten(findings.judged_by(ratings), 120)}"),
        domains=domains[["domain", "items", "rated", "reliability", "anchors", "r", "flag"]],
        predictors=ratings.predictors[["weight", "r_anchors"]].reset_index(names="predictor"),
        agreement=ratings.agreement.reset_index(names=""),
        has_reasons=ratings.reasons is not None,
    )
