"""What each format and budget keep of the agreement of all pairs, from recorded replies.

    python -m benchmarks.budget_replay example
    python -m benchmarks.budget_replay children model-labelled

The default format was chosen on `example` and in simulation, before `children` was run: see docs/rating.md.
"""

import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trials import cost_of, hold_out, study_asker, try_format
from howhard.agreement.references import ceilings
from howhard.agreement.sampling import planned_sample
from howhard.files.writer import write_csv
from howhard.judges.designs import ordered_pair
from howhard.rating.calls import Call
from howhard.rating.evidence import comparisons_of
from howhard.rating.formats import CALLS_PER_ITEM, DEFAULT_FORMAT, design_of
from howhard.rating.screen import screen_calls
from howhard.report.tables import rounded
from howhard.stats.bootstrap import bootstrap_spearman, interval
from howhard.stats.bradley_terry import fit_bradley_terry
from howhard.study.bank import calibrated_bank
from howhard.study.settings import load_study

OUT = Path(__file__).parents[1] / "figures" / "rating"
# Calls per item, as far as the recordings reach.
BUDGETS = {
    "model-labelled": {
        "mixed": (2, 3, 6),
        "pairwise": (2, 3, 6),
        "mixed, not adapted": (2, 3, 6),
        "pairwise, not adapted": (2, 3, 6),
        "ranking": (1, 2, 3),
        "fine": (1, 2, 3),
        "absolute": (1, 2, 3),
    },
    "smollm2-1.7b": {"mixed": (2, 3, 6), "pairwise": (2, 3, 6), "absolute": (1,)},
}
A_TENTH = 420  # of the pairs of `children`
SPLITS = 200


def all_pairs(study, items, judge):
    """The paper's zero-shot pairwise condition: soft if the judge has probabilities."""
    asker, plan, scores = study_asker(study, items, judge), [], []
    for domain, ids in items.groupby("domain").item_id:
        calls = [Call(domain, "pairwise", ordered_pair(a, b, study.seed)) for a, b in combinations(ids, 2)]
        scores.append(fit_bradley_terry(comparisons_of(asker(calls))).items.assign(domain=domain))
        plan += calls
    return items.merge(pd.concat(scores).drop(columns="se")), cost_of(asker, plan)


def compared(study, trials):
    """Mean Spearman over the domains, with paired intervals against all pairs and against the default."""
    scores = [rated.assign(condition=number) for number, (rated, _) in enumerate(trials.values())]
    boot = bootstrap_spearman(pd.concat(scores), study.resamples, study.seed)
    rho, draws = boot.summary.groupby("condition").rho.mean(), boot.draws.T.groupby("condition").mean().T
    table = pd.DataFrame([{"design": design, **cost} for (design, _), (_, cost) in trials.items()])
    table = table.assign(calls_per_item=table.calls / len(scores[0]), rho=rho, **interval(draws))
    for name, key in {"lead": ("all pairs", 0), "over_default": (DEFAULT_FORMAT, CALLS_PER_ITEM)}.items():
        other = list(trials).index(key)
        ends = interval(draws.sub(draws[other], axis=0)).add_prefix(f"{name}_")
        table = table.assign(**{name: rho - rho[other]}, **ends)
    return table


def anchored(rated, seed):
    rng = np.random.default_rng(seed)
    rows = [
        {"domain": domain, "items": len(own), "anchors": n, **hold_out(own, n, rng)}
        for domain, own in rated.groupby("domain")
        for n in (10, 20)
        for _ in range(SPLITS * (len(own) >= n + 8))
    ]
    return pd.DataFrame(rows).groupby(["anchors", "domain"], as_index=False).mean()


def main(name, *judges):
    study = load_study(name)
    items = planned_sample(study, calibrated_bank(study)).query("role == 'judged'")
    tables, marks = [], {"respondents": study.respondents}
    ceiling = ceilings(items, study.seed).mean()
    for judge in study.choose_judges(list(judges or BUDGETS)):
        trials = {("all pairs", 0): all_pairs(study, items, judge)}
        for design, budgets in BUDGETS[judge.name].items():
            format, _, variant = design.partition(", ")
            for n in budgets:
                trials[design, n] = try_format(study, items, judge, format, n * len(items), adapt=not variant)
        if name == "children" and judge.name == "model-labelled":
            calls = A_TENTH - len(screen_calls(design_of(judge, DEFAULT_FORMAT, study.seed).kinds))
            trials["a tenth", 0] = try_format(study, items, judge, DEFAULT_FORMAT, calls)
            table = anchored(trials[DEFAULT_FORMAT, CALLS_PER_ITEM][0], study.seed)
            write_csv(rounded(table, 4).assign(judge=judge.name, **marks), OUT / "anchors_children.csv")
        tables.append(compared(study, trials).assign(ceiling=ceiling, judge=judge.name, **marks))
    write_csv(table := rounded(pd.concat(tables, ignore_index=True), 4), OUT / f"replay_{name}.csv")
    print(table.to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
