"""Section 4.1: what each hypothesis is worth, and how well they predict together, on the test set."""

from pathlib import Path

import pandas as pd

from howhard.explain.items import held_out_ids, training_ids
from howhard.files.reader import read_table
from howhard.stats.bootstrap import resamples_of
from howhard.stats.regression import EFFECT, ols, separation

EXAMPLES = 3


def hypothesis_table(
    items: pd.DataFrame, ranking: pd.DataFrame, matches: pd.DataFrame, resamples: int = 10_000, seed: int = 0
) -> pd.DataFrame:
    """hypotheses.csv: each selected hypothesis's effect on the test set, and its weight from the other items.

    `examples` are ids of matched test items, drawn in no relation to their difficulty.
    """
    difficulty, test = items.set_index("item_id").difficulty, held_out_ids(items)
    counts, drawn = resamples_of(len(test), resamples, seed), matches.loc[test].sample(frac=1, random_state=0)
    effects = pd.DataFrame(
        [separation(matches[name], difficulty[test], counts) for name in matches], matches.columns, EFFECT
    )
    effects["weight"] = ols(matches.loc[training_ids(items)], difficulty)[1]
    effects["examples"] = ["; ".join(drawn.index[drawn[name] == 1][:EXAMPLES]) for name in matches]
    # The types are set because a search may have found nothing.
    table = (
        ranking[ranking.selected]
        .astype({"hypothesis": str})
        .join(effects.set_axis(effects.index.astype(str)), on="hypothesis")
    )
    return table[["hypothesis", "frequency", *EFFECT[1:], "weight", "n_matched", "examples"]]


def planted_factors(truth: Path, matches: pd.DataFrame) -> pd.DataFrame:
    """For each factor that a simulation planted, the hypothesis that correlates most with it."""
    table = read_table(truth, ["item_id"], others=True).drop_duplicates("item_id").set_index("item_id")
    factors = table.drop(columns=["domain", "difficulty"], errors="ignore").reindex(matches.index)
    factors = factors.apply(pd.to_numeric, errors="coerce").loc[:, lambda column: column.nunique() > 1]
    rows = []
    for factor in factors if matches.shape[1] else []:
        r = matches.corrwith(factors[factor])
        best = r.abs().round(9).idxmax()
        rows.append((factor, best, r[best]))
    return pd.DataFrame(rows, columns=["factor", "hypothesis", "correlation"])
