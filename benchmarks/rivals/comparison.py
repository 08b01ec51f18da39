"""All five methods through one matcher, one selection and one regression."""

from functools import partial

import pandas as pd

from benchmarks.rivals.edisa import edisa
from benchmarks.rivals.hypogenic import hypogenic
from benchmarks.rivals.hypothesaes import hypothesaes
from benchmarks.rivals.nlparam import nlparam
from benchmarks.rivals.task import Task
from howhard.explain.discovery import Discovery
from howhard.explain.items import audience, held_out_ids
from howhard.explain.matching import match_hypotheses
from howhard.explain.plots import AGAIN, CONTRASTS
from howhard.explain.selection import stability_selection
from howhard.judges.asking import gather
from howhard.judges.config import Judge
from howhard.stats.bootstrap import estimate_and_interval, resamples_of
from howhard.stats.regression import adjusted_r2, ols_predictions, r2_draws
from howhard.study.settings import Study

METHODS = {"HypotheSAEs": hypothesaes, "HypoGeniC": hypogenic, "NLParam": nlparam, "Edisa": edisa}
RESAMPLES = 10_000


def task_of(study: Study, judge: Judge, items: pd.DataFrame, **settings: int) -> Task:
    training = items[items.split != "test"]
    plans = study.plan("rivals").with_suffix("")
    return Task(judge, training, study.explain.embedding, audience(study), plans, study.seed, **settings)


def _ranked(study: Study, task: Task, verified: pd.DataFrame, difficulty: pd.Series) -> list[str]:
    """A plan, since a last digit can swap two neighbours and with them a point of the curve."""
    ranking = task.plan(
        "ranking",
        lambda: stability_selection(verified, difficulty, study.explain, study.seed).ranking,
        verified.to_csv(lineterminator="\n"),
        study.explain.subsamples,
    )
    return ranking.hypothesis.tolist()[: task.size]


def curves(ranked: dict[str, pd.DataFrame], items: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Least squares on each method's first 1, 2, ... columns, fitted on the verification set.

    `lead` is our test R² less the method's with as many hypotheses (or all of ours), resampled in pairs.
    """
    judged = items[items.item_id.isin(pd.concat(ranked.values(), axis=1).dropna().index)]
    difficulty, test = judged.set_index("item_id").difficulty, held_out_ids(judged)
    fit = pd.Index(judged.item_id[judged.split == "verification"])
    counts = resamples_of(len(test), RESAMPLES, seed)
    draws = {
        method: [
            r2_draws(ols_predictions(x.iloc[:, :count], difficulty, fit), difficulty[test], counts)
            for count in range(1, x.shape[1] + 1)
        ]
        for method, x in ranked.items()
    }
    rows = []
    for method, x in ranked.items():
        adjusted = adjusted_r2(x.loc[fit].to_numpy(), difficulty[fit].to_numpy())
        for k, own in enumerate(draws[method]):
            lead = draws[CONTRASTS][: k + 1][-1] - own
            rows.append(
                (method, k + 1, adjusted[k], *estimate_and_interval(own), *estimate_and_interval(lead), x.columns[k])
            )
    measures = ["adjusted_r2", "r2", "low", "high", "lead", "lead_low", "lead_high"]
    table = pd.DataFrame(rows, columns=["method", "hypotheses", *measures, "added"])
    return table.assign(n_verification=len(fit), n_test=len(test))


def compare(study: Study, judge: Judge, found: Discovery, **settings: int) -> pd.DataFrame:
    """A row for each method and number of hypotheses. `settings` are those of `Task`."""
    items, task = found.items, task_of(study, judge, found.items, **settings)
    proposed = gather(partial(method, task) for method in METHODS.values())
    pools = {name: list(dict.fromkeys(pool)) for name, pool in zip(METHODS, proposed, strict=True)}

    # Shuffled, so that no method has the better places in a prompt. Ours go in too, as a control:
    # they were first matched in shorter lists.
    ours = found.matches.iloc[:, : task.size]
    everything = task.shuffled({*ours.columns}.union(*pools.values()), "match")
    matches = match_hypotheses(judge, everything, items[items.split != "generation"], task.block)
    verified = matches.loc[found.verified.index]
    ranked = {CONTRASTS: ours, AGAIN: matches[ours.columns]} | {
        name: matches[_ranked(study, task, verified[pool], found.difficulty)] for name, pool in pools.items()
    }
    sizes = {name: len(pool) for name, pool in pools.items()}
    table = curves(ranked, items, study.seed)
    pool = [sizes.get(method, found.verified.shape[1]) for method in table.method]
    return table.assign(pool=pool, rounds=task.rounds, judge=judge.name, respondents=study.respondents)
