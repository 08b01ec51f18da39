"""Children's answers in six arithmetic domains, from two MRI studies and two R packages."""

import io
import operator
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from howhard.datasets import codebook
from howhard.datasets.source import Dataset, check_table, fetch, pinned
from howhard.errors import InputError

CREDIT = """\
Multiplication and subtraction facts: OpenNeuro ds001486 (CC0); Suarez-Pellicioni, Lytle, Younger and Booth \
(2019), Scientific Data 6, 190040.
Addition facts: OpenNeuro ds004791 (CC0); Kwok et al. (2023), Human Brain Mapping 44(18), 6308-6325.
Fraction arithmetic and multidigit subtraction: R package pks 0.6-0 (GPL >= 2); de Chiusole and Stefanutti \
(2013), doi:10.1016/j.endm.2013.05.144; Stefanutti and de Chiusole (2017), doi:10.1016/j.jmp.2017.08.003.
Fraction subtraction: R package edmdata 1.3.0 (MIT); K. K. Tatsuoka (1984), Analysis of errors in fraction \
addition and subtraction problems; C. Tatsuoka (2002), doi:10.1111/1467-9876.00272."""

DOMAINS = {
    "mul": "multiplication_facts",
    "sub": "subtraction_facts",
    "add": "addition_facts",
    "fra": "fraction_arithmetic",
    "mds": "multidigit_subtraction",
    "frs": "fraction_subtraction",
}
_OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul}


def load_children() -> Dataset:
    """213 items and 49,114 answers. The three "facts" domains are timed true/false tasks."""
    facts = pd.concat([_ds001486(), _ds004791()], ignore_index=True)
    facts["number"] = facts.groupby("prefix").text.rank(method="dense").astype(int)
    facts["answer"] = facts.text.map({text: _verdict(text) for text in facts.text.unique()})
    log = pd.concat([facts, *_written_tests()], ignore_index=True)
    log["item_id"] = log.prefix + "-" + log.number.astype(str).str.zfill(2)
    log["domain"] = log.prefix.map(DOMAINS)
    log = log.sort_values("session_id", kind="stable", ignore_index=True)
    items = log[["item_id", "domain", "text", "answer"]].drop_duplicates()
    return Dataset(
        items.sort_values("item_id", ignore_index=True),
        log[["user_id", "session_id", "item_id", "domain", "correct"]],
        CREDIT,
    )


def _verdict(statement: str) -> str:
    left, sign, right, _, claim = statement.split()
    return "true" if _OPERATIONS[sign](int(left), int(right)) == int(claim) else "false"


def _events(archive: Path, pattern: str) -> pd.DataFrame:
    """All trials in the files that match, by run and then row, with the pattern's groups as columns."""
    runs = []
    try:
        with zipfile.ZipFile(archive) as files:
            for name in sorted(files.namelist()):
                if match := re.search(pattern + r"_events\.tsv$", name):
                    run = pd.read_csv(io.BytesIO(files.read(name)), sep="\t", dtype=object)
                    runs.append(run.assign(**match.groupdict()))
        return pd.concat(runs, ignore_index=True).astype("str")
    except (zipfile.BadZipFile, ValueError) as error:
        raise InputError(f"{archive} is damaged ({error}). Delete it and run the command again.") from error


def _ds001486() -> pd.DataFrame:
    archive = fetch("OpenNeuroDatasets/ds001486/archive/2acded596f4fae019674add907b219fff13b9caf.zip", None)
    trials = _events(archive, r"/sub-(?P<child>\d+)_ses-(?P<visit>T\d)_task-(?P<task>Mult|Sub)_run-(?P<run>\d+)")
    trials["correct"] = pd.to_numeric(trials.accuracy, errors="coerce")
    # Control trials show no sum. In one run the trial types contradict the stimuli.
    faulty = trials[["child", "visit", "task", "run"]].eq(["074", "T1", "Mult", "01"]).all(axis=1)
    trials = trials[trials.prime_stim.notna() & trials.correct.isin([0, 1]) & ~faulty]
    user, prefix = "ds001486-" + trials.child, trials.task.str.lower().str[:3]
    log = pd.DataFrame(
        {
            "user_id": user,
            "session_id": user + "-" + trials.visit + "-" + prefix,
            "prefix": prefix,
            "text": trials.prime_stim + " " + trials.target_stim,
            "correct": trials.correct.astype(int),
        }
    )
    check_table(log, "a8ca662e2c474c8749414f2c7a468e0ec6e48a254de3b0e822f4f12594e95233", archive)
    return log


def _ds004791() -> pd.DataFrame:
    archive = fetch("OpenNeuroDatasets/ds004791/archive/76c7e4bcbec1a8dd1c38a1ce4a2994508f7b992d.zip", None)
    trials = _events(archive, r"/sub-(?P<child>\d+)_task-arithmetic_run-\d+")
    user = "ds004791-" + trials.child
    log = pd.DataFrame(
        {
            "user_id": user,
            "session_id": user,
            "prefix": "add",
            "text": trials.left_number + " + " + trials.right_number + " = " + trials.verification,
            "correct": trials.correct.astype(int),
        }
    )
    check_table(log, "aae79c8fdf6a8332ee3f53f64a87085686920660cb663732586053f1b95f7721", archive)
    return log


def _written_tests() -> list[pd.DataFrame]:
    pks, edmdata = _read_rda("schoolarithm.rda"), _read_rda("items_fractions.rda")
    # The pks manual says that 0 means correct, but the easiest sums average near 1, so 1 does.
    return [
        _test_log("fra", pks["fraction17"], codebook.FRACTION17),
        _test_log("mds", pks["subtraction13"]["R"], codebook.SUBTRACTION13),
        _test_log("frs", edmdata["items_fractions"], codebook.ITEMS_FRACTIONS),
    ]


def _read_rda(name: str) -> dict[str, Any]:
    import rdata  # slow to import, and only this data set needs it

    path = pinned(name)
    with warnings.catch_warnings():
        # A matrix inside a data frame defeats rdata's constructors, so we go without them.
        warnings.filterwarnings("ignore", "Missing constructor")
        return rdata.read_rda(path, constructor_dict={})


def _test_log(prefix: str, matrix: Any, sums: list[str]) -> pd.DataFrame:
    """One session per child (row), in column order."""
    child, column = np.indices(matrix.shape).reshape(2, -1)
    user = [f"{prefix}-u{row + 1:03d}" for row in child]
    return pd.DataFrame(
        {
            "user_id": user,
            "session_id": user,
            "prefix": prefix,
            "number": column + 1,
            "text": np.array(sums)[column],
            "correct": np.asarray(matrix, dtype=int).ravel(),
        }
    )
