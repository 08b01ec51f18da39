"""What a reader of the ratings must know, in sentences, for the terminal, the report and the notebook."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from howhard.rating.job import RECOMMENDED_ANCHORS, Ratings
from howhard.rating.options import BEATS_KEY, DRAWS_NOBODY
from howhard.rating.scale import BACKWARDS, NO_GAIN, NOISE
from howhard.report.tables import with_interval
from howhard.stats.anchors import ALPHA, LEAST_ANCHORS
from howhard.stats.inputs import listing

MOST_DOMAINS = 8  # that get sentences of their own
CAUSES = {
    BACKWARDS: "they run BACKWARDS, so the items known to be hard were rated easy",
    NO_GAIN: "the judge adds nothing to the anchors' mean, which predicts an item's difficulty just as well",
    NOISE: "the judge's answers hardly tell the items apart, so the order is mostly noise",
}


def judged_by(ratings: Ratings) -> str:
    return "; ".join(ratings.judges.note.unique())


def _among(ratings: Ratings, chosen: Any) -> str:
    """Names the chosen domains, unless they are all there is."""
    return "" if np.all(chosen) else f" in {listing(ratings.domains.domain[chosen])}"


def _typical_error(ratings: Ratings) -> str:
    items = ratings.items
    if "low" in items:
        return f"{(items.high - items.low).median() / 2:,.2f} {ratings.unit}"
    return f"{50 * (items.p_high - items.p_low).median():.0f} percentage points"


def verdict(ratings: Ratings) -> list[str]:
    """Whether to trust the ratings, in two sentences."""
    domains = ratings.domains[ratings.domains.rated > 0]
    if domains.empty:
        return ["No item was rated.", "The judge gave no usable answer about any of them."]
    if (bad := ratings.domains.flag != "").any():
        causes = "; ".join(CAUSES[flag] for flag in ratings.domains.flag[bad].unique())
        others = "The other domains are not affected." if (domains.flag == "").any() else ""
        return [
            f"Do not use the ratings{_among(ratings, bad)}: {causes}.",
            others or "Try another judge, or pretest the items.",
        ]
    if not (checked := ratings.domains.calibrated).any():
        why = "the anchors are too few to confirm them" if domains.anchors.any() else "nothing here has checked them"
        return [
            f"These ratings are the judge's opinion, and {why}.",
            "Use them for a first order from easy to hard, and not in place of pupils' answers.",
        ]
    confirmed = ratings.domains[checked]
    r = np.average(confirmed.r, weights=confirmed.anchors)
    unchecked = "" if domains.calibrated.all() else "; the other domains are unchecked"
    return [
        f"You can use the ratings{_among(ratings, checked)}: they agree with {confirmed.anchors.sum():,} items of "
        f"known difficulty (r = {r:.2f}){unchecked}.",
        f"A rating can be off by about {_typical_error(ratings)} either way, so it tells easy items from hard ones "
        "but cannot order close neighbours.",
    ]


def next_steps(ratings: Ratings) -> list[str]:
    items, flags, steps = ratings.items, ratings.domains.flag, []
    if (flags == BACKWARDS).any():
        steps.append("Check the anchors: a larger difficulty must mean harder, and a larger p_correct easier.")
    if len(unrated := items.item_id[items.score.isna()]):
        steps.append(f"Not rated: {listing(unrated, 20)}. The column flag says why. Mend those and rerun.")
    if count := items.flag.str.contains(BEATS_KEY).sum():
        steps.append(f"Check the key and the wording of {count:,} items in which a wrong option may beat the key.")
    if count := items.flag.str.contains(DRAWS_NOBODY).sum():
        steps.append(f"In {count:,} items an option may draw almost nobody. Consider a more tempting one.")
    if items.pretest.any():
        steps.append(
            f"Try the {items.pretest.sum():,} items marked pretest on pupils. They run from easy to hard, "
            f"and bring each domain to the {RECOMMENDED_ANCHORS} anchors that a good scale needs."
        )
    if "answers" not in items:
        steps.append("Once some pupils have answered, add their answers with --responses to sharpen the ratings.")
    return steps


def on_predictors(ratings: Ratings) -> list[str]:
    """Which judges and other predictors count, and which were given no weight."""
    if len(table := ratings.predictors) < 2:
        return []
    sentences, checked = [], table.r_anchors.notna().any()
    for name, row in table[table.weight == 0].iterrows():
        is_judge = name in ratings.agreement
        if not checked:
            cause = "it goes against the other judges" if is_judge else "only anchors can show what it is worth"
        elif is_judge and row.p > 1 - ALPHA:
            cause = f"it runs backwards on the anchors (r = {row.r_anchors:z.2f})"
        elif row.p < ALPHA:
            cause = f"it adds nothing to the others (r = {row.r_anchors:z.2f} with the anchors)"
        else:
            cause = f"it does not follow the anchors (r = {np.nan_to_num(row.r_anchors):z.2f})"
        sentences.append(f"No weight for {name}: {cause}.")
    weights = ", ".join(f"{name} {weight:z.2f}" for name, weight in table.weight[table.weight != 0].items())
    return [*sentences, f"Weights: {weights}."]


def _on_judges(ratings: Ratings) -> list[str]:
    sentences = []
    for name, rows in ratings.judges.groupby("judge", sort=False):
        sentence = f"{name} ({rows.note.iloc[0]}) took {rows.calls.sum():,} calls in the {ratings.format} format"
        if ratings.screen is None or (screen := ratings.screen[ratings.screen.judge == name]).empty:
            sentence += ", and was not screened."
        else:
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
    if pd.isna(row.p_value):
        return f"{row.anchors} anchors give no scale: it takes {LEAST_ANCHORS} unlike ones."
    p = "p < 0.001" if row.p_value < 0.001 else f"p = {row.p_value:.3f}"
    test = f"{row.anchors} anchors, r = {row.r:z.2f} (one-sided {p})."
    if not row.calibrated:
        return f"{test} That is not enough for a scale, so no difficulties are given."
    return f"{test} A rating's error is {row.error / row.error_of_mean:.0%} of that of the anchors' mean."


def details(ratings: Ratings) -> list[str]:
    """How the judges did, and what the anchors show."""
    domains, sentences = ratings.domains, _on_judges(ratings)
    # Domains whose anchors speak against the judge come first.
    anchored = domains[domains.anchors > 0].sort_values("p_value", ascending=False, kind="stable")
    for row in anchored[:MOST_DOMAINS].itertuples():
        sentences.append(f"{row.domain}: {_on_anchors(row)}" if len(domains) > 1 else _on_anchors(row))
    if len(anchored) > MOST_DOMAINS:
        sentences.append(f"domains.csv has the other {len(anchored) - MOST_DOMAINS} domains with anchors.")
    if (relative := ~domains.calibrated).any():
        sentences.append(
            f"The scores{_among(ratings, relative)} are relative: they have mean 0 and SD 1 in each domain. Their "
            "se is the noise in the answers only: it leaves out the judge's own error, which can be much larger. "
            "Their validity is unknown until anchors confirm it."
        )
    if ratings.items.se[ratings.items.score.notna()].isna().any():
        sentences.append("One estimate of an item shows no noise, so its se is blank.")
    return sentences


def findings(ratings: Ratings) -> list[str]:
    """All the sentences, the most important first."""
    return [*verdict(ratings), *on_predictors(ratings), *ratings.notes, *details(ratings), *next_steps(ratings)]
