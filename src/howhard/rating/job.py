"""`howhard.rate`: from a table of items to ratings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from howhard.errors import InputError
from howhard.explain.saved import read_hypotheses
from howhard.files.inputs import read_items
from howhard.files.reader import Source
from howhard.judges.asking import FURTHER_DRAWS, gather
from howhard.judges.config import Judge, choose_judges
from howhard.paths import BUNDLED
from howhard.rating.calls import Examiner
from howhard.rating.evidence import pooled
from howhard.rating.formats import DEFAULT_FORMAT, recipe_of
from howhard.rating.plan_file import PlanFile
from howhard.rating.reasons import reason_requests, reasons_for
from howhard.rating.scale import on_scale
from howhard.rating.screen import require_passed, screen_calls, screen_results
from howhard.rating.sittings import Sitting, hard_if_need_be, quote, score, share_budget
from howhard.settings import validated
from howhard.study import Context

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


def _judges(judge: str | Judge | Sequence[str | Judge] | None, settings: dict[str, Any] | None) -> list[Judge]:
    given = [judge] if isinstance(judge, str | Judge) else list(judge or [])
    if not given:
        return choose_judges(None, settings)
    judges = [j for one in given for j in ([one] if isinstance(one, Judge) else choose_judges(one, settings))]
    return list({one.id: one for one in judges}.values())


def _tables(items: pd.DataFrame, scores: list[dict[str, pd.DataFrame]]) -> tuple[pd.DataFrame, pd.DataFrame]:
    tables, rows = [], []
    for domain, own in items.groupby("domain"):
        nothing = pd.DataFrame(index=own.item_id, columns=["score", "se"], dtype=float)
        ratings, found = on_scale(own, pooled([judged.get(str(domain), nothing) for judged in scores]))
        tables.append(own[["item_id", "domain", "text"]].join(ratings, on="item_id"))
        rows.append({"domain": domain} | found)
    table = pd.concat(tables).sort_values(["domain", "rank", "item_id"], ignore_index=True)
    if table.known.isna().all():
        table = table.drop(columns="known")
    return table.filter([*COLUMNS, "known", "pretest", "domain", "text"]), pd.DataFrame(rows)


def rate(
    items: Source,
    judge: str | Judge | Sequence[str | Judge] | None = None,
    *,
    budget: int | None = None,
    format: str = DEFAULT_FORMAT,
    screen: bool = True,
    hypotheses: str | Path | None = None,
    plans: str | Path | None = None,
    replan: bool = False,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    judge_settings: dict[str, Any] | None = None,
    domains: Mapping[str, Context] | None = None,
    **context: Any,
) -> Ratings:
    """Rate `items`: a table or file with item_id and text, or "example" for the bundled one.

    Items with a `difficulty` (and perhaps its `se`) or a `p_correct` are anchors. Several judges are
    pooled. `budget` bounds all calls; by default each judge gets three per item, and the screen.
    With a folder for `plans`, a later run on more items keeps every earlier call.
    `context` is audience, subject, task_format and time_limit; `domains` gives some domains their own.
    """
    judges = _judges(judge, judge_settings)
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

    def sitting(one: Judge, budget: int | None) -> Sitting:
        if budget is not None:  # a call that timed out may be billed, and its repeat is not in the plan
            one = one.model_copy(update={"max_calls": min(one.max_calls, one.meter.calls + budget)})
        recipe = recipe_of(one, format, seed)
        settings = {"judge": one.id, "kinds": recipe.kinds, "seed": seed, "context": common.model_dump()}
        file = PlanFile(settings, Path(plans) if plans else None, shipped, replan)
        return Sitting(Examiner(one, texts, contexts), recipe, file, screen_calls(recipe.kinds if screen else []))

    def attempt(judges: list[Judge], budget: int | None) -> Ratings:
        sittings = [sitting(one, budget) for one in judges]
        budgets = share_budget(bank, sittings, budget, len(matching) * (1 + FURTHER_DRAWS))
        shares, screened = list(zip(sittings, budgets, strict=True)), None
        if any(one.dry_run for one in judges):
            gather([partial(quote, bank, s, calls, matching * (s is sittings[0])) for s, calls in shares])
        if screen:
            screened = pd.concat(gather([partial(screen_results, s.judge, s.recipe.kinds) for s in sittings]))
            require_passed(screened)
        scores, conduct = zip(*gather([partial(score, bank, s, calls) for s, calls in shares]), strict=True)
        why = None if saved is None else reasons_for(sittings[0].judge, saved, table)
        return Ratings(*_tables(table, list(scores)), pd.concat(conduct, ignore_index=True), screened, format, why)

    return hard_if_need_be(attempt, judges, budget)
