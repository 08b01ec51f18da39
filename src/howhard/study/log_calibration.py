"""`howhard calibrate`: from a log on disk to difficulties on disk."""

from pathlib import Path

from howhard.errors import InputError
from howhard.files.inputs import read_log
from howhard.files.writer import write_csv
from howhard.stats.inputs import listing
from howhard.study.calibration import Calibration, Filters, calibrate, prepare


def fit_notes(calibration: Calibration) -> list[str]:
    """What a reader of the difficulties must know: extreme items, and fits that did not converge."""
    notes = []
    for fit in calibration.fits.itertuples():
        if not fit.converged:
            notes.append(f"{fit.domain}: the fit DID NOT CONVERGE, so its difficulties cannot be trusted.")
        if fit.extreme:
            ids = listing(fit.extreme, 20)
            notes.append(f"{fit.domain}: everyone or no one solved {ids}; their difficulties are set by rule.")
    return notes


def calibrate_log(log: Path, out: Path, filters: Filters, columns: dict[str, str], day_first: bool | None) -> str:
    """Write `out/difficulties.csv`, and return what to tell the user."""
    responses = read_log(log, columns, day_first=day_first)
    try:
        prepared = prepare(responses, filters)
        del responses  # a large log is not held twice
        calibration = calibrate(prepared)
    except InputError as error:
        raise InputError(f"{log}: {error}") from None
    write_csv(calibration.difficulties.round(6), path := out / "difficulties.csv")
    removed = prepared.removed.groupby("step", sort=False).removed.sum()
    left_out = [f"Left out {count:,} responses: {step}." for step, count in removed.items() if count]
    summary = f"{len(calibration.difficulties):,} items from {len(prepared.log):,} responses: {path}"
    return "\n".join([*left_out, *fit_notes(calibration), summary])
