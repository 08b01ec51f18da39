"""`howhard validate`: hide a bank's known difficulties, rate its items, and compare."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from howhard.datasets import Dataset
from howhard.errors import InputError
from howhard.files.columns import KNOWN, OPTIONS
from howhard.files.plans import shuffled
from howhard.files.settings import unknown
from howhard.judges.asking import gather
from howhard.judges.config import Judge
from howhard.rating.formats import FORMATS
from howhard.rating.judging import Asking, Judged, judge_items
from howhard.study.settings import Study

DEFAULT = "default"
# Other ways to ask, besides the formats. Each takes one pass of lists.
ONE_PASS, STEMS, DESCRIPTIONS = "one pass", "stems alone", "descriptions"


@dataclass(frozen=True)
class Trial:
    """One judge, asked in one way."""

    judge: str
    method: str
    judged: Judged


def validation_items(study: Study, data: Dataset, bank: pd.DataFrame) -> pd.DataFrame:
    """The bank's items that take part: those that are `tested`, and those that only serve as anchors.

    `rated` marks the items that the judge is asked about. They keep the one kind of known value that the
    study's `data` gives, difficulty or p_correct, since the other follows from an assumption.
    """
    settings = study.validation
    proportions = data.responses is None and "difficulty" not in data.items
    bank = bank.assign(difficulty=np.nan, se=np.nan) if proportions else bank.assign(p_correct=np.nan)
    for name in filter(None, (settings.split, settings.anchor_split)):
        if name not in (splits := set(bank.get("split", pd.Series()).dropna())):
            raise InputError(f"{study.file}: [validation]: {unknown('value in the column split', name, splits)}")
    tested = bank.split == settings.split if settings.split else pd.Series(True, bank.index)
    spare = bank[bank.split == settings.anchor_split] if settings.anchor_split else bank[:0]
    # The id alone decides, so that an item which stands in several domains is rated in all or none.
    spare = shuffled(spare, study.seed, "anchor")
    rated = spare.groupby("domain").cumcount() < settings.rated_anchors
    parts = [bank[tested].assign(tested=True, rated=True), spare.assign(tested=False, rated=rated)]
    return pd.concat(parts, ignore_index=True)


def _with_descriptions(items: pd.DataFrame) -> pd.DataFrame:
    """The items with their pictures in words, from the column `description`."""
    text = items.text + items.description.fillna("").map(lambda words: f"\n{words}" if words else "")
    return items.drop(columns="pictures", errors="ignore").assign(text=text)


def _trials(study: Study, items: pd.DataFrame, judge: Judge, replan: bool) -> Iterator[Callable[[], Trial]]:
    """What asks this judge as `howhard rate` does, and then in each other way that the study lists for it."""
    hidden = items[items.rated].drop(columns=KNOWN, errors="ignore")
    folder, shipped = study.plan_folders(judge, "validation")
    contexts = {domain: study.context_of(domain) for domain in hidden.domain.unique()}
    usual = Asking(seed=study.seed, list_size=study.validation.list_size, domains=contexts, prompts=study.prompts)

    def trial(method: str) -> Trial:
        name, shown = method.replace(" ", "-"), hidden
        asking = replace(usual, plans=folder / name, shipped_plans=shipped / name if shipped else None, replan=replan)
        if method in FORMATS:
            asking = replace(asking, format=method)
        elif method != DEFAULT:
            asking = replace(asking, passes=1, screen=False)
        if method == STEMS:
            shown = hidden.drop(columns=["passage", *OPTIONS, "answer"], errors="ignore")
        elif method == DESCRIPTIONS:
            shown = _with_descriptions(hidden)
        return Trial(judge.name, method, judge_items(shown, [judge], asking))

    for method in (DEFAULT, *study.validation.also.get(judge.name, ())):
        known = [DEFAULT, *FORMATS, ONE_PASS, STEMS, *([DESCRIPTIONS] if "description" in items else [])]
        if method not in known:
            raise InputError(f"{study.file}: [validation] also: {unknown('way to ask', method, known)}")
        yield partial(trial, method)


def run_trials(study: Study, items: pd.DataFrame, judges: list[Judge], replan: bool = False) -> list[Trial]:
    """Ask each judge about the items, whose known difficulties it never sees."""
    return gather([trial for judge in judges for trial in _trials(study, items, judge, replan)])
