"""python -m benchmarks.rivals [--judge NAME]"""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.rivals.comparison import compare
from benchmarks.rivals.task import Task
from howhard.cli.options import with_judge_options
from howhard.errors import HowhardError
from howhard.explain.discovery import discover
from howhard.files.writer import write_csv
from howhard.report.tables import rounded
from howhard.study.settings import load_study


@with_judge_options
def main(
    out: Annotated[Path, typer.Option(help="The table to write.")] = Path("runs/gsm8k/rivals.csv"),
    rounds: Annotated[
        int, typer.Option(min=2, max=30, help="Rounds of proposing, for HypoGeniC and NLParam.")
    ] = Task.rounds,
    block: Annotated[int, typer.Option(min=1, help="Hypotheses in one matching request.")] = Task.block,
    **judging: Any,
) -> None:
    """Compare five ways to find hypotheses on GSM8K: from the recording, or with the judge named."""
    study = load_study("gsm8k")
    judge = study.one_judge(judging["judge"], judging["judge_settings"])
    table = compare(study, judge, discover(study, judge), rounds=rounds, block=block)
    write_csv(rounded(table, 4), out)
    print(rounded(table.groupby("method").tail(1).loc[:, :"lead_high"], 2).to_string(index=False))


if __name__ == "__main__":
    try:
        typer.run(main)
    except HowhardError as error:
        sys.exit(str(error))
