"""The command that rates new items."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from howhard.cli.options import Columns, Out, Replan, column_names, with_judge_options
from howhard.paths import default_folder, with_outbox


@with_judge_options
def rate(
    items: Annotated[
        Path, Argument(help="A table with item_id and text, or `example` for the bundled one.", metavar="ITEMS")
    ],
    out: Out = None,
    budget: Annotated[
        int | None, Option(help="The most calls, all told.  [default: 3 per item, and the screen]", metavar="CALLS")
    ] = None,
    format: Annotated[
        str | None, Option(help="mixed, pairwise, ranking, fine or absolute.  [default: mixed]", metavar="NAME")
    ] = None,
    screen: Annotated[bool, Option(help="First test the judge on obvious cases.")] = True,
    audience: Annotated[str | None, Option(help="Who will answer.  [default: school students]", metavar="TEXT")] = None,
    subject: Annotated[str | None, Option(help="[default: the domain's name]", metavar="TEXT")] = None,
    task_format: Annotated[str | None, Option(help="A sentence on how they answer.", metavar="TEXT")] = None,
    time_limit: Annotated[float | None, Option(help="The time for an item.", metavar="SECONDS")] = None,
    hypotheses: Annotated[
        Path | None, Option(help="A hypotheses.csv from `howhard explain`, to apply.", metavar="FILE")
    ] = None,
    plans: Annotated[
        Path | None, Option(help="Where the calls so far are listed.  [default: OUT/plans]", metavar="DIR")
    ] = None,
    replan: Replan = False,
    seed: Annotated[int, Option(help="Of the choice and order of pairs.", min=0)] = 0,
    column: Columns = None,
    **judging: Any,
) -> None:
    """Rate new items; those with a known difficulty or p_correct set the scale."""
    from howhard.rating import findings, job, output

    out = out or default_folder(f"{items.name.partition('.')[0]}-ratings")
    context = {"audience": audience, "subject": subject, "task_format": task_format, "time_limit": time_limit}
    given: dict[str, Any] = {name: value for name, value in (context | {"format": format}).items() if value is not None}
    ratings = job.rate(
        items,
        judging["judge"],
        budget=budget,
        screen=screen,
        hypotheses=hypotheses,
        plans=plans or out / "plans",
        replan=replan,
        seed=seed,
        columns=column_names(column),
        judge_settings=with_outbox(judging["judge_settings"], out),
        **given,
    )
    output.write_ratings(ratings, out)
    print(*findings.findings(ratings), out / "ratings.csv", out / "report.html", sep="\n")
