"""Coverage and error of ratings from anchors, with SIMULATED judges and pupils. No evidence about any model.

python -m benchmarks.anchor_simulation    writes figures/rating/simulated_anchors.csv
"""

from itertools import product

import numpy as np
import pandas as pd

from howhard.files.writer import write_csv
from howhard.paths import BUNDLED
from howhard.rating.predictors import Predictors
from howhard.rating.scale import as_proportions, on_scale
from howhard.report.tables import rounded
from howhard.stats.rasch import expected_p_correct

ITEMS, VALIDITY, BANKS = 160, 0.8, 200
PANELS = {
    "one judge": [],
    "with a random and a backwards judge": ["noise", "backwards"],
    "three judges": ["two", "three"],
}


def simulated_bank(seed, anchors, kind, guessing=0.0, ability_sd=1.0):
    """The items with their anchors, the true values of that kind, and the scores of five judges."""
    rng = np.random.default_rng([seed, anchors])
    truth, *errors = rng.normal(size=(6, ITEMS))
    sees = [VALIDITY * truth + np.sqrt(1 - VALIDITY**2) * error for error in errors]
    scores = pd.DataFrame({"one": sees[0], "two": sees[1], "three": sees[2], "noise": errors[3], "backwards": -sees[4]})
    items = pd.DataFrame({"domain": "all", "difficulty": np.nan, "se": np.nan, "p_correct": np.nan}, scores.index)
    if kind == "logits":
        items.loc[: anchors - 1, ["difficulty", "se"]] = [(b + rng.normal(0, 0.2), 0.2) for b in truth[:anchors]]
        return items, pd.Series(truth), scores
    p_correct = pd.Series(guessing + (1 - guessing) * expected_p_correct(truth, ability_sd))
    return items.assign(p_correct=p_correct[:anchors]), p_correct, scores


def held_out(items, truth, scores, others):
    """How often the intervals cover the items that are no anchors, and the error. NaN where no scale is given."""
    judges = scores[["one", *others]]
    scaled = on_scale(items, Predictors(judges, judges, judges * np.nan, judges[[]]), text=False)
    (kind, estimates), *_ = scaled.estimates.items()
    rated = as_proportions(estimates) if kind == "p_correct" else estimates[["difficulty", "low", "high"]]
    value, low, high = rated[items[kind].isna()].dropna().to_numpy().T
    if not len(value):
        return {"scaled": 0.0}
    true = truth[items[kind].isna()].to_numpy()
    return {
        "scaled": 1.0,
        "coverage": np.mean((low <= true) & (true <= high)),
        "rmse": np.sqrt(np.mean((value - true) ** 2)),
    }


if __name__ == "__main__":
    worlds = [("logits", 0, 1), ("proportions", 0, 2), ("proportions", 0.25, 0.5), ("proportions", 0.25, 2)]
    rows = []
    for (kind, guessing, sd), anchors in product(worlds, (10, 15, 20, 50, 100)):
        banks = [simulated_bank(seed, anchors, kind, guessing, sd) for seed in range(BANKS if anchors < 50 else 40)]
        for panel, others in PANELS.items():
            means = pd.DataFrame([held_out(*bank, others) for bank in banks]).mean()
            rows.append(
                {"known": kind, "guessing": guessing, "ability_sd": sd, "anchors": anchors, "judges": panel, **means}
            )
    table = rounded(pd.DataFrame(rows), 3).assign(respondents="simulated judges and pupils")
    write_csv(table, BUNDLED / "figures" / "rating" / "simulated_anchors.csv")
    print(table.to_string())
