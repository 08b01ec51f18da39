"""Run the jobs, print the ratios and update results.csv."""

import argparse
import os
import platform
from pathlib import Path

import pandas as pd

from benchmarks.speed.jobs import OURS, Job, all_jobs
from benchmarks.speed.measure import measure

RESULTS = Path(__file__).with_name("results.csv")
COLUMNS = ["contender", "status", "seconds", "cpu_seconds", "peak_mb", "error"]


def run(job: Job, small: bool) -> pd.DataFrame:
    """A row per contender. `ratio` is its time over ours: a lower bound if it timed out."""
    rows = pd.DataFrame([{"contender": n, **measure(job, n, small)} for n in job.contenders], columns=COLUMNS)
    ours = rows[rows.contender == OURS].iloc[0]
    rows["ratio"] = rows.seconds.mask(rows.status == "timed out", job.time_limit) / ours.seconds
    finished = rows.status == "ok"
    if ours.status == "ok":
        rows.loc[finished & ~(rows.error <= ours.error + job.tolerance), "status"] = "less accurate"
    return rows


def summary(rows: pd.DataFrame) -> str:
    """Our speed beside that of the fastest peer."""
    peers = rows[~rows.contender.str.startswith(OURS) & rows.status.isin(["ok", "timed out"])].dropna(subset="ratio")
    if peers.empty:
        return "nothing to compare"
    best = peers.loc[peers.ratio.idxmin()]
    bound = "over " if best.status == "timed out" else ""
    absent = ", the fastest of the peers that ran" if rows.status.isin(["not installed", "failed"]).any() else ""
    return f"{bound}{best.ratio:.3g} times the speed of {best.contender}{absent}"


def save(job: Job, rows: pd.DataFrame) -> None:
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    rows = rows.assign(time_limit=job.time_limit, size=job.size, machine=machine)
    rows.insert(0, "job", job.name)
    if RESULTS.exists():
        rows = pd.concat([pd.read_csv(RESULTS).query("job != @job.name"), rows])
    rows.sort_values("job", kind="stable").to_csv(RESULTS, index=False, float_format="%.4g")


def main() -> None:
    jobs = all_jobs()
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(jobs)}")
    parser.add_argument("--small", action="store_true", help="only check that all runs; save nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(jobs):
        parser.error(f"no job {', '.join(sorted(unknown))}; choose from {', '.join(jobs)}")
    for job in (jobs[name] for name in arguments.jobs or jobs):
        print(f"\n{job.name}: {'small input' if arguments.small else job.size}", flush=True)
        rows = run(job, arguments.small)
        print(rows.to_string(index=False, na_rep="", float_format="{:.4g}".format), flush=True)
        if not arguments.small:
            print(summary(rows), flush=True)
            save(job, rows)


if __name__ == "__main__":
    main()
