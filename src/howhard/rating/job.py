"""`howhard.rate`: from a bank of items to ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howhard.explain.saved import read_hypotheses
from howhard.files.columns import ID, KNOWN
from howhard.files.inputs import read_items
from howhard.files.reader import Source, source_name
from howhard.files.settings import validated
from howhard.judges.config import JudgeChoice, JudgeSettings, choose_judges
from howhard.paths import BUNDLED
from howhard.rating.anchors import with_anchors
from howhard.rating.evidence import proportion_correct
from howhard.rating.formats import planned_format
from howhard.rating.judging import Asking, Judged, judge_items
from howhard.rating.list_rounds import LIST_SIZE
from howhard.rating.options import option_flags, option_shares
from howhard.rating.pilot import pilot_log, read_pilot, with_pilot
from howhard.rating.predictors import predictors_of, user_columns
from howhard.rating.scale import Scaled, as_proportions, on_scale
from howhard.stats.weighing import weighted_mean
from howhard.study.settings import Context

EXAMPLE = BUNDLED / "data" / "example" / "new_items.csv"
RECOMMENDED_ANCHORS = 20
COLUMNS = ["item_id", "score", "se", "rank", "difficulty", "low", "high", "p_correct", "score_se", "p_low", "p_high"]
COLUMNS += ["p_judge", "known", "known_se", "known_p", "answers", "pretest", "flag", "domain", "text"]


@dataclass(frozen=True)
class Ratings:
    """A larger `score`, `rank` or `difficulty` is harder, and each domain is its own scale."""

    items: pd.DataFrame  # the rows of ratings.csv, with the labels of each item's `pictures`
    domains: pd.DataFrame  # what each domain's anchors show
    judges: pd.DataFrame  # for each judge and domain: its calls, their faults, its weight and its r with the anchors
    screen: pd.DataFrame | None
    format: str
    reasons: pd.DataFrame | None  # domain, item_id, hypothesis, adds
    options: pd.DataFrame  # domain, item_id, option, is_key, share
    predictors: pd.DataFrame  # by judge, column or other predictor: weight, r_anchors and p
    agreement: pd.DataFrame  # the correlations among the judges, within domains
    unit: str  # of `difficulty`
    notes: list[str]  # on what was left out, and why


def _to_pretest(table: pd.DataFrame) -> pd.Index:
    """One domain's items that bring its anchors to twenty, from the easiest to the hardest at even steps."""
    is_anchor = table.known.notna() | table.known_p.notna()
    new = table.score[~is_anchor].dropna().sort_values(kind="stable").index
    count = np.clip(RECOMMENDED_ANCHORS - is_anchor.sum(), 0, len(new))
    return new[np.linspace(0, len(new) - 1, count).round().astype(int)]


def _flags(items: pd.DataFrame, scaled: Scaled, options: pd.DataFrame) -> list[str]:
    """For each item, all that a user should know of it, or nothing."""
    of_options, of_domain = option_flags(options), dict(zip(scaled.domains.domain, scaled.domains.flag, strict=True))
    causes = items.reindex(columns=["unusable"]).unusable.astype("str")
    causes = causes.fillna("it is alone in its domain, or got no usable answer")
    flags = []
    for domain, item, score, cause in zip(items.domain, items.item_id, scaled.scores.score, causes, strict=True):
        found = [f"not rated: {cause}"] if pd.isna(score) else [of_domain[domain], *of_options.get((domain, item), [])]
        flags.append("; ".join(filter(None, found)))
    return flags


def _ratings_table(items: pd.DataFrame, scaled: Scaled, added: pd.DataFrame) -> pd.DataFrame:
    """Our columns, without those that would be blank throughout, and then the rest of each item."""
    table = scaled.scores.join(added).assign(known=items.difficulty, known_se=items.se, known_p=items.p_correct)
    order = table.score
    for kind, estimates in reversed(scaled.estimates.items()):
        order = estimates.difficulty.fillna(order) if "answers" in added else order
        if kind == "p_correct":
            table = table.join(as_proportions(estimates))
        else:
            on_line = estimates.difficulty.notna()
            table["score_se"] = table.se.where(on_line)
            table = table.assign(**estimates[["difficulty", "low", "high"]], se=estimates.se.where(on_line, table.se))
    table["rank"] = order.groupby(items.domain).rank(method="min").astype("Int64")
    chosen = [row for _, rows in table.groupby(items.domain) for row in _to_pretest(rows)]
    table = table.assign(pretest=table.index.isin(chosen), **items[["item_id", "domain", "text"]])
    ours = [name for name in COLUMNS if name in table and (name in COLUMNS[:4] or table[name].notna().any())]
    rest = items.drop(columns=[*ID, "text", *KNOWN, "unusable"], errors="ignore")
    rest = rest.rename(columns={name: f"{name} (yours)" for name in COLUMNS})
    return table[ours].join(rest).sort_values(["domain", "rank", "item_id"], ignore_index=True)


def ratings_of(
    items: pd.DataFrame,
    judged: Judged,
    columns: pd.DataFrame | None = None,
    pilot: pd.DataFrame | None = None,
    own_scale: bool = False,
    notes: Sequence[str] = (),
) -> Ratings:
    """Weigh the judges and the user's `columns` on the anchors, and update with the log of a `pilot`."""
    predictors = predictors_of(items, judged, items[[]] if columns is None else columns)
    added = pd.DataFrame(index=items.index)
    if pilot is None:
        scaled = on_scale(items, predictors)
    else:
        scaled, on_pilot = with_pilot(items, predictors, pilot, not own_scale)
        notes = [*notes, *on_pilot]
        added["answers"] = pilot.item_id.value_counts().reindex(items.index, fill_value=0)
    weights = scaled.predictors.weight[predictors.judges.columns]
    options = option_shares(items, judged.lines, weights)
    if judged.format == "list":
        added["p_judge"] = proportion_correct(weighted_mean(predictors.judges.to_numpy(), weights.to_numpy()))
    added["flag"] = _flags(items, scaled, options)
    return Ratings(
        items=_ratings_table(items, scaled, added),
        domains=scaled.domains,
        judges=judged.diagnostics.join(scaled.predictors[["weight", "r_anchors"]], on="judge"),
        screen=judged.screen,
        format=judged.format,
        reasons=judged.reasons,
        options=options,
        predictors=scaled.predictors,
        agreement=predictors.scores.corr(),
        unit="points on your scale" if own_scale else "logits",
        notes=list(notes),
    )


def source_of(items: Source) -> Source:
    """The bundled file for "example", and otherwise the source as it is."""
    return EXAMPLE if isinstance(items, str | Path) and str(items) == "example" else items


def items_to_rate(source: Source, columns: Mapping[str, str] | None = None) -> tuple[pd.DataFrame, list[str]]:
    """The items with all their columns, and what a reader of their ratings must know about the file."""
    table = read_items(source, columns, others=True)
    notes, table.attrs = table.attrs["notes"], {}
    if source is EXAMPLE:
        notes.append("This is the bundled example: its known difficulties are those of SIMULATED pupils.")
    return table, notes


def asking_for(source: Source, plans: str | Path | None, format: str | None, **options: Any) -> Asking:
    """How to ask about the items in `source`. Without a `format`, that of a saved plan holds, or else the default."""
    folder = Path(plans) if plans else None
    shipped = None if isinstance(source, pd.DataFrame) else Path(source).with_suffix(".plans")
    return Asking(format or planned_format(folder, shipped), plans=folder, shipped_plans=shipped, **options)


def rate(
    items: Source,
    judge: JudgeChoice = None,
    *,
    budget: int | None = None,
    format: str | None = None,
    list_size: int = LIST_SIZE,
    screen: bool = True,
    anchors: Source | None = None,
    anchor_scale: str | None = None,
    use_flagged: bool = False,
    predictors: Sequence[str] = (),
    responses: Source | None = None,
    hypotheses: str | Path | None = None,
    plans: str | Path | None = None,
    replan: bool = False,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    judge_settings: JudgeSettings | None = None,
    domains: Mapping[str, Context] | None = None,
    **context: Any,
) -> Ratings:
    """Rate `items`: a table, a file, or "example" for the bundled one. docs/rating.md describes each option.

    Items with a `difficulty` or a `p_correct`, there or in `anchors`, set the scale and weigh the judges and
    `predictors`. `responses` are a pilot's answers. With a folder for `plans`, a later run keeps every earlier
    call. `context` is audience, subject, task_format and time_limit; `domains` gives some domains their own.
    """
    judges = list({one.id: one for one in choose_judges(judge, judge_settings)}.values())
    # Every input is read and checked before the first call.
    source = source_of(items)
    table, notes = items_to_rate(source, columns)
    table, on_anchors = with_anchors(table, source, anchors, anchor_scale, use_flagged)
    numeric = user_columns(table, [predictors] if isinstance(predictors, str) else predictors, source_name(source))
    pilot, on_pilot = (
        (None, []) if responses is None else pilot_log(table, read_pilot(table, responses), source_name(responses))
    )
    saved = read_hypotheses(Path(hypotheses)) if hypotheses else None
    options = {"budget": budget, "screen": screen, "seed": seed, "list_size": list_size, "replan": replan}
    contexts = {"context": validated(Context, context, "the context"), "domains": domains or {}}
    judged = judge_items(table, judges, asking_for(source, plans, format, **options, **contexts), saved)
    return ratings_of(table, judged, numeric, pilot, anchor_scale == "own", [*notes, *on_anchors, *on_pilot])
