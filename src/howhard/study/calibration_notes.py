"""What a reader of a calibration must know, in sentences."""

import warnings

import pandas as pd

from howhard.files.columns import ONE_DOMAIN
from howhard.stats.inputs import listing
from howhard.stats.rasch import fit_rasch
from howhard.stats.rasch_search import EFFECT_SD
from howhard.study.calibration import Calibration
from howhard.study.filters import REPEATS, Prepared

DISTORTION = 0.05  # a slope further than this from 1 is reported
MANY_REPEATS = 0.05  # of the answers
NOT_CONVERGED = "The fit DID NOT CONVERGE, so its difficulties cannot be trusted."


def flag_note(items: pd.DataFrame) -> str:
    """How many items are flagged, and for what."""
    counts = items.flag[items.flag != ""].value_counts()
    if counts.empty:
        return f"None of the {len(items):,} items is flagged."
    kinds = "; ".join(f"{flag}: {count:,} ({count / len(items):.0%})" for flag, count in sorted(counts.items()))
    return f"Flagged: {counts.sum():,} of {len(items):,} items. {kinds.capitalize()}."


def fit_notes(prepared: Prepared, calibration: Calibration) -> list[str]:
    """Whatever limits the trust in the difficulties. Empty if nothing does."""
    notes = []
    if extra := len(prepared.fitted) - len(prepared.log):
        notes.append(
            f"{extra:,} answers that the filters set aside still inform the fit, since a platform may have "
            "chosen later items from them."
        )
    if "max_points" in (log := prepared.log) and (
        partial := ((log.correct > 0) & (log.correct < log.max_points)).sum()
    ):
        notes.append(
            f"{partial:,} answers earned part of their item's points, and count as that share of a right answer."
        )
    for fit in calibration.fits.itertuples():
        own = []
        if not fit.converged:
            own.append(NOT_CONVERGED)
        if fit.extreme:
            own.append(f"As everyone or no one solved {listing(fit.extreme, 20)}, a rule sets the difficulty.")
        if fit.under_chance:
            own.append(
                f"{fit.under_chance:,} of {fit.multiple_choice:,} multiple-choice items "
                f"({fit.under_chance / fit.multiple_choice:.0%}) have fewer right answers than guessing would give. "
                "They are flagged only where luck does not explain it."
            )
        if fit.growth_se > EFFECT_SD["growth"] / 3:
            own.append(
                "The log hardly shows whether pupils improved between sessions or got easier items. The fit leans "
                "towards no improvement, and the standard errors allow for the doubt."
            )
        if cut := prepared.history_cut.get(fit.domain):
            own.append(
                f"{cut:,} users began in another grade, whose answers are left out. If the platform chose items "
                "from those, the scale is too narrow."
            )
        steps = prepared.removed[prepared.removed.domain == fit.domain].set_index("step")
        repeats = steps.removed[REPEATS] / (steps.removed[REPEATS] + steps.responses[REPEATS])
        if prepared.ability == "walk" and fit.several_sessions and repeats > MANY_REPEATS:
            own.append(
                f"{repeats:.0%} of the answers repeat an item within a session, and are left out. If the platform "
                "chose items from those, the scale is somewhat too narrow."
            )
        if prepared.ability != "walk" and fit.several_sessions:
            own += _distortion(prepared, calibration.difficulties, fit.domain)
        notes += [note if fit.domain == ONE_DOMAIN else f"{fit.domain}: {note}" for note in own]
    return notes


def _distortion(prepared: Prepared, difficulties: pd.DataFrame, domain: str) -> list[str]:
    """How far the model that the user asked for is from the walk, if that is far."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        walk = fit_rasch(prepared.log[prepared.log.domain == domain])
    both = difficulties[difficulties.domain == domain].merge(walk.items, on="item_id", suffixes=("", "_walk"))
    if not walk.converged or both.difficulty_walk.nunique() < 3:
        return []
    slope = both.difficulty.cov(both.difficulty_walk) / both.difficulty_walk.var()
    if abs(slope - 1) <= DISTORTION:
        return []
    return [
        f'ability = "{prepared.ability}" distorts the scale of this log. A difference of 1 logit under "walk" '
        f"comes out as {slope:.2f}, and the two orders of the items have a Spearman correlation of "
        f'{both.difficulty.corr(both.difficulty_walk, method="spearman"):.2f}. "walk" allows for growth, and for '
        "items that were chosen from earlier answers."
    ]
