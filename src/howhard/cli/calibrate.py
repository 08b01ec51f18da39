"""The command that fits difficulties to pupils' answers."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from howhard.cli.options import Columns, Out, column_names


def calibrate(
    log: Annotated[Path, Argument(help="A log, a matrix of answers, or Moodle's grades.", metavar="FILE")],
    out: Out = None,
    column: Columns = None,
    ability: Annotated[
        Literal["walk", "session", "fixed"],
        Option(help="Ability moves between sessions, is new in each (paper 1), or is one a pupil."),
    ] = "walk",
    key: Annotated[Path | None, Option(help="item_id and answer, to mark chosen letters.", metavar="FILE")] = None,
    max_points: Annotated[float | None, Option(help="Answers are points out of N.", metavar="N", min=1e-9)] = None,
    day_first: Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2027.")] = None,
    min_item_responses: Annotated[int, Option(help="Drop items with fewer answers.", min=0)] = 1,
    min_user_responses: Annotated[int, Option(help="Drop users with fewer answers.", min=0)] = 1,
    min_session_items: Annotated[int, Option(help="Drop sessions with fewer items.", min=0)] = 1,
) -> None:
    """Rasch difficulties, abilities and an item analysis from pupils' answers."""
    from howhard.study.filters import Filters
    from howhard.study.log_calibration import calibrate_log

    filters = Filters(
        ability=ability,
        min_item_responses=min_item_responses,
        min_user_responses=min_user_responses,
        min_session_items=min_session_items,
    )
    print(calibrate_log(log, out, filters, column_names(column), day_first, key, max_points))
