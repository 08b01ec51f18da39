"""A check of the Rasch fit: does it find difficulties that a simulation planted?"""

import numpy as np
import pandas as pd
from scipy.special import expit

from howhard.files.inputs import read_difficulties
from howhard.stats.answer_matrix import Ability
from howhard.stats.rasch import fit_rasch
from howhard.stats.simulated_logs import Platform, planted_bank, platform_log
from howhard.study.settings import Study

GROWING = Platform(growth=0.1, step_sd=0.25)  # adaptive practice by pupils who learn


def simulate_log(difficulty: pd.Series, pupils: int, seed: int) -> pd.DataFrame:
    """Simulated pupils with standard normal abilities, who each answer every item. The index names the items."""
    rng = np.random.default_rng(seed)
    chance = expit(rng.standard_normal((pupils, 1)) - difficulty.to_numpy())
    who = pd.MultiIndex.from_product([range(pupils), difficulty.index], names=["user_id", "item_id"])
    return who.to_frame(index=False).assign(correct=(rng.random(chance.shape) < chance).ravel().astype(int))


def planted_and_found(study: Study, bank: pd.DataFrame) -> pd.DataFrame:
    """domain, item_id, planted, difficulty, se: for the study's own log if that is simulated, else for a new one."""
    if study.data.truth:
        truth = read_difficulties(study.data.truth).rename(columns={"difficulty": "planted"})
        return bank.merge(truth[["domain", "item_id", "planted"]]).sort_values("domain", kind="stable")
    planted = pd.Series(np.linspace(-2.5, 2.5, 40)).rename(index=str)
    found = fit_rasch(simulate_log(planted, 300, study.seed)).items
    return found.assign(domain="300 simulated pupils", planted=found.item_id.map(planted))


def compare_abilities(platform: Platform, items: int, seed: int) -> pd.DataFrame:
    """ability, item_id, planted, difficulty, se: one simulated log, fitted with each model of ability."""
    planted = planted_bank(items, seed)
    log = platform_log(planted, platform, seed)
    models: list[Ability] = ["session", "fixed", "walk"]
    found = pd.concat(fit_rasch(log, ability=model).items.assign(ability=model) for model in models)
    return found.assign(planted=found.item_id.map(planted))


def recovery_table(both: pd.DataFrame, by: str | list[str] = "domain") -> pd.DataFrame:
    """How well `difficulty` follows `planted` in each group, and the share of 95% intervals that hold it."""

    def measures(group: pd.DataFrame) -> pd.Series:
        found, planted = group.difficulty, group.planted
        return pd.Series(
            {
                "spearman": found.corr(planted, method="spearman"),
                "slope": found.cov(planted) / planted.var(),
                "rmse": np.sqrt(((found - planted) ** 2).mean()),
                "covered": ((found - planted).abs() < 1.96 * group.se).mean(),
            }
        )

    return both.reset_index(drop=True).groupby(by, sort=False).apply(measures)
