"""A check of the Rasch fit: does it find difficulties that a simulation planted?"""

import numpy as np
import pandas as pd
from scipy.special import expit

from howhard.files.inputs import read_difficulties
from howhard.stats.rasch import fit_rasch
from howhard.study.settings import Study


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
        return bank.merge(truth[["domain", "item_id", "planted"]])
    planted = pd.Series(np.linspace(-2.5, 2.5, 40)).rename(index=str)
    found = fit_rasch(simulate_log(planted, 300, study.seed)).items
    return found.assign(domain="300 simulated pupils", planted=found.item_id.map(planted))


def recovery_table(both: pd.DataFrame) -> pd.DataFrame:
    def measures(group: pd.DataFrame) -> pd.Series:
        error = group.difficulty - group.planted
        slope = group.difficulty.cov(group.planted) / group.planted.var()
        rmse, covered = np.sqrt((error**2).mean()), (error.abs() < 1.96 * group.se).mean()
        return pd.Series({"r": group.difficulty.corr(group.planted), "slope": slope, "rmse": rmse, "covered": covered})

    return both.groupby("domain").apply(measures)
