"""Asking the judges about a bank: the screen, the calls within the budget, and each judge's scores."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import ID
from howhard.files.pictures import pictures_in
from howhard.files.plans import Plan, hashed
from howhard.judges.asking import FURTHER_DRAWS, gather
from howhard.judges.config import Judge
from howhard.judges.items import Item, items_by_id, showable
from howhard.judges.models import described
from howhard.judges.spending import estimated_tokens, meter_of, tokens_in
from howhard.rating.budget import JudgeRun, hard_if_need_be, planned_calls, quote, share_budget
from howhard.rating.calls import Answers, Asker
from howhard.rating.evidence import consistency, fit_scores, lines_of
from howhard.rating.formats import DEFAULT_FORMAT, design_for
from howhard.rating.list_rounds import LIST_SIZE, Lists
from howhard.rating.reasons import reason_requests, reasons_for
from howhard.rating.rounds import Bank, collect
from howhard.rating.screen import require_passed, screen_asker, screen_calls, screen_results
from howhard.study.settings import Context


@dataclass(frozen=True)
class Asking:
    """How the judges are asked. docs/rating.md describes these as the options of `howhard rate`."""

    format: str = DEFAULT_FORMAT
    budget: int | None = None
    screen: bool = True
    seed: int = 0
    list_size: int = LIST_SIZE
    passes: int = 2
    context: Context = field(default_factory=Context)
    domains: Mapping[str, Context] = field(default_factory=dict)  # those that have a context of their own
    prompts: Path | None = None
    plans: Path | None = None
    shipped_plans: Path | None = None  # read where `plans` has none yet
    replan: bool = False

    def __post_init__(self) -> None:
        if self.list_size < 1:
            raise InputError(f"A list needs at least one item, not {self.list_size}.")


@dataclass(frozen=True)
class Judged:
    """What the judges said. In each table, `judge` is a judge or one rater of a panel."""

    format: str
    scores: pd.DataFrame  # judge, domain, item_id, score, se; from lists also logit
    lines: pd.DataFrame  # judge, domain, item_id, p_correct, shares: each line of the replies to lists
    diagnostics: pd.DataFrame  # for each judge and domain: calls, tokens, failures, position bias and consistency
    screen: pd.DataFrame | None  # as `screen_results`, with the calls and tokens that it took
    reasons: pd.DataFrame | None  # domain, item_id, hypothesis, adds


def judge_runs(items: pd.DataFrame, judges: list[Judge], asking: Asking) -> list[JudgeRun]:
    """A run for each judge, and for each rater of a panel, with the calls that its saved plan lists."""
    whole = items_by_id(items)
    contexts = {
        str(d): asking.domains.get(str(d), asking.context).for_items(rows) for d, rows in items.groupby("domain")
    }
    lists = Lists(asking.list_size, asking.passes, {key: tokens_in(item.with_answer) for key, item in whole.items()})
    pictures, runs = any(pictures_in(item.text) for item in whole.values()), []
    for judge in judges:
        panel = judge.panel_size > 1
        for rater in range(judge.panel_size):
            # Each rater of a panel makes one pass, in a grouping of their own.
            dealt = replace(lists, passes=1) if panel else lists
            design = design_for(asking.format, judge.has_logprobs, judge.backend.waits, asking.seed + rater, dealt)
            settings = {
                "judge": judge.id,
                "kinds": design.kinds,
                "seed": design.seed,
                "context": asking.context.model_dump(),
            }
            settings |= {"list_size": dealt.size, "passes": dealt.passes} if design.lists else {}
            settings |= {"rater": rater} if panel else {}
            # Other settings have another file, so no plan is ever applied to the wrong judge or format.
            name = f"{'-'.join(design.kinds)}-{hashed(settings):015x}.json"
            path, shipped = (folder / name if folder else None for folder in (asking.plans, asking.shipped_plans))
            plan, asker = Plan(path, settings, shipped), Asker(judge, whole, contexts, asking.prompts, rater=rater)
            # A panel needs no screen: its raters are checked against each other.
            screening = screen_calls(design.kinds, pictures) if asking.screen and not panel else []
            runs.append(JudgeRun(asker, design, plan, [] if asking.replan else planned_calls(plan), screening))
    return runs


def _twins(runs: list[JudgeRun]) -> pd.DataFrame:
    """domain, item_id, `twins` (a number that identical items share), and whether this one is `asked` about."""
    whole = runs[0].asker.items
    planned = {(call.domain, item) for run in runs for call in run.calls for item in call.items}
    numbers: dict[tuple[str, Item], int] = {}
    rows = [(*key, numbers.setdefault((key[0], whole[key]), len(numbers)), key in planned) for key in sorted(whole)]
    table = pd.DataFrame(rows, columns=[*ID, "twins", "planned"])
    first = ~table.duplicated("twins") & ~table.groupby("twins").planned.transform("any")
    return table.assign(asked=table.planned | first).drop(columns="planned")


def bank_of(runs: list[JudgeRun]) -> Bank:
    """The ids to ask about, by domain. Identical items are asked once."""
    twins = _twins(runs)
    # Only a list can say anything of an item that is alone in its domain.
    least = 1 if runs[0].design.lists else 2
    bank = {str(d): list(ids) for d, ids in twins[twins.asked].groupby("domain").item_id if len(ids) >= least}
    if not bank:
        raise InputError("A rating in this format is relative, so a domain needs two different items; none has.")
    return bank


def _ask(bank: Bank, run: JudgeRun, budget: int) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """One run's scores, lines and diagnostics."""
    earlier, live = run.calls_about(bank), run.judge.backend.module is not None
    # Calls are saved before they are paid for. A recording may lack them, so its calls are saved only afterwards.
    plan, answers = collect(bank, run.design, budget, run.asker, earlier, run.add_calls if live else None)
    run.add_calls([] if live else plan[len(earlier) :])
    by_domain: dict[str, Answers] = defaultdict(dict)
    for call in plan:
        by_domain[call.domain][call] = answers.get(call)
    scores, lines, diagnostics = [], [], []
    for domain, ids in bank.items():
        given, names = by_domain[domain], {"judge": run.name, "domain": domain}
        fit = fit_scores(ids, given)
        scores.append(fit.items.reset_index(names="item_id").assign(**names))
        lines.append(lines_of(given).assign(**names))
        counts = {
            "note": described(run.judge),
            "calls": len(given),
            "prompt_tokens": sum(map(estimated_tokens, run.asker.requests(list(given)))),
            "unusable": sum(value is None for call, value in given.items() if call in answers),
            "failed": sum(call not in answers for call in given),
        }
        bias = {"position": fit.position, "position_se": fit.position_se, "consistency": consistency(ids, given)}
        diagnostics.append(names | counts | bias)
    return pd.concat(scores), pd.concat(lines), pd.DataFrame(diagnostics)


def _screen(run: JudgeRun) -> pd.DataFrame:
    requests = screen_asker(run.judge).requests(run.screening)
    costs = pd.DataFrame({"kind": [call.kind for call in run.screening], "tokens": map(estimated_tokens, requests)})
    totals = costs.groupby("kind").tokens.agg(calls="size", prompt_tokens="sum")
    return screen_results(run.judge, run.screening).join(totals, on="kind")


def _for_twins_too(table: pd.DataFrame, twins: pd.DataFrame) -> pd.DataFrame:
    """Each row again for every identical item."""
    return table.merge(twins[[*ID, "twins"]]).drop(columns=ID).merge(twins[[*ID, "twins"]]).drop(columns="twins")


def judge_items(
    items: pd.DataFrame, judges: list[Judge], asking: Asking, hypotheses: pd.DataFrame | None = None
) -> Judged:
    """Ask every judge about the items. The first judge also says which of the saved `hypotheses` apply."""
    if (shown := showable(items)).empty:
        raise InputError(f"No item can be shown whole. Of item {items.item_id.iloc[0]}, {items.unusable.iloc[0]}.")
    matching = [] if hypotheses is None else reason_requests(hypotheses, shown)

    def attempt(judges: list[Judge], budget: int | None) -> Judged:
        if budget is not None:  # a call that timed out may be billed, and its repeat is not in the plan
            judges = [j.model_copy(update={"max_calls": min(j.max_calls, meter_of(j).calls + budget)}) for j in judges]
        runs = judge_runs(shown, judges, asking)
        twins, bank = _twins(runs), bank_of(runs)
        shares = list(zip(runs, share_budget(bank, runs, budget, len(matching) * (1 + FURTHER_DRAWS)), strict=True))
        if any(judge.dry_run for judge in judges):
            gather([partial(quote, bank, run, calls, matching if run is runs[0] else []) for run, calls in shares])
        screen = None
        if screens := gather([partial(_screen, run) for run in runs if run.screening]):
            require_passed(screen := pd.concat(screens, ignore_index=True))
        asked = gather([partial(_ask, bank, run, calls) for run, calls in shares])
        scores, lines, diagnostics = (pd.concat(tables, ignore_index=True) for tables in zip(*asked, strict=True))
        scores = _for_twins_too(scores, twins).groupby(["judge", *ID], sort=False, as_index=False).mean()
        reasons = None if hypotheses is None else reasons_for(judges[0], hypotheses, shown)
        return Judged(
            asking.format, scores, _for_twins_too(lines.astype({"item_id": "str"}), twins), diagnostics, screen, reasons
        )

    return hard_if_need_be(attempt, judges, asking.budget)
