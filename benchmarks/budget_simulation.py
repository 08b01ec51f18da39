"""Designs of pairs and ratings where the truth is known: a simulated judge, 60 items, and `pairsort` beside ours.

python -m benchmarks.budget_simulation     (a few minutes; needs pairsort, see requirements.txt)
"""

from functools import partial
from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import pairsort
import pandas as pd
from scipy.stats import spearmanr

from howhard.files.writer import write_csv
from howhard.judges.designs import ordered_pair
from howhard.rating.calls import Call
from howhard.rating.evidence import comparisons_of, fit_scores
from howhard.rating.formats import design_for
from howhard.rating.rounds import Design, collect
from howhard.rating.simulation import SimulatedJudge
from howhard.report.tables import rounded
from howhard.stats.bradley_terry import fit_bradley_terry
from howhard.stats.sparse_pairs import fit_sparse_pairs

OUT = Path(__file__).parents[1] / "figures" / "rating"
SEEDS = range(1000, 1100)  # the constants of the fit and the design were set on seeds below 100
JUDGES = {"soft": {}, "soft, cut off at .05": {"cut_off": 0.05}, "hard": {"soft": False}}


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


if __name__ == "__main__":
    table = pd.DataFrame(designs(), columns=["judge", "design", "calls_per_item", "rho", "share_kept", "se"])
    write_csv(rounded(table, 4).assign(respondents="simulated judge and pupils"), OUT / "simulated_designs.csv")
    print(table.to_string())
