"""From a filtered log to Rasch difficulties, domain by domain (paper 1, section 3.1 and appendix B)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.stats.item_analysis import BELOW_CHANCE, MISKEYED, NO_SEPARATION, analyse_items, reliability
from howhard.stats.rasch import fit_rasch
from howhard.study.filters import Prepared, by_domain, count_ids
from howhard.study.options import has_better_option

COLUMNS = ["difficulty", "se", "p_correct", "n", "discrimination", "infit", "outfit", "flag"]


@dataclass(frozen=True)
class Calibration:
    """`difficulties`: domain, item_id, difficulty (larger is harder), se, p_correct, n, discrimination, infit,
    outfit, flag. `abilities`: domain, user_id, and the ability and se of the user's last session, with
    their numbers of sessions and answers.

    `fits`: domain, the values of the population, growth_se, whether any user has `several_sessions`,
    how many `multiple_choice` items it has and how many of them score `under_chance`,
    reliability, converged, and `extreme`, the ids of items that everyone or no one solved.
    """

    difficulties: pd.DataFrame
    abilities: pd.DataFrame
    fits: pd.DataFrame


def calibrate(prepared: Prepared, n_options: pd.Series | None = None) -> Calibration:
    """Fit one Rasch model per domain. Each has its own scale, on which mean ability in a first session is 0.

    `n_options`, by domain and item id, counts the options of multiple-choice items.
    """
    tables, pupils, fits = [], [], []
    for domain, part in by_domain(prepared.fitted):
        try:
            fit = fit_rasch(part, ability=prepared.ability)
        except InputError as error:
            raise InputError(f"Domain {domain!r}: {error}") from error
        wanted = prepared.log.item_id[prepared.log.domain == domain].unique()
        items = fit.items.merge(analyse_items(fit, None if n_options is None else n_options.get(domain)))
        last = fit.abilities.groupby("user_id", as_index=False).agg(
            ability=("ability", "last"), se=("se", "last"), sessions=("session", "last"), n=("n", "sum")
        )
        if "choice" in part:
            better = has_better_option(part)
            suspect = items.flag.isin([BELOW_CHANCE, NO_SEPARATION]) & items.item_id.isin(better.index[better])
            items.loc[suspect, "flag"] = MISKEYED
        tables.append(items[items.item_id.isin(wanted)].assign(domain=domain))
        pupils.append(last.assign(domain=domain))
        found = {
            "growth_se": fit.population_se.get("growth", np.nan),
            "several_sessions": count_ids(part.session_id) > len(last),
            "under_chance": int((tables[-1].over_chance < -1e-9).sum()),
            "multiple_choice": tables[-1].over_chance.count(),
            "reliability": reliability(last),
            "converged": fit.converged,
            "extreme": [item for item in fit.extreme if item in wanted],
        }
        fits.append({"domain": domain} | fit.population._asdict() | found)
    return Calibration(
        pd.concat(tables, ignore_index=True)[["domain", "item_id", *COLUMNS]],
        pd.concat(pupils, ignore_index=True)[["domain", "user_id", "ability", "se", "sessions", "n"]],
        pd.DataFrame(fits),
    )
