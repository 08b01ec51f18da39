"""The whole `howhard calibrate` command, start-up included, beside pandas only reading the same CSV.

The log is simulated, with the users, items and responses of paper 1's Table 1. The error is the root mean
square distance from the planted difficulties; pandas estimates nothing, so it has none.
"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

from benchmarks.speed.jobs import OURS, Job

# grade, users, items, responses per item
TABLE_1 = {
    "addition": (3, 23_241, 882, 3_537),
    "subtraction": (4, 27_235, 1_014, 2_320),
    "multiplication": (6, 23_300, 729, 2_379),
    "division": (7, 20_304, 962, 1_733),
    "calculation_order": (8, 12_885, 720, 904),
    "text_problems": (5, 23_327, 690, 4_069),
}
ANSWERS = 15  # in a session


def planted(item, items):
    return 4 * item / items - 2


def simulated(domain, small):
    grade, users, items, per_item = TABLE_1[domain]
    items //= 100 if small else 1
    rng = np.random.default_rng(grade)
    sessions = items * per_item // ANSWERS
    session = np.repeat(np.arange(sessions), ANSWERS)
    item = rng.integers(items, size=len(session))
    start = np.datetime64("2017-09-01T00:00:00") + np.sort(rng.integers(300 * 86_400, size=sessions))
    chance = expit(rng.normal(size=sessions)[session] - planted(item, items))
    return pa.table(
        {
            "user_id": grade * 100_000 + rng.integers(users, size=sessions)[session],
            "item_id": item,
            "correct": (rng.random(len(session)) < chance).astype(int),
            "domain": pa.repeat(domain, len(session)),
            "session_id": grade * 1_000_000 + session,
            "timestamp": start[session] + 9 * np.tile(np.arange(ANSWERS), sessions),
            "grade": pa.repeat(grade, len(session)),
        }
    )


@contextmanager
def log_file(small):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        with path.open("wb") as file:
            for number, domain in enumerate(TABLE_1):
                options = pyarrow.csv.WriteOptions(include_header=number == 0, quoting_style="none")
                pyarrow.csv.write_csv(simulated(domain, small), file, options)
        yield path


def howhard(small):
    with log_file(small) as log:
        command = [Path(sys.executable).with_name("howhard"), "calibrate", log, "--out", log.parent / "out"]

        def run():
            subprocess.run(command, check=True)
            return pd.read_csv(log.parent / "out" / "difficulties.csv")

        yield run


def pandas(small):
    with log_file(small) as log:
        yield lambda: pd.read_csv(log, dtype=str)


def error(table, small):
    if "difficulty" not in table:
        return 0.0
    truth = planted(table.item_id, table.groupby("domain").item_id.transform("size"))
    return np.sqrt(np.mean((table.difficulty - truth) ** 2))


CONTENDERS = {OURS: howhard, "pandas, reading only": pandas}
JOBS = [Job("calibrate", "6 domains, 12.3 million responses, from CSV", CONTENDERS, error, 0, 300)]
