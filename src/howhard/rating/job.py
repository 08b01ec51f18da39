"""`howhard.rate`: from a table of items to ratings."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from howhard.errors import InputError
from howhard.explain.saved import read_hypotheses
from howhard.files.inputs import read_items
from howhard.files.plans import Plan, hashed
from howhard.files.reader import Source
from howhard.files.settings import validated
from howhard.judges.asking import FURTHER_DRAWS, gather
from howhard.judges.config import Judge, JudgeChoice, JudgeSettings, choose_judges
from howhard.judges.spending import meter_of
from howhard.paths import BUNDLED
from howhard.rating.budget import JudgeRun, hard_if_need_be, planned_calls, quote, score, share_budget
from howhard.rating.calls import Asker
from howhard.rating.evidence import pooled
from howhard.rating.formats import DEFAULT_FORMAT, design_of
from howhard.rating.reasons import reason_requests, reasons_for
from howhard.rating.scale import on_scale
from howhard.rating.screen import require_passed, screen_calls, screen_results
from howhard.study.settings import Context

EXAMPLE = BUNDLED / "data" / "example" / "new_items.csv"
COLUMNS = ["item_id", "score", "se", "rank", "difficulty", "low", "high", "p_correct", "score_se"]


@dataclass(frozen=True)
class Ratings:
    """A larger `score`, `rank` or `difficulty` is harder, and each domain is its own scale."""

    items: pd.DataFrame  # the rows of ratings.csv
    domains: pd.DataFrame  # what each domain's anchors show
    judges: pd.DataFrame  # for each judge and domain: calls, unanswered, position bias and consistency
    screen: pd.DataFrame | None
    format: str
    reasons: pd.DataFrame | None = None  # domain, item_id, hypothesis, adds


def _tables(items: pd.DataFrame, scores: list[dict[str, pd.DataFrame]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    tables, rows = [], []
    for domain, group in items.groupby("domain"):
        nothing = pd.DataFrame(index=group.item_id, columns=["score", "se"], dtype=float)
        ratings, found = on_scale(group, pooled([judged.get(str(domain), nothing) for judged in scores]))
        tables.append(group[["item_id", "domain", "text"]].join(ratings, on="item_id"))
        rows.append({"domain": domain} | found)
    table = pd.concat(tables).sort_values(["domain", "rank", "item_id"], ignore_index=True)
    if table.known.isna().all():
        table = table.drop(columns="known")
    return table.filter([*COLUMNS, "known", "pretest", "domain", "text"]), pd.DataFrame(rows)


def rate(
    items: Source,
    judge: JudgeChoice = None,
    *,
    budget: int | None = None,
    format: str = DEFAULT_FORMAT,
    screen: bool = True,
    hypotheses: str | Path | None = None,
    plans: str | Path | None = None,
    replan: bool = False,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    judge_settings: JudgeSettings | None = None,
    domains: Mapping[str, Context] | None = None,
    **context: Any,
) -> Ratings:
    """Rate `items`: a table or file with item_id and text, or "example" for the bundled one.

    Items with a `difficulty` (and perhaps its `se`) or a `p_correct` are anchors. Several judges are
    pooled. `budget` bounds all calls; by default each judge gets three per item, and the screen.
    With a folder for `plans`, a later run on more items keeps every earlier call.
    `context` is audience, subject, task_format and time_limit; `domains` gives some domains their own.
    """
    judges = list({one.id: one for one in choose_judges(judge, judge_settings)}.values())
    source = EXAMPLE if isinstance(items, str | Path) and str(items) == "example" else items
    table = read_items(source, columns)
    saved = read_hypotheses(Path(hypotheses)) if hypotheses else None
    # One item alone has nothing to be harder than.
    bank = {str(d): sorted(ids) for d, ids in table.groupby("domain").item_id if len(ids) > 1}
    if not bank:
        raise InputError("A rating is relative, so a domain needs at least two items; none has.")
    common = validated(Context, context, "the context")
    contexts = {domain: (domains or {}).get(domain, common) for domain in bank}
    texts = dict(zip(zip(table.domain, table.item_id, strict=True), table.text, strict=True))
    shipped = None if isinstance(source, pd.DataFrame) else Path(source).with_suffix(".plans")
    matching = [] if saved is None else reason_requests(saved, table)

    def prepare(one: Judge, budget: int | None) -> JudgeRun:
        if budget is not None:  # a call that timed out may be billed, and its repeat is not in the plan
            one = one.model_copy(update={"max_calls": min(one.max_calls, meter_of(one).calls + budget)})
        design = design_of(one, format, seed)
        settings = {"judge": one.id, "kinds": design.kinds, "seed": seed, "context": common.model_dump()}
        # Other settings have another file, so no plan is ever applied to the wrong judge or format.
        name = f"{'-'.join(design.kinds)}-{hashed(settings):015x}.json"
        plan = Plan(Path(plans, name) if plans else None, settings, shipped / name if shipped else None)
        calls = [] if replan else planned_calls(plan)
        return JudgeRun(Asker(one, texts, contexts), design, plan, calls, screen_calls(design.kinds if screen else []))

    def attempt(judges: list[Judge], budget: int | None) -> Ratings:
        runs = [prepare(one, budget) for one in judges]
        budgets = share_budget(bank, runs, budget, len(matching) * (1 + FURTHER_DRAWS))
        shares, screened = list(zip(runs, budgets, strict=True)), None
        if any(one.dry_run for one in judges):
            gather([partial(quote, bank, s, calls, matching if s is runs[0] else []) for s, calls in shares])
        if screen:
            screened = pd.concat(gather([partial(screen_results, s.judge, s.design.kinds) for s in runs]))
            require_passed(screened)
        scores, diagnostics = zip(*gather([partial(score, bank, s, calls) for s, calls in shares]), strict=True)
        why = None if saved is None else reasons_for(runs[0].judge, saved, table)
        return Ratings(*_tables(table, list(scores)), pd.concat(diagnostics, ignore_index=True), screened, format, why)

    return hard_if_need_be(attempt, judges, budget)
