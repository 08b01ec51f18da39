"""Two controls for the lists on NAEP's test half: items asked one at a time, and a check of the judge's memory.

    python -m benchmarks.list_controls                 replays, and writes figures/naep/controls.csv
    python -m benchmarks.list_controls --recall JUDGE  first asks for the options, and writes figures/naep/recall.csv

The options that a judge writes may be other people's text, so no recording holds them: only their scores are kept.
"""

from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

from howhard.cli.options import with_judge_options
from howhard.files.columns import ID
from howhard.files.plans import shuffled
from howhard.files.writer import write_csv
from howhard.judges.asking import answers
from howhard.judges.items import whole_items
from howhard.judges.prompts import prompt
from howhard.judges.spending import estimated_tokens
from howhard.rating.budget import foreseen_requests, share_budget
from howhard.rating.evidence import proportion_correct
from howhard.rating.judging import Asking, bank_of, judge_items, judge_runs
from howhard.report.tables import committed, rounded
from howhard.stats.bootstrap import bootstrap_spearman, interval
from howhard.study.bank import load_data
from howhard.study.settings import load_study

STUDY = load_study("naep")
ALONE = 10  # items of each domain
REPRODUCED = 0.6  # the mean match of an item's wrong options from which it counts as reproduced


def recall_scores(items, judge):
    """For each item, how alike its wrong options are to the nearest that the judge wrote, from 0 to 1."""
    request = prompt("recall", {}, Path(__file__).parent, max_tokens=400)
    written, scores = answers(judge, [request(stem=text) for text in items.text]), []
    for item, reply in zip(whole_items(items), written, strict=True):
        guesses = [guess.lower().strip(" .").split() for guess in (reply or "").split("|")]
        wrong = [text.lower().strip(" .").split() for letter, text in item.options if letter != item.key]
        scores.append(np.mean([max(SequenceMatcher(None, text, guess).ratio() for guess in guesses) for text in wrong]))
    return items[ID].assign(match=scores, judge=judge.name)


def estimates(items, judge, asking):
    """The items with the judge's proportion correct as `p_judge`."""
    scores = judge_items(items.drop(columns="p_correct"), [judge], asking).scores
    return items.merge(scores).assign(p_judge=lambda table: proportion_correct(table.logit))


def agreement(conditions):
    """A row for each condition, with the domains pooled, since the groups are small."""
    table = pd.concat(conditions, names=["condition"]).reset_index("condition")
    table = table.assign(
        item_id=table.domain + table.item_id, domain="all", score=-table.p_judge, difficulty=-table.p_correct
    )
    result = bootstrap_spearman(table, STUDY.resamples, STUDY.seed)
    rows, draws = result.summary.set_index("condition").drop(columns="domain"), result.draws["all"]
    rows["rmse"] = ((table.p_judge - table.p_correct) ** 2).groupby(table.condition).mean() ** 0.5
    lead = interval(draws.rsub(draws.iloc[:, 0], axis=0)).add_prefix("lead_")
    return rows.assign(lead=rows.rho.iloc[0] - rows.rho).join(lead)


def tokens(items, judge, asking):
    """The prompt tokens that a format would take, the screen included. Nothing is asked."""
    (run,) = runs = judge_runs(items, [judge], asking)
    bank = bank_of(runs)
    return sum(map(estimated_tokens, foreseen_requests(bank, run, *share_budget(bank, runs, None, 0))))


@with_judge_options
def main(
    recall: Annotated[str | None, typer.Option(help="The judge that writes the options.")] = None,
    out: Path = STUDY.publish,
    **judging: Any,
) -> None:
    items = load_data(STUDY).items.query("split == 'test'")
    if recall:
        scores = recall_scores(items, STUDY.one_judge(recall, judging["judge_settings"]))
        write_csv(rounded(scores, 3), out / "recall.csv")
    judge = STUDY.one_judge(judging["judge"], judging["judge_settings"])
    usual = Asking(seed=STUDY.seed, screen=False, domains={domain: STUDY.context_of(domain) for domain in items.domain})
    few = shuffled(items, STUDY.seed, "alone")
    alone = estimates(few.groupby("domain").head(ALONE), judge, replace(usual, list_size=1, passes=1))
    one_pass = estimates(items, judge, replace(usual, passes=1)).merge(alone[ID])
    rated = estimates(items, judge, usual).merge(committed("naep/recall")[[*ID, "match"]])
    known = rated.match >= REPRODUCED
    tables = {
        "list": agreement({"in a list, one pass": one_pass, "alone in its call": alone}),
        "memory": agreement({"options reproduced": rated[known], "options not reproduced": rated[~known]}),
    }
    table = rounded(pd.concat(tables, names=["control"]).reset_index(), 4)
    write_csv(table.assign(judge=judge.name, respondents=STUDY.respondents), out / "controls.csv")
    print(table.to_string())
    print(
        "Prompt tokens:",
        {name: tokens(items, judge, replace(usual, format=name, screen=True)) for name in ("list", "mixed")},
    )


if __name__ == "__main__":
    typer.run(main)
