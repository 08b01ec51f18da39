"""A study's item bank: its texts, its answers, and a difficulty for each item."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howhard import datasets
from howhard.datasets import Dataset
from howhard.errors import InputError
from howhard.files.columns import ID, ITEMS_ONLY, KNOWN, ONE_DOMAIN, SHARES
from howhard.files.inputs import read_answers, read_items
from howhard.files.items import ADDED
from howhard.files.settings import unknown
from howhard.judges.items import showable
from howhard.stats.rasch import difficulty_for, expected_p_correct
from howhard.study.calibration import COLUMNS, Calibration, calibrate
from howhard.study.calibration_notes import fit_notes, flag_note
from howhard.study.filters import Prepared, prepare, summarise
from howhard.study.options import count_options
from howhard.study.scales import in_study_units
from howhard.study.settings import Study

ASSUMED_SIGMA = 1.0  # links logits and proportions where no answers show the spread of ability
FOR_VALIDATION = ["split", "description", *SHARES]  # further columns of the items (docs/validating.md)


def load_data(study: Study) -> Dataset:
    """The study's items and, unless it brings known difficulties, its log with each answer's domain."""
    data = study.data
    if data.items is None:
        loaded = datasets.load(str(data.dataset))
    else:
        items, log = read_items(data.items, data.item_columns, others=True), None
        notes, items.attrs = items.attrs["notes"], {}
        # Any other column of the user's could have the name of one that a job adds.
        items = items.loc[
            :, items.columns.isin([*ID, *ITEMS_ONLY, *ADDED, *FOR_VALIDATION, *study.validation.predictors])
        ]
        if source := data.log or data.matrix:
            log = read_answers(source, data.log_columns, data.day_first, data.key)
            notes += log.attrs["left_out"]
            items, log = _in_the_same_domains(study, items, log)
        else:
            items, on_scale = in_study_units(items, data.anchor_scale, data.items)
            notes += on_scale
        notes += [
            f"Item {item.item_id} is left out: {item.unusable}."
            for item in items.drop(showable(items).index).itertuples()
        ]
        loaded = Dataset(items, log, "", notes)
    require_domains(study.domains, loaded.items, f"{study.file}: [domains]")
    return loaded


def require_domains(names: Iterable[str], items: pd.DataFrame, source: str) -> None:
    """Refuse a setting that names a domain which the items lack."""
    if strays := sorted(set(names) - set(items.domain)):
        raise InputError(f"{source}: {unknown('domain', strays[0], set(items.domain))}")


def _in_the_same_domains(study: Study, items: pd.DataFrame, log: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Either file may be the one that names the domains."""
    source, named = (study.data.log or study.data.matrix, "domain" in log and set(log.domain.unique()) != {ONE_DOMAIN})
    if not named:
        if items.item_id.duplicated().any():
            raise InputError(f"{source} needs a domain column, since {study.data.items} uses one id in two domains.")
        log = log.assign(domain=log.item_id.map(items.set_index("item_id").domain).astype("category"))
    elif set(items.domain) == {ONE_DOMAIN}:
        items = items.drop(columns="domain").merge(log[ID].drop_duplicates().astype(str))
    answered = log[ID].drop_duplicates().astype(object).fillna("")
    if strays := sorted(set(answered.itertuples(index=False)) - set(zip(items.domain, items.item_id, strict=True))):
        domain, item = strays[0]
        more = f" and {len(strays) - 1} more" if len(strays) > 1 else ""
        where = f" of domain {domain!r}" if domain else ""
        raise InputError(f"{source} has answers to item {item!r}{where}{more}, which {study.data.items} lacks.")
    return items, log


def known_difficulties(items: pd.DataFrame) -> pd.DataFrame:
    """The items that bring a `difficulty` or a `p_correct`, each with both, and `se` (NaN if not given)."""
    known = items.reindex(columns=["domain", "item_id", *KNOWN]).astype(dict.fromkeys(KNOWN, float))
    known = known.dropna(subset=["difficulty", "p_correct"], how="all")
    # A proportion of 0 or 1 has no finite logit: take it to be rounded to whole percent.
    implied = difficulty_for(known.p_correct.fillna(0.5).replace({0: 0.005, 1: 0.995}), ASSUMED_SIGMA)
    known["difficulty"] = known.difficulty.where(known.difficulty.notna(), implied)
    known["p_correct"] = known.p_correct.where(
        known.p_correct.notna(), expected_p_correct(known.difficulty, ASSUMED_SIGMA)
    )
    return known


@dataclass(frozen=True)
class Calibrated:
    bank: pd.DataFrame  # the items that have a difficulty, with it; `relative_se` is the error that can reorder them
    removed: pd.DataFrame  # the responses that each filter took from each domain
    summary: pd.DataFrame  # Table 1
    left_out: list[str]  # what was set aside on reading the files
    fit: tuple[Prepared, Calibration] | None = None

    @property
    def notes(self) -> list[str]:
        """What a reader of the difficulties must know. This may take a second fit."""
        if self.fit is None:
            link = f"linked to p_correct by an ability SD of {ASSUMED_SIGMA:g}"
            return [*self.left_out, f"No log: the difficulties are the study's own, {link}."]
        fine = "Every fit converged, and every item has both right and wrong answers."
        return [*self.left_out, *(fit_notes(*self.fit) or [fine]), flag_note(self.bank)]


def _joined(items: pd.DataFrame, difficulties: pd.DataFrame) -> pd.DataFrame:
    ids = {"domain": str, "item_id": str}
    return (
        showable(items)
        .drop(columns=[*KNOWN, *difficulties.columns.intersection(COLUMNS)], errors="ignore")
        .astype(ids)
        .merge(difficulties.astype(ids), on=list(ids))
    )


def calibrate_study(study: Study, data: Dataset) -> Calibrated:
    """Difficulties from the study's log, or else those that its items bring."""
    if data.responses is None:
        if (bank := _joined(data.items, known_difficulties(data.items))).empty:
            raise InputError(f"{study.file} names no log or matrix, and no item has a difficulty or p_correct.")
        bank = bank.assign(relative_se=bank.se, flag=bank.get("flag", ""))
        return Calibrated(bank, pd.DataFrame(), bank.groupby("domain").size().to_frame("items"), data.notes)
    try:
        prepared = prepare(data.responses, study.filters)
        calibration = calibrate(prepared, count_options(prepared.log, data.items))
    except InputError as error:
        raise InputError(f"{study.data.log or study.data.matrix or study.file}: {error}") from None
    bank, steps = _joined(data.items, calibration.difficulties), prepared.removed.query("step != 'whole log'")
    summary = summarise(prepared).merge(calibration.fits[["domain", "sigma"]])
    # Drawing an able or a weak sample of pupils moves all the items together, and so leaves their order alone.
    shared = bank.domain.map(dict(zip(summary.domain, summary.sigma**2 / summary.users, strict=True)))
    return Calibrated(
        bank.assign(relative_se=np.sqrt(np.maximum(bank.se**2 - shared, bank.se**2 / 4))),
        steps.pivot_table("removed", "step", "domain", aggfunc="sum", fill_value=0, sort=False),
        summary,
        data.notes,
        (prepared, calibration),
    )


def as_first_planned(study: Study) -> Study:
    """The study with the model of ability that its plans may have been made under.

    Release 0.1.0 had no `ability`, and treated each session as a respondent. A plan is there to keep prompts
    the same until the answers change, so one that fits that model of today's answers still stands.
    """
    if "ability" in study.filters.model_fields_set:
        return study
    return study.model_copy(update={"filters": study.filters.model_copy(update={"ability": "session"})})


def calibrated_bank(study: Study) -> pd.DataFrame:
    """All of notebook 01 in one call."""
    return calibrate_study(study, load_data(study)).bank
