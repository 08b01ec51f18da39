"""What a reader of the ratings must know, in sentences, for the terminal, the report and the notebook."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from howhard.rating.job import Ratings
from howhard.rating.scale import RECOMMENDED_ANCHORS
from howhard.report.tables import with_interval
from howhard.stats.anchors import ALPHA, LEAST_ANCHORS
from howhard.stats.inputs import listing

MOST_DOMAINS = 8  # that get sentences of their own
LOW_RELIABILITY = 0.5


def judged_by(ratings: Ratings) -> str:
    return "; ".join(ratings.judges.note.unique())


def _on_judges(ratings: Ratings) -> list[str]:
    sentences = []
    for name, rows in ratings.judges.groupby("judge", sort=False):
        sentence = f"{name} ({rows.note.iloc[0]}) took {rows.calls.sum():,} calls in the {ratings.format} format"
        if ratings.screen is None:
            sentence += ", and was not screened."
        else:
            screen = ratings.screen[ratings.screen.judge == name]
            sentence += f", after passing the screen with {screen.right.sum()} of {screen.of.sum()} right."
        if rows.unusable.any():
            sentence += f" {rows.unusable.sum():,} replies held no usable answer."
        if rows.failed.any():
            sentence += f" {rows.failed.sum():,} calls failed; the same command asks them again."
        if len(compared := rows.dropna(subset="position")):
            weight = compared.position_se**-2
            position, reach = np.average(compared.position, weights=weight), 1.96 / np.sqrt(weight.sum())
            bias, low, high = 100 * expit([position, position - reach, position + reach])
            sentence += (
                " Position bias, which the fit removes: of two equal items it calls the first harder "
                f"in {with_interval(bias, low, high, decimals=0)} of 100 calls."
            )
        if len(tested := rows.dropna(subset="consistency")):
            share = np.average(tested.consistency, weights=tested.calls)
            sentence += f" Consistency: its earlier answers predict {share:.0%} of its comparisons (chance: 50%)."
        sentences.append(sentence)
    return sentences


def _on_anchors(row: Any) -> str:
    if row.anchors < LEAST_ANCHORS or pd.isna(row.p_value):
        return f"{row.anchors} anchors give no scale: it takes {LEAST_ANCHORS} unlike ones."
    p = "p < 0.001" if row.p_value < 0.001 else f"p = {row.p_value:.3f}"
    test = f"the {row.anchors} anchors (r = {row.r:.2f}, one-sided {p}; the test asks for p < {ALPHA})"
    if row.p_value > 1 - ALPHA:
        return f"The scores run BACKWARDS on {test}. Do not use them."
    if not row.calibrated:
        return f"The scores do not track {test}, so no difficulties are given, and the order is in doubt."
    return (
        f"The scores track {test}. A typical 95% interval is ±{row.half_width:.2f} logits, the judge's "
        f"own error included. One rating is worth about {row.worth:.0f} pupils' answers; the anchors' spread "
        f"alone is worth {row.worth_without_judge:.0f}. Proportions correct take ability to have "
        f"SD {row.ability_sd:.2f}."
    )


def findings(ratings: Ratings) -> list[str]:
    domains, items = ratings.domains, ratings.items

    def among(chosen: Any) -> str:
        return f" in {listing(domains.domain[chosen])}" if len(domains) > 1 else ""

    sentences = _on_judges(ratings)
    # Domains whose anchors speak against the judge come first.
    anchored = domains[domains.anchors > 0].sort_values("p_value", ascending=False, kind="stable")
    for row in anchored[:MOST_DOMAINS].itertuples():
        sentences.append(f"{row.domain}: {_on_anchors(row)}" if len(domains) > 1 else _on_anchors(row))
    if len(anchored) > MOST_DOMAINS:
        sentences.append(f"domains.csv has the other {len(anchored) - MOST_DOMAINS} domains with anchors.")
    if (relative := ~domains.calibrated).any():
        sentences.append(
            f"The scores{among(relative)} are relative: they have mean 0 and SD 1 in each domain. "
            "Their se is comparison noise only: it leaves out the judge's own error, which can be much "
            "larger. Their validity is unknown until anchors confirm it."
        )
    if (noisy := (domains.reliability < LOW_RELIABILITY) & (domains.rated > 0)).any():
        sentences.append(f"The answers{among(noisy)} hardly tell the items apart: the order is mostly noise.")
    if items.se[items.score.notna()].isna().any():
        sentences.append("One estimate per item shows no noise, so se is blank.")
    if len(unrated := items.item_id[items.score.isna()]):
        sentences.append(
            f"Not rated, being alone in their domain or linked to it by no usable answer: {listing(unrated)}."
        )
    if items.pretest.any():
        sentences.append(
            f"For a scale, {RECOMMENDED_ANCHORS} anchors a domain are recommended. The column pretest marks "
            f"{items.pretest.sum():,} items to try on pupils, spread from the easiest to the hardest."
        )
    return sentences
