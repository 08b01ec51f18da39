"""How many pupils does a rating save? Pilots are drawn from the real children, and the others give the truth.

python -m benchmarks.pupils_saved    replays the model-labelled lists; writes figures/children/pupils_saved.csv

In each draw, half of a domain's children are held out. Their difficulties are the criterion, and ten items of
theirs are the anchors. Pilots come from the other half. The errors are those of the items that are no anchors.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from howhard.agreement.sampling import planned_sample
from howhard.files.writer import write_csv
from howhard.rating.job import ratings_of
from howhard.rating.pilot import pilot_log
from howhard.rating.validation import run_trials, validation_items
from howhard.report.tables import rounded
from howhard.stats.rasch import fit_rasch
from howhard.study.bank import calibrate_study, load_data
from howhard.study.settings import load_study

STUDY = load_study("children")
PUPILS, ANCHORS = (0, 5, 10, 15, 20, 25, 30), 10


def one_draw(items, log, judged, rng):
    """The mean squared error for each size of pilot, with the ratings and without."""
    pupils = rng.permutation(log.user_id.unique())
    held_out = log.user_id.isin(pupils[len(pupils) // 2 :])
    truth = fit_rasch(log[held_out], ability="session").items.set_index("item_id")
    items = items[["domain", "item_id", "text"]].join(truth[["difficulty", "se"]], on="item_id").dropna()
    anchor = rng.permutation(len(items)) < ANCHORS
    known = items.assign(**items[["difficulty", "se"]].where(pd.Series(anchor, items.index)), p_correct=np.nan)
    # Without ratings, a new item starts from the anchors' mean and spread: what a careful user would do.
    given = known[anchor].difficulty
    plain = known.fillna({"difficulty": given.mean(), "se": given.std() * np.sqrt(1 + 1 / ANCHORS)})
    new, rows = truth.loc[items.item_id[~anchor]], {}
    for count in PUPILS:
        pilot = log[log.user_id.isin(pupils[:count])]
        alone = fit_rasch(pilot, plain).items if count else plain
        rated = ratings_of(known, judged, pilot=pilot_log(known, pilot, "pilot")[0] if count else None).items
        # Where the anchors give the ratings no scale, the user is left with the pilot alone.
        tables = {"with_ratings": rated if "difficulty" in rated else alone, "answers_alone": alone}
        errors = {
            name: table.set_index("item_id").difficulty[new.index] - new.difficulty for name, table in tables.items()
        }
        rows[count] = {name: (error**2).mean() for name, error in errors.items()}
    return pd.DataFrame.from_dict(rows, orient="index")


def main(draws: int = 30, out: Path = STUDY.publish / "pupils_saved.csv"):
    data, rng = load_data(STUDY), np.random.default_rng(STUDY.seed)
    items = validation_items(
        STUDY, data, planned_sample(STUDY, calibrate_study(STUDY, data).bank).query("role == 'judged'")
    )
    judged = run_trials(STUDY, items, [STUDY.one_judge()])[0].judged
    errors = []
    for _, rows in items.groupby("domain"):
        log = data.responses[data.responses.item_id.isin(rows.item_id)]
        mine = replace(judged, lines=judged.lines[:0])
        errors += [one_draw(rows, log, mine, rng) for _ in range(draws)]
    table = np.sqrt(pd.concat(errors).groupby(level=0).mean()).reset_index(names="pupils")
    # The size of pilot that reaches the same error alone, where that is among the sizes tried.
    table["pupils_without"] = np.interp(-table.with_ratings, -table.answers_alone, table.pupils, right=np.nan)
    write_csv(rounded(table, 3).assign(judge=STUDY.judges[0], respondents=STUDY.respondents), out)
    print(table)


if __name__ == "__main__":
    typer.run(main)
