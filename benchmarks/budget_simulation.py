"""Designs and anchors where the truth is known: a simulated judge, 60 items, and `pairsort` beside ours.

python -m benchmarks.budget_simulation     (a few minutes; needs pairsort, see requirements.txt)
"""

from functools import partial
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pairsort
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr

from benchmarks.trials import hold_out
from howhard.files.writer import write_csv
from howhard.judges.designs import ordered_pair
from howhard.rating.calls import Call
from howhard.rating.evidence import comparisons_of, fit_scores, standardised
from howhard.rating.formats import CALLS_PER_ITEM, DEFAULT_FORMAT, design_for
from howhard.rating.rounds import Design, collect
from howhard.rating.simulation import SimulatedJudge
from howhard.report.tables import rounded
from howhard.stats.anchors import fit_anchor_line
from howhard.stats.bradley_terry import fit_bradley_terry
from howhard.stats.rasch import fit_rasch
from howhard.stats.sparse_pairs import fit_sparse_pairs

OUT = Path(__file__).parents[1] / "figures" / "rating"
SEEDS = range(1000, 1100)  # the constants of the fit and the design were set on seeds below 100
JUDGES = {"soft": {}, "soft, cut off at .05": {"cut_off": 0.05}, "hard": {"soft": False}}
ANCHOR_SE = 0.2


def ours(design, judge, calls):
    if isinstance(design, str):
        design = design_for(design, judge.soft)
    _, answers = collect({"": judge.ids}, design, calls, judge)
    return fit_scores(judge.ids, answers).items


def judged(judge, pairs):
    return comparisons_of(judge([Call("", "pairwise", ordered_pair(a, b, 0)) for a, b in pairs]))


def all_pairs(judge):
    return fit_bradley_terry(judged(judge, combinations(judge.ids, 2))).items.set_index("item_id")


def random_pairs(judge, calls):
    """Plain Bradley-Terry, with a weak prior, since random pairs may leave items unlinked or unbeaten."""
    pairs = judge.rng.permutation(list(combinations(judge.ids, 2)))[:calls].tolist()
    prior = pd.DataFrame({"item_id": judge.ids, "mean": 0.0, "sd": 3.0})
    fit = fit_sparse_pairs(judged(judge, pairs), position=False, prior=prior, errors=False)
    return fit.items.set_index("item_id")


def peer(both_orders, judge, calls):
    """Its default asks each pair in both orders. Its early stop is off, so that it spends the budget."""
    answer = {pair: judge.first_harder(*pair) for pair in permutations(judge.ids, 2)}  # it calls from threads
    result = pairsort.sort(
        {item: item for item in judge.ids},
        "Which is harder?",
        judge=lambda _, a, b: answer[a, b],
        budget=calls // (1 + both_orders),
        both_orders=both_orders,
        adaptive=False,
        cache=False,
    )
    return pd.DataFrame({"score": result.scores})


DESIGNS = {
    "mixed": partial(ours, "mixed"),
    "pairwise": partial(ours, "pairwise"),
    "ranking": partial(ours, "ranking"),
    "fine": partial(ours, "fine"),
    "mixed, not adapted": partial(ours, Design("fine", "pairwise", adapt=False)),
    "pairwise, not adapted": partial(ours, Design(together="pairwise", adapt=False)),
    "random pairs": random_pairs,
    "pairsort": partial(peer, True),
    "pairsort, one order": partial(peer, False),
}
HARD_ONLY = ("ranking", "fine", "mixed, not adapted", "pairwise, not adapted")


def agreement(design, settings, *calls):
    judges = [SimulatedJudge(seed=seed, **settings) for seed in SEEDS]
    return np.array([spearmanr(design(j, *calls).score[j.ids], j.truth).statistic for j in judges])


def designs():
    for name, settings in JUDGES.items():
        whole = agreement(all_pairs, settings)
        yield name, "all pairs", 29.5, whole.mean(), 1.0, 0.0
        for design, run in DESIGNS.items():
            for per_item in (2, 3, 6) if name == "hard" or design not in HARD_ONLY else ():
                rho = agreement(run, settings, 60 * per_item)
                kept = rho.mean() / whole.mean()
                se = np.std(rho - kept * whole) / whole.mean() / np.sqrt(len(rho))
                yield name, design, per_item, rho.mean(), kept, se


def rated(seed, settings):
    """The default's scores beside the truth, and beside difficulties as a pretest would measure them."""
    judge = SimulatedJudge(seed=seed, **settings)
    items = ours(DEFAULT_FORMAT, judge, 60 * CALLS_PER_ITEM).rename(columns={"se": "score_se"})
    measured = judge.truth + judge.rng.normal(0, ANCHOR_SE, 60)
    return items.assign(truth=judge.truth, difficulty=measured, se=ANCHOR_SE), judge.rng


def anchors():
    for name, settings in (JUDGES | {"hard, knows nothing": {"soft": False, "validity": 0.0}}).items():
        for seed in SEEDS:
            items, rng = rated(seed, settings)
            truth = standardised(pd.DataFrame({"score": items.truth, "se": 0.0})).score
            covered = (truth - items.score).abs() < 1.96 * items.score_se
            yield {"judge": name, "anchors": 0, "coverage": covered.mean()}
            for n in (10, 20) * 4:
                yield {"judge": name, "anchors": n, **hold_out(items, n, rng)}


def first_pupils():
    """Forty new items, rated with twenty anchors, then answered by a few simulated pupils."""
    for seed in SEEDS[:30]:
        items, rng = rated(seed, JUDGES["hard"])
        known, new = items[:20], items[20:]
        prior = fit_anchor_line(known.score, known.difficulty, known.se).predict(new.score)
        prior["item_id"] = new.index
        yield 0, np.mean((prior.difficulty - new.truth.to_numpy()) ** 2), np.nan
        for n in (5, 10, 15, 20, 40):
            right = rng.random((n, len(new))) < expit(rng.normal(size=(n, 1)) - new.truth.to_numpy())
            log = pd.DataFrame(right, columns=new.index).rename_axis(index="user_id", columns="item_id")
            log = log.stack().astype(int).rename("correct").reset_index()
            fits = [fit_rasch(log, start).items.set_index("item_id") for start in (prior, None)]
            yield n, *(np.mean((fit.difficulty - new.truth) ** 2) for fit in fits)


def save(name, table):
    write_csv(table := rounded(table, 4).assign(respondents="simulated judge and pupils"), OUT / f"{name}.csv")
    print(table.to_string(), flush=True)


if __name__ == "__main__":
    columns = ["judge", "design", "calls_per_item", "rho", "share_kept", "se"]
    save("simulated_designs", pd.DataFrame(designs(), columns=columns))
    by_count = pd.DataFrame(anchors()).groupby(["judge", "anchors"], sort=False)
    save("simulated_anchors", by_count.mean().reset_index())
    errors = pd.DataFrame(first_pupils(), columns=["pupils", "with_rating", "answers_alone"])
    save("simulated_prior", np.sqrt(errors.groupby("pupils").mean()).reset_index())
