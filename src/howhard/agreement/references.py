"""What a judge's agreement is held against: no model at all, and a perfect judge."""

import pandas as pd

from howhard.files.columns import ID
from howhard.judges.items import as_seen
from howhard.stats.ceiling import noise_ceiling
from howhard.study.baselines import BASELINES, NO_MODEL


def baselines(items: pd.DataFrame) -> pd.DataFrame:
    """Scores that need no model, in the shape of a judge's estimates."""
    cell = {"format": NO_MODEL, "decision": "-", "shots": "-", "pass_number": 1, "remark": ""}
    ids = items[ID]
    return pd.concat(
        [ids.assign(judge=name, **cell, score=as_seen(items).text.map(rule)) for name, rule in BASELINES.items()]
    )


def with_criterion(estimates: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """The judges' and the baselines' scores, each beside the item's Rasch `difficulty` and `relative_se`."""
    judged = sample[sample.role == "judged"]
    criterion = judged[["domain", "item_id", "difficulty", "relative_se"]]
    return pd.concat([estimates, baselines(judged)]).merge(criterion, on=ID)


def ceilings(estimates: pd.DataFrame, seed: int) -> pd.Series:
    """Each domain's noise ceiling, on the judged items."""
    items = estimates.drop_duplicates(ID).sort_values("item_id").groupby("domain")
    return pd.Series({domain: noise_ceiling(group.difficulty, group.relative_se, seed) for domain, group in items})


def by_truth(estimates: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """The estimates of domains whose items are all true/false statements, with that `answer` beside them."""
    answers = sample.assign(answer=sample.reindex(columns=["answer"]).answer.astype(str).str.lower())
    statements = answers.answer.isin(["true", "false"]).groupby(answers.domain).transform("all")
    return estimates.merge(answers.loc[statements, ["domain", "item_id", "answer"]])
