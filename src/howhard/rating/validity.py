"""How good ratings are: their agreement with known difficulties, and their error once anchors give a scale."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from howhard.files.columns import ID, SHARES
from howhard.judges.items import whole_items
from howhard.rating.anchors import without_flagged
from howhard.rating.evidence import proportion_correct
from howhard.rating.judging import Judged
from howhard.rating.options import option_shares
from howhard.rating.predictors import LEAST_TEXT_ANCHORS, Predictors, predictors_of, user_columns
from howhard.rating.scale import as_proportions, on_scale
from howhard.rating.validation import DEFAULT, Trial
from howhard.stats.bootstrap import bootstrap_spearman, interval
from howhard.study.baselines import BASELINES, NO_MODEL
from howhard.study.settings import Study

COLUMNS = ["judge", "method", "domain", "anchors", "rho", "low", "high", "rmse", "coverage", "n_items", "calls"]
COLUMNS += ["prompt_tokens", "scaled", "lead", "lead_low", "lead_high"]
LEAST_HELD_OUT = 8  # items of a domain that must be left besides its anchors


def _truth(items: pd.DataFrame) -> pd.Series:
    """The known values, as numbers that grow with difficulty."""
    return items.difficulty.fillna(-items.p_correct)


def _without_anchors(items: pd.DataFrame) -> pd.DataFrame:
    return items.assign(difficulty=np.nan, se=np.nan, p_correct=np.nan)


def _with_mean(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the domains, and then their mean, which has the sums of the counts."""
    counts = table.filter(["n_items", "calls", "prompt_tokens"]).sum(min_count=1)
    return pd.concat([table, (table.mean().to_frame("mean").T).assign(**counts)]).rename_axis("domain")


def _costs(judged: Judged) -> pd.DataFrame:
    """Calls and prompt tokens by domain. The row `mean` has the totals, with the screen."""
    costs = judged.diagnostics.groupby("domain")[["calls", "prompt_tokens"]].sum()
    costs.loc["mean"] = costs.sum() + (0 if judged.screen is None else judged.screen[costs.columns].sum())
    return costs


def _agreement(study: Study, items: pd.DataFrame, trials: list[Trial]) -> pd.DataFrame:
    """The rows without anchors. `lead` is the first trial's rho minus that of the row, on the same resamples."""
    scores, extras = {}, {}
    for trial in trials:
        predictors = predictors_of(items, trial.judged, items[[]])
        scaled, name = on_scale(_without_anchors(items), predictors), (trial.judge, trial.method)
        scores[name], extras[name] = scaled.scores.score, _costs(trial.judged)
        if trial.judged.format == "list" and items.p_correct.notna().any():  # a list gives proportions unaided
            errors = (proportion_correct(predictors.judges.mean(axis=1)) - items.p_correct)[items.tested]
            extras[name] = extras[name].join(
                _with_mean((errors**2).groupby(items.domain).mean().to_frame("rmse") ** 0.5)
            )
        if len(predictors.scores.columns) > 1:
            scores |= {(rater, trial.method): score for rater, score in predictors.scores.items()}
    tested = items[items.tested]
    texts = whole_items(tested).map(lambda item: item.text)
    scores |= {(NO_MODEL, name): texts.map(rule) for name, rule in BASELINES.items()}
    long = [tested[ID].assign(condition=n, score=s, difficulty=_truth(tested)) for n, s in enumerate(scores.values())]
    result = bootstrap_spearman(pd.concat(long).sort_values("domain", kind="stable"), study.resamples, study.seed)

    def of_condition(number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        summary = result.summary[result.summary.condition == number].set_index("domain")[["rho", "n_items"]]
        draws = result.draws.xs(number, axis=1, level="condition")
        return _with_mean(summary), draws.assign(mean=draws.mean(axis=1))

    (first, first_draws), tables = of_condition(0), []
    for number, (judge, method) in enumerate(scores):
        table, draws = of_condition(number)
        table = table.join(interval(draws)).join(extras.get((judge, method), pd.DataFrame()))
        if number:
            table = table.assign(lead=first.rho - table.rho).join(interval(first_draws - draws).add_prefix("lead_"))
        tables.append(table.reset_index().assign(judge=judge, method=method, anchors=0))
    return pd.concat(tables)


def _draw_anchors(items: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.Series:
    """Whether each item is an anchor. They come from the spare items if there are any, the rated ones first."""
    pool = without_flagged(items if items.tested.all() else items[~items.tested])
    pool = pool.iloc[rng.permutation(len(pool))].sort_values("rated", ascending=False, kind="stable")
    needed = count + LEAST_HELD_OUT if items.tested.all() else count
    pool = pool[pool.groupby("domain").item_id.transform("size") >= needed]
    return pd.Series(items.index.isin(pool.groupby("domain").head(count).index), items.index)


def _held_out(items: pd.DataFrame, anchor: pd.Series, predictors: Predictors, text: bool) -> pd.DataFrame:
    """One draw of anchors: rho, squared error and coverage on the other items, by domain."""
    used = items.rated | anchor
    part = Predictors(*(table[used] for table in vars(predictors).values()))
    scaled = on_scale(items.where(anchor, _without_anchors(items))[used], part, text)
    (kind, estimates), *_ = scaled.estimates.items()
    if kind == "p_correct":
        value, low, high = (as_proportions(estimates)[name] for name in ("p_correct", "p_low", "p_high"))
    else:
        # The intervals are for true difficulties, and a known value may have an error of its own.
        reach = np.hypot((estimates.high - estimates.low) / 2, 1.96 * items.se.fillna(0))
        value, low, high = estimates.difficulty, estimates.difficulty - reach, estimates.difficulty + reach
    known = items[kind]
    rows = items[["domain"]].assign(score=scaled.scores.score, truth=_truth(items), squared=(value - known) ** 2)
    rows["coverage"] = ((low <= known) & (known <= high)).astype(float).where(rows.squared.notna())
    groups = rows[items.tested & ~anchor & anchor.groupby(items.domain).transform("any")].groupby("domain")
    table = groups[["squared", "coverage"]].mean().assign(n_items=groups.score.count())
    rho = {domain: part.score.corr(part.truth, method="spearman") for domain, part in groups}
    return table.assign(rho=pd.Series(rho), scaled=table.squared.notna())


def _with_anchors(
    study: Study, items: pd.DataFrame, methods: dict[tuple[str, str], tuple[Predictors, bool]]
) -> pd.DataFrame:
    """The rows with anchors: means over random choices of them, which all methods share."""
    tables = []
    for count in study.validation.anchors:
        # Many anchors leave little to chance, and take long.
        repeats = math.ceil(study.validation.repeats * min(1, 25 / count)) if count < 250 else 1
        rng = np.random.default_rng([study.seed, count])
        draws = [_draw_anchors(items, count, rng) for _ in range(repeats)]
        for (judge, method), (predictors, text) in methods.items():
            text_only = predictors.judges.join(predictors.others).empty
            if draws[0].sum() >= (LEAST_TEXT_ANCHORS if text_only else 1):
                means = (
                    pd.concat([_held_out(items, anchor, predictors, text) for anchor in draws]).groupby("domain").mean()
                )
                table = _with_mean(means.assign(rmse=np.sqrt(means.squared)))
                tables.append(table.reset_index().assign(judge=judge, method=method, anchors=count))
    return pd.concat(tables) if tables else pd.DataFrame()


def validation_table(study: Study, items: pd.DataFrame, trials: list[Trial]) -> pd.DataFrame:
    """validation.csv (docs/validating.md)."""
    columns = user_columns(items, study.validation.predictors, str(study.file))
    methods = {}
    for trial in (trial for trial in trials if trial.method == DEFAULT):
        predictors = predictors_of(items, trial.judged, columns)
        methods[trial.judge, DEFAULT] = predictors, True
        if len(columns.columns):
            methods[trial.judge, "judge alone"] = replace(predictors, others=columns[[]]), False
    if len(columns.columns):
        methods[NO_MODEL, "predictors alone"] = predictors_of(items, None, columns), False
    methods[NO_MODEL, "text alone"] = predictors_of(items, None, columns[[]]), True
    table = pd.concat([_agreement(study, items[items.rated], trials), _with_anchors(study, items, methods)])
    counts = dict.fromkeys(["n_items", "calls", "prompt_tokens"], "Int64")
    return table.reindex(columns=COLUMNS).round(dict.fromkeys(counts, 0)).astype(counts).reset_index(drop=True)


def distractor_table(items: pd.DataFrame, trials: list[Trial]) -> pd.DataFrame:
    """For items with real shares (share_a, share_b, ...): how often a judge names the most chosen wrong option.

    If it gives several options its largest share, each counts for its part.
    """
    tested = items[items.tested]
    real = user_columns(tested, tested.columns.intersection(SHARES), "The items")
    real.index = pd.MultiIndex.from_frame(tested[ID])
    real = real.rename(columns=lambda name: name[-1].upper()).rename_axis(columns="option").stack().rename("real")
    rows = []
    for trial in trials if len(real) else []:
        equal = pd.Series(1.0, trial.judged.scores.judge.unique())
        wrong = option_shares(items, trial.judged.lines, equal).query("not is_key").join(real, on=[*ID, "option"])
        if len(wrong := wrong.dropna()):
            top = wrong[["share", "real"]] > wrong.groupby(ID)[["share", "real"]].transform("max") - 1e-9
            by_item = [wrong.domain, wrong.item_id]
            hits, chance = (
                top.real.where(top.share).astype(float).groupby(by_item).mean(),
                top.real.groupby(by_item).mean(),
            )
            rows.append((trial.judge, trial.method, hits.mean(), chance.mean(), len(hits)))
    return pd.DataFrame(rows, columns=["judge", "method", "named", "chance", "n_items"])
