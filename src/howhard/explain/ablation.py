"""Section 4.2: what each way of sampling would have found alone, as subsets of the one pool."""

from functools import cache

import pandas as pd

from howhard.explain.discovery import Discovery
from howhard.explain.proposing import ROUND
from howhard.explain.selection import stability_selection
from howhard.stats.regression import adjusted_r2
from howhard.study.job_settings import Explain

BUDGETS = (50, 100, 200, 300, 750, 1500)  # items shown, repeats included
STRATEGIES = {
    "mixed": "round > 0",
    "group": "kind == 'group'",
    "pair": "kind == 'pair'",
    "high contrast": "contrast == 'high'",
    "low contrast": "contrast == 'low'",
}


def ablations(found: Discovery, settings: Explain, seed: int = 0) -> pd.DataFrame:
    """Selection on what a strategy proposed in its first rounds, up to each budget of `questions`.

    `adjusted_r2` is the paper's measure, of the selected on the verification set. It flatters a large pool,
    so `held_out_r2` gives the Lasso's fit to the items that each subsample left out.
    """
    shown = found.rounds.groupby(ROUND).size().rename("questions").reset_index().sort_values(["round", "kind"])
    verified = found.verified.dropna()

    @cache
    def fit(pool: tuple[str, ...]) -> tuple[int, int, float, float]:
        stability = stability_selection(verified[list(pool)], found.difficulty, settings, seed)
        selected = stability.ranking.hypothesis[stability.ranking.selected]
        curve = adjusted_r2(verified[selected].to_numpy(), found.difficulty[verified.index].to_numpy())
        return len(pool), len(selected), curve[-1] if len(curve) else 0.0, stability.held_out_r2

    rows = []
    for strategy, rule in STRATEGIES.items():
        of_strategy = shown.query(rule)
        for budget in (*BUDGETS, of_strategy.questions.sum()):
            if len(rounds := of_strategy[of_strategy.questions.cumsum() <= budget]):
                proposed = set(found.candidates.merge(rounds).hypothesis)
                pool = tuple(hypothesis for hypothesis in verified if hypothesis in proposed)
                rows.append((strategy, rounds.questions.sum(), *fit(pool)))
    columns = ["strategy", "questions", "pool", "selected", "adjusted_r2", "held_out_r2"]
    return pd.DataFrame(rows, columns=columns).drop_duplicates(columns[:2], ignore_index=True)
