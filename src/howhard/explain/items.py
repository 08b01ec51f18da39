"""The items to explain: on one scale of difficulty, and dealt into three disjoint sets."""

from dataclasses import replace

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import ONE_DOMAIN
from howhard.files.plans import Plan, digest, hashed
from howhard.judges.items import as_seen
from howhard.stats.ties import tie
from howhard.study.bank import Calibrated, as_first_planned, calibrate_study, load_data, require_domains
from howhard.study.settings import Study

SPLITS = ("generation", "verification", "test")
BUCKETS = 10
FEWEST = 10  # items in each set
DRIFT = 0.05  # standard deviations by which a difficulty may differ from the planned one


def audience(study: Study) -> str:
    """Whom the items are hard for."""
    domains = study.explain.domains
    return study.context_of(domains[0] if len(domains) == 1 else ONE_DOMAIN).audience


def one_scale(study: Study) -> Calibrated:
    """The study's items with a difficulty. One fit spans all its domains, so that they share a scale."""
    data = load_data(study)
    domains = list(study.explain.domains or data.items.domain.unique())
    require_domains(domains, data.items, f"{study.file}: [explain]")
    # A `split` that the items bring is for validation. Here they are dealt into sets of their own.
    items = data.items[data.items.domain.isin(domains)].drop(columns="split", errors="ignore")
    if twice := items.item_id[items.item_id.duplicated()].tolist():
        raise InputError(
            f"{study.file}: item {twice[0]!r} is in two domains. Give it two ids, or choose one domain "
            "with `domains` under [explain]."
        )
    log = data.responses
    if log is not None:
        log = log[log.domain.isin(domains)].assign(domain=ONE_DOMAIN)
    fitted = calibrate_study(study, replace(data, items=as_seen(items).assign(domain=ONE_DOMAIN), responses=log))
    return replace(fitted, bank=fitted.bank.assign(domain=fitted.bank.item_id.map(items.set_index("item_id").domain)))


def scaled_bank(study: Study) -> pd.DataFrame:
    """The items of `one_scale`."""
    return one_scale(study).bank


def split_items(bank: pd.DataFrame, verification: float, test: float, seed: int) -> pd.DataFrame:
    """item_id, split, bucket (0 is the easiest tenth) and the difficulty as `shown` in prompts.

    Every bucket is dealt out in the same shares. Items with the same text stay together, or a test item
    would be seen in training under another id.
    """
    items = bank.assign(shown=tie(bank.difficulty).round(4)).sort_values("item_id", ignore_index=True)
    if items.shown.nunique() < 2:
        raise InputError("All items have the same difficulty, so there is nothing to explain.")
    items["lot"] = [hashed(seed, "split", item) for item in items.item_id]
    ranked = items.sort_values(["shown", "lot"]).index
    items.loc[ranked, "bucket"] = np.arange(len(items)) * BUCKETS // len(items)
    dealt = items.drop_duplicates("text").sort_values(["bucket", "lot"])
    shares, counts, names = np.array([1 - verification - test, verification, test]), np.zeros(3), []
    for turn in range(1, len(dealt) + 1):
        behind = int(np.argmax((shares * turn - counts).round(9)))
        counts[behind] += 1
        names.append(SPLITS[behind])
    if counts.min() < FEWEST:
        raise InputError(
            f"{len(dealt)} different items with a difficulty are too few: each of the three sets needs "
            f"{FEWEST}, which takes {int(np.ceil(FEWEST / shares.min()))} items. A few hundred are better."
        )
    items["split"] = items.text.map(dict(zip(dealt.text, names, strict=True)))
    return items[["item_id", "split", "bucket", "shown"]].astype({"bucket": int})


def planned_items(study: Study, replan: bool = False) -> pd.DataFrame:
    """The bank with its planned `split`, `bucket` and `shown`, sorted by id."""
    bank, path = scaled_bank(study), study.plan("explain/splits")
    shares = study.explain.model_dump(include={"verification", "test"})
    settings = {"seed": study.seed, "items": digest(bank.item_id)} | shares
    plan = Plan(path, settings).read_or_make(lambda: split_items(bank, **shares, seed=study.seed), replan)
    if (moved := _moved(plan, bank)) and _moved(plan, scaled_bank(as_first_planned(study))):
        raise InputError(
            f"{path} was planned when {moved} items had other difficulties. Pass --replan "
            "(in a notebook: replan = True) to plan again."
        )
    return bank.merge(plan, on="item_id").sort_values("item_id", ignore_index=True)


def _moved(plan: pd.DataFrame, bank: pd.DataFrame) -> int:
    """How many items no longer have the difficulty that the plan shows."""
    items = bank.merge(plan, on="item_id")
    return int(((items.difficulty - items.shown).abs() > DRIFT * items.shown.std()).sum())


def training_ids(items: pd.DataFrame) -> pd.Index:
    """The generation and verification sets."""
    return pd.Index(items.item_id[items.split != "test"])


def held_out_ids(items: pd.DataFrame) -> pd.Index:
    """The test set."""
    return pd.Index(items.item_id[items.split == "test"])
