"""How much of the hypotheses' prediction rests on the answer key, which a new item may not have."""

import re

import pandas as pd

from howhard.explain.items import held_out_ids, training_ids
from howhard.stats.regression import ols_predictions, r2_interval

_KEY = re.compile(
    r"(?<!excluding the )\b(reference (answer|solution)|(correct|wrong|incorrect) (answer|option|candidate))",
    re.IGNORECASE,
)


def names_the_key(hypothesis: str) -> bool:
    """Whether a hypothesis speaks of the reference answer or solution, or of the correct or wrong option."""
    return bool(_KEY.search(hypothesis))


def key_table(items: pd.DataFrame, matches: pd.DataFrame, resamples: int, seed: int) -> pd.DataFrame:
    """hypotheses, count, r2, low, high: test R² of all the selected hypotheses, and without those that name the key.

    The judge saw the key when it matched the others too, so a judge that never sees it may reach less.
    """
    difficulty, rows = items.set_index("item_id").difficulty, []
    others = [hypothesis for hypothesis in matches if not names_the_key(hypothesis)]
    for name, kept in {"all": matches, "not naming the key": matches[others]}.items():
        predicted = ols_predictions(kept, difficulty, training_ids(items))
        rows.append((name, kept.shape[1], *r2_interval(predicted, difficulty[held_out_ids(items)], resamples, seed)))
    return pd.DataFrame(rows, columns=["hypotheses", "count", "r2", "low", "high"])
