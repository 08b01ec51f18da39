"""One domain's scores as ratings: ranks, and Rasch logits if the scores track enough anchors."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from howhard.stats.anchors import LEAST_ANCHORS, answers_worth, fit_anchor_line
from howhard.stats.rasch import expected_p_correct
from howhard.study.bank import ASSUMED_SIGMA, known_difficulties

RECOMMENDED_ANCHORS = 20


def ability_sd(items: pd.DataFrame) -> float:
    """The spread of ability that links logits and proportions: implied by anchors that have both, or 1."""
    both = items.reindex(columns=["difficulty", "p_correct"]).dropna()
    if len(both) < LEAST_ANCHORS:
        return ASSUMED_SIGMA

    def misfit(sigma: float) -> float:
        return float(np.sum((expected_p_correct(both.difficulty, sigma) - both.p_correct) ** 2))

    return float(minimize_scalar(misfit, bounds=(0.1, 5)).x)


def to_pretest(score: pd.Series, is_anchor: pd.Series) -> pd.Series:
    """The items that bring the anchors to twenty, from the easiest to the hardest at even steps of rank."""
    open_ = score[~is_anchor].dropna().sort_values(kind="stable").index
    count = np.clip(RECOMMENDED_ANCHORS - is_anchor.sum(), 0, len(open_))
    chosen = open_[np.linspace(0, len(open_) - 1, count).round().astype(int)]
    return pd.Series(score.index.isin(chosen), score.index)


def on_scale(items: pd.DataFrame, scores: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The ratings by item id, and what the anchors show. `scores` has score and se, by item id.

    Where there is a `difficulty`, `se` is its whole error, so that the table can be `fit_rasch`'s prior.
    """
    sigma = ability_sd(items)
    known = known_difficulties(items, sigma).set_index("item_id").reindex(scores.index)
    ratings = scores.assign(rank=scores.score.rank(method="min").astype("Int64"), known=known.difficulty)
    rated = ratings[ratings.score.notna()]
    anchors = rated[rated.known.notna()]
    ratings["pretest"] = to_pretest(ratings.score, ratings.known.notna())
    found: dict[str, Any] = {
        "items": len(ratings),
        "rated": len(rated),
        "reliability": 1 / (1 + (rated.se**2).mean()) if rated.score.nunique() > 1 else 0.0,
        "anchors": len(anchors),
        "r": np.nan,
        "p_value": np.nan,
        "calibrated": False,
    }
    if len(anchors) < LEAST_ANCHORS or min(anchors.score.nunique(), anchors.known.nunique()) < 2:
        return ratings, found
    line = fit_anchor_line(anchors.score, anchors.known, known.se[anchors.index])
    found |= {"r": line.r, "p_value": line.p_value, "calibrated": line.tracks}
    if not line.tracks:
        return ratings, found
    noisier = (rated.se**2 - (anchors.se**2).mean()).clip(lower=0).fillna(0)
    values = line.predict(rated.score, noisier).set_axis(rated.index)
    values["p_correct"] = expected_p_correct(values.difficulty, sigma)
    # Knowing only the anchors' mean and spread is worth some answers too: that part is not the judge's.
    spread = anchors.known.std() * np.sqrt(1 + 1 / len(anchors))
    found |= {
        "half_width": float((values.high - values.low).median() / 2),
        "worth": float(np.median(answers_worth(values.difficulty, values.se, sigma))),
        "worth_without_judge": float(np.median(answers_worth(values.difficulty, spread, sigma))),
        "ability_sd": sigma,
    }
    return ratings.rename(columns={"se": "score_se"}).join(values), found
