"""Paper 1's finding on token probabilities, tested on hosted models' published replies in the `kvl` data set."""

import pandas as pd

from howhard.stats.bootstrap import bootstrap_spearman, interval

MODELS = ("gpt-5.2", "gpt-4.1")  # DeepSeek's published replies have no usable probabilities


def hard_against_soft(items: pd.DataFrame, n_resamples: int, seed: int) -> pd.DataFrame:
    """model, domain, decision, rho, low, high, n_items: Spearman's rho of each decision, and of soft minus hard.

    `items` has domain, item_id, difficulty, and each model's ratings as MODEL_hard and MODEL_soft. The domains are
    languages that share their words, so a resample draws a word for all of them at once.
    """
    columns = [f"{model}_{decision}" for model in MODELS for decision in ("hard", "soft")]
    ratings = items.melt(["domain", "item_id", "difficulty"], columns, "rating", "score")
    ratings = ratings.assign(condition=ratings.rating + "/" + ratings.domain, domain="words")
    result = bootstrap_spearman(ratings, n_resamples, seed)
    draws = result.draws["words"]
    draws.loc["sample"] = result.summary.set_index("condition").rho

    rows, domains = [], list(items.domain.unique())
    for model in MODELS:
        for domain, covered in {**{name: [name] for name in domains}, "mean": domains}.items():
            hard, soft = (draws[[f"{model}_{how}/{name}" for name in covered]].mean(axis=1) for how in ("hard", "soft"))
            for decision, values in {"hard": hard, "soft": soft, "soft minus hard": soft - hard}.items():
                rows.append((model, domain, decision, values["sample"], *interval(values.drop("sample"))))
    table = pd.DataFrame(rows, columns=["model", "domain", "decision", "rho", "low", "high"])
    return table.assign(n_items=items.item_id.nunique())
