"""Ratings on disk: the tables, and the report."""

from pathlib import Path

import pandas as pd

from howhard.files.folders import Job, staged
from howhard.files.writer import write_csv, write_excel, write_text
from howhard.rating.job import Ratings
from howhard.rating.report import report
from howhard.report.tables import rounded


def _tables(ratings: Ratings) -> dict[str, pd.DataFrame]:
    """By file name. If some ratings should not be used, every table says so in a column `flag`."""
    tables = {"ratings": ratings.items.drop(columns="pictures", errors="ignore")}
    tables |= {"domains": ratings.domains, "judges": ratings.judges}
    if len(ratings.options):
        tables["options"] = ratings.options
    if ratings.reasons is not None:
        tables["reasons"] = ratings.reasons
    flags = ratings.domains.set_index("domain").flag
    for name, table in tables.items():
        if "flag" not in table and (flags != "").any():
            tables[name] = table.join(flags, on="domain")
    return {name: rounded(table, 4) for name, table in tables.items()}


def write_ratings(ratings: Ratings, out: Path, job: Job | None = None) -> None:
    """All the files, or none of them. `job` names the inputs, which are never replaced."""
    with staged(out, job or Job("rate")) as folder:
        for name, table in (tables := _tables(ratings)).items():
            write_csv(table, folder / f"{name}.csv")
        write_excel(tables["ratings"], folder / "ratings.xlsx")
        write_text(report(ratings), folder / "report.html")
