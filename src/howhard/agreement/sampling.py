"""Which items a study's judges see (paper 1, section 3.1)."""

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import ID
from howhard.files.plans import Plan, digest, hashed
from howhard.stats.strata import strata, stratified_sample
from howhard.study.bank import as_first_planned, calibrated_bank
from howhard.study.settings import Sample, Study


def draw_sample(bank: pd.DataFrame, settings: Sample, seed: int) -> pd.DataFrame:
    """domain, item_id, stratum, role, and for the examples the `percent` correct that prompts show."""
    samples = []
    for domain, pool in bank.sort_values("item_id", ignore_index=True).groupby("domain"):
        pool = pool.assign(stratum=strata(pool.difficulty, settings.strata))
        if "open_ended" in pool:
            pool = pool[pool.open_ended.ne(False).fillna(True)]
        if len(pool) < settings.min_items:
            continue
        rng, size = np.random.default_rng(hashed(seed, domain)), settings.strata * settings.per_stratum
        try:
            samples.append(stratified_sample(pool, settings.per_stratum, size, rng))
        except InputError as error:
            raise InputError(f"Domain {domain!r}: {error}. `min_items` under [sample] skips small domains.") from None
    if not samples:
        raise InputError(f"No domain has min_items = {settings.min_items} open-ended items with a difficulty.")
    sample = pd.concat(samples)
    percent = (100 * sample.p_correct).round().astype("Int64").where(sample.role == "example")
    return sample[["domain", "item_id", "stratum", "role"]].assign(percent=percent)


def planned_sample(study: Study, bank: pd.DataFrame, replan: bool = False) -> pd.DataFrame:
    """The study's sample, joined to the bank's texts and difficulties."""
    candidates = bank.filter(["domain", "item_id", "open_ended"]).itertuples(index=False, name=None)
    settings = study.sample.model_dump() | {
        "seed": study.seed,
        "items": digest("|".join(map(str, c)) for c in candidates),
    }
    plan = Plan(study.plan("sample"), settings).read_or_make(
        lambda: draw_sample(bank, study.sample, study.seed), replan
    )
    plan = plan.astype({"percent": "Int64"})
    if _has_moved(plan, bank) and _has_moved(plan, calibrated_bank(as_first_planned(study))):
        raise InputError(f"{study.plan('sample')} was planned with other difficulties. Pass --replan to plan again.")
    return plan.merge(bank, on=ID)


def _has_moved(plan: pd.DataFrame, bank: pd.DataFrame) -> bool:
    """A last digit may move a percentage by one; more than that means the answers themselves have changed."""
    sample = plan.merge(bank, on=ID)
    return bool((sample.percent - 100 * sample.p_correct).abs().gt(2).any())
