"""Commands that run a study or start one."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from howhard.cli.options import Columns, Out, Replan, StudyName, column_names, with_judge_options


@with_judge_options
def run(study: StudyName = "example", out: Out = None, replan: Replan = False, **judging: Any) -> None:
    """Test judges against Rasch difficulties (notebooks 01 to 06)."""
    from howhard.pipeline import run_study

    print(run_study(study, range(1, 7), out, "Can a language model judge difficulty?", 6, replan=replan, **judging))


def paper(out: Out = None) -> None:
    """Run every notebook on the example study, from recorded replies."""
    from howhard.pipeline import run_study

    print(run_study("example", None, out, "How hard is a new test item, and why?"))


def calibrate(
    log: Annotated[Path, Argument(help="A table with user_id, item_id and correct.", metavar="LOG")],
    out: Out = None,
    column: Columns = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2027.")] = None,
    min_item_responses: Annotated[int, Option(help="Drop items with fewer answers.", min=0)] = 1,
    min_user_responses: Annotated[int, Option(help="Drop users with fewer answers.", min=0)] = 1,
    min_session_items: Annotated[int, Option(help="Drop sessions with fewer items.", min=0)] = 1,
) -> None:
    """Rasch difficulties from a response log."""
    from howhard.calibration import Filters
    from howhard.log_calibration import calibrate_log

    filters = Filters(
        min_item_responses=min_item_responses,
        min_user_responses=min_user_responses,
        min_session_items=min_session_items,
    )
    print(
        calibrate_log(log, out or Path("runs") / log.name.partition(".")[0], filters, column_names(column), day_first)
    )


def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Start your own study: a study file, sample tables and the notebooks."""
    from howhard.starter import write_starter

    print(write_starter(folder))
