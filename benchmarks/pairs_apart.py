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

from howhard.agreement.elicitation import decode_replies, design, elicit, requests_for
from howhard.agreement.sampling import planned_sample
from howhard.cli.options import with_judge_options
from howhard.judges.asking import ask, gather
from howhard.study.bank import calibrated_bank
from howhard.study.settings import load_study

STUDY = load_study("children")
DOMAIN, PAIRS_IN_A_SHEET = "fraction_subtraction", 5  # the one domain of twenty items


def small_sheets(questions):
    """The row numbers of each sheet. Each pair goes to the first sheet that has room, and neither of its items."""
    sheets = []
    for row in questions.sample(frac=1, random_state=STUDY.seed).itertuples():
        pair = {row.first, row.second}
        fitting = (sheet for sheet in sheets if len(sheet[0]) < PAIRS_IN_A_SHEET and not pair & sheet[1])
        if (sheet := next(fitting, None)) is None:
            sheets.append(sheet := ([], set()))
        sheet[0].append(row.Index)
        sheet[1].update(pair)
    return [rows for rows, _ in sheets]


@with_judge_options
def main(out: Path = STUDY.publish, **judging: Any) -> None:
    sample = planned_sample(STUDY, calibrated_bank(STUDY)).query("domain == @DOMAIN")
    questions = design(sample, STUDY.seed).query("format == 'pairwise' and shots == 'zero-shot'").reset_index(drop=True)
    requests = requests_for(questions, sample, STUDY)
    apart = STUDY.one_judge(judging["judge"] or "model-labelled-apart", judging["judge_settings"])
    gather(partial(ask, apart, [requests[row] for row in rows]) for rows in small_sheets(questions))
    replies = [elicit(judge, questions, requests) for judge in (STUDY.one_judge("model-labelled"), apart)]
    judgements = decode_replies(pd.concat(replies, ignore_index=True))
    print(judgements)


if __name__ == "__main__":
    typer.run(main)
