"""Do pairs agree as well when a judge cannot see them all? One domain of `children`, asked again in small sheets.

python -m benchmarks.pairs_apart    replays both recordings, and writes figures/children/pairs_apart.csv

A judge that has every pair in one sheet can rank the items once and read its answers off that ranking. Here a
sheet holds five pairs, and no item twice.
"""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import typer

from howhard.agreement.correlations import agreement
from howhard.agreement.elicitation import decode_replies, design, elicit, requests_for
from howhard.agreement.estimates import score_items, transitivity
from howhard.agreement.sampling import planned_sample
from howhard.cli.options import with_judge_options
from howhard.files.writer import write_csv
from howhard.judges.asking import ask, gather
from howhard.report.tables import rounded
from howhard.study.bank import calibrated_bank
from howhard.study.settings import load_study

STUDY = load_study("children")
DOMAIN, PAIRS_IN_A_SHEET = "fraction_subtraction", 5  # twenty items, of which two are kept as examples


def small_sheets(questions):
    """The row numbers of each sheet. Each pair goes to the first sheet that has room, and neither of its items."""
    sheets = []
    for row in questions.sample(frac=1, random_state=STUDY.seed).itertuples():
        pair = {row.first, row.second}
        for sheet in sheets:
            if len(sheet) < PAIRS_IN_A_SHEET and not pair & set().union(*sheet.values()):
                sheet[row.Index] = pair
                break
        else:
            sheets.append({row.Index: pair})
    return [list(sheet) for sheet in sheets]


@with_judge_options
def main(out: Path = STUDY.publish, **judging: Any) -> None:
    sample = planned_sample(STUDY, calibrated_bank(STUDY)).query("domain == @DOMAIN")
    questions = design(sample, STUDY.seed).query("format == 'pairwise' and shots == 'zero-shot'").reset_index(drop=True)
    requests = requests_for(questions, sample, STUDY)
    apart = STUDY.one_judge(judging["judge"] or "model-labelled-apart", judging["judge_settings"])
    gather(partial(ask, apart, [requests[row] for row in rows]) for rows in small_sheets(questions))
    replies = [elicit(judge, questions, requests) for judge in (STUDY.one_judge("model-labelled"), apart)]
    judgements = decode_replies(pd.concat(replies, ignore_index=True))
    estimates = score_items(judgements).query("decision == 'hard'").merge(sample[["item_id", "difficulty"]])
    result = agreement(estimates, STUDY.resamples, STUDY.seed)
    change = result.minus(result.only(judge="model-labelled"), on=["domain"]).mean(["judge"]).set_index("judge")
    table = result.mean(["judge"]).set_index("judge").drop(columns="cells")
    table = table.join(change.drop(columns="cells").add_prefix("change_"))
    table = table.join(transitivity(judgements).xs(("zero-shot", DOMAIN), level=["shots", "domain"]))
    answers = judgements.pivot(index=["first", "second"], columns="judge", values="hard")
    table["same_answer"] = answers.eq(answers["model-labelled"], axis=0).mean()
    table = rounded(table, 4).reset_index().assign(pairs=len(answers), respondents=STUDY.respondents)
    write_csv(table, out / "pairs_apart.csv")
    print(table.to_string())


if __name__ == "__main__":
    typer.run(main)
