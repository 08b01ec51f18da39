"""What a judge's agreement is held against: no model at all, a perfect judge, and the paper."""

import html
import math
import re

import pandas as pd

from howhard.paths import BUNDLED
from howhard.stats.ceiling import noise_ceiling

NO_MODEL = "no model"  # the `format` of a baseline


def _visible(text: str) -> str:
    return html.unescape(re.sub(r"</?[a-zA-Z][^<>]*>", " ", text))


def number_size(text: str) -> float:
    """The sum of log(1 + x) over the whole numbers x written in an item."""
    return sum(math.log(1 + int(digits[:300])) for digits in re.findall(r"\d+", _visible(text)))


def text_length(text: str) -> float:
    return float(len(_visible(text)))


def baselines(items: pd.DataFrame) -> pd.DataFrame:
    """Scores that need no model, in the shape of a judge's estimates."""
    cell = {"format": NO_MODEL, "decision": "-", "shots": "-", "remark": ""}
    rules = {"number size": number_size, "text length": text_length}
    ids = items[["domain", "item_id"]]
    return pd.concat([ids.assign(judge=name, **cell, score=items.text.map(rule)) for name, rule in rules.items()])


def with_criterion(estimates: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """The judges' and the baselines' scores, each beside the item's Rasch `difficulty` and `relative_se`."""
    judged = sample[sample.role == "judged"]
    criterion = judged[["domain", "item_id", "difficulty", "relative_se"]]
    return pd.concat([estimates, baselines(judged)]).merge(criterion, on=["domain", "item_id"])


def ceilings(estimates: pd.DataFrame, seed: int) -> pd.Series:
    """Each domain's noise ceiling, on the judged items."""
    items = estimates.drop_duplicates(["domain", "item_id"]).sort_values("item_id").groupby("domain")
    return pd.Series({domain: noise_ceiling(own.difficulty, own.relative_se, seed) for domain, own in items})


def by_truth(estimates: pd.DataFrame, sample: pd.DataFrame) -> pd.DataFrame:
    """The estimates of domains whose items are all true/false statements, with that `answer` beside them."""
    answers = sample.assign(answer=sample.reindex(columns=["answer"]).answer.astype(str).str.lower())
    statements = answers.answer.isin(["true", "false"]).groupby(answers.domain).transform("all")
    return estimates.merge(answers.loc[statements, ["domain", "item_id", "answer"]])


def published(name: str) -> pd.DataFrame:
    """A table of paper 1, such as `table_3`, or the `human_raters` that it cites."""
    differences = name in ("table_4", "table_5", "table_6")  # their stars make them text
    return pd.read_csv(BUNDLED / "data" / "published" / f"{name}.csv", dtype=str if differences else None)


def committed(name: str) -> pd.DataFrame:
    """One of our own result tables in figures/, such as `children/estimates`."""
    return pd.read_csv(BUNDLED / "figures" / f"{name}.csv", dtype={"item_id": str})
