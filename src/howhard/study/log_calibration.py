"""`howhard calibrate`: from answers on disk to difficulties, abilities and a report on disk."""

from pathlib import Path

from howhard.errors import InputError
from howhard.files.folders import Job, output_folder, staged
from howhard.files.responses import read_answers
from howhard.files.writer import write_csv, write_text
from howhard.paths import name_of
from howhard.report.tables import rounded
from howhard.study.calibration import calibrate
from howhard.study.calibration_notes import fit_notes, flag_note
from howhard.study.calibration_report import report
from howhard.study.filters import Filters, prepare
from howhard.study.options import count_options, option_shares


def calibrate_log(
    log: Path,
    out: Path | None,
    filters: Filters,
    columns: dict[str, str],
    day_first: bool | None,
    key: Path | None = None,
    max_points: float | None = None,
) -> str:
    """Write the results to `out`, all or none of them, and return what to tell the user."""
    job = Job("calibrate", (log, key) if key else (log,))
    out = output_folder(out, name_of(log), job)
    responses = read_answers(log, columns, day_first, key, max_points)
    notes = list(responses.attrs["left_out"])
    try:
        prepared = prepare(responses, filters)
        del responses  # a large log is not held twice
        calibration = calibrate(prepared, count_options(prepared.log))
    except InputError as error:
        raise InputError(f"{log}: {error}") from None
    removed = prepared.removed.groupby("step", sort=False).removed.sum()
    notes += [f"Left out {count:,} responses: {step}." for step, count in removed.items() if count]
    notes += fit_notes(prepared, calibration)
    items, options = calibration.difficulties, option_shares(prepared.log) if key else None
    with staged(out, job) as folder:
        write_csv(rounded(items, 6), folder / "difficulties.csv")
        write_csv(rounded(calibration.abilities, 4), folder / "abilities.csv")
        if options is not None:
            write_csv(rounded(options, 4), folder / "options.csv")
        write_text(report(log.name, calibration, filters.ability, notes, options), folder / "report.html")
    summary = f"{len(items):,} items from {len(prepared.log):,} responses: {out / 'difficulties.csv'}"
    return "\n".join([*notes, flag_note(items), summary, f"Report: {out / 'report.html'}"])
