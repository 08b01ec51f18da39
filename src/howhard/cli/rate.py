"""The command that rates new items."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from howhard.cli.options import Columns, Out, Replan, column_names, with_judge_options
from howhard.errors import HowhardError
from howhard.paths import name_of, with_outbox


@with_judge_options
def rate(
    items: Annotated[
        Path, Argument(help="A table, Moodle XML or a QTI package; or `example` for the bundled one.", metavar="ITEMS")
    ],
    out: Out = None,
    audience: Annotated[str | None, Option(help="Who will answer.  [default: school students]", metavar="TEXT")] = None,
    subject: Annotated[str | None, Option(help="[default: the domain's name]", metavar="TEXT")] = None,
    task_format: Annotated[str | None, Option(help="A sentence on how they answer.", metavar="TEXT")] = None,
    time_limit: Annotated[float | None, Option(help="The time for an item.", metavar="SECONDS")] = None,
    anchors: Annotated[Path | None, Option(help="Known values, such as a difficulties.csv.", metavar="FILE")] = None,
    anchor_scale: Annotated[str | None, Option(help="logit, proportion or own.", metavar="SCALE")] = None,
    use_flagged: Annotated[bool, Option("--use-flagged", help="Take flagged items as anchors too.")] = False,
    predictor: Annotated[list[str] | None, Option(help="A numeric column; repeatable.", metavar="COLUMN")] = None,
    responses: Annotated[Path | None, Option(help="A pilot's answers, as a log or a matrix.", metavar="FILE")] = None,
    hypotheses: Annotated[Path | None, Option(help="A hypotheses.csv from `howhard explain`.", metavar="FILE")] = None,
    format: Annotated[
        str | None, Option(help="list, mixed, pairwise, ranking, fine or absolute.  [default: list]", metavar="NAME")
    ] = None,
    list_size: Annotated[int, Option(help="About this many items in a list.", min=1)] = 20,
    budget: Annotated[int | None, Option(help="The most calls, all told.", metavar="CALLS")] = None,
    screen: Annotated[bool, Option(help="First test the judge on obvious cases.")] = True,
    plans: Annotated[
        Path | None, Option(help="Where the calls so far are listed.  [default: OUT/plans]", metavar="DIR")
    ] = None,
    replan: Replan = False,
    seed: Annotated[int, Option(help="Of the grouping and order of items.", min=0)] = 0,
    column: Columns = None,
    **judging: Any,
) -> None:
    """Rate new items; those with a known difficulty or p_correct set the scale."""
    from howhard.files.folders import Job, output_folder
    from howhard.rating import findings, job, output

    this_job = Job("rate", tuple(filter(None, (items, anchors, responses, hypotheses))))
    out = output_folder(out, f"{name_of(items)}-ratings", this_job)
    context = {"audience": audience, "subject": subject, "task_format": task_format, "time_limit": time_limit}
    given: dict[str, Any] = {name: value for name, value in context.items() if value is not None}
    ratings = job.rate(
        items,
        judging["judge"],
        budget=budget,
        format=format,
        list_size=list_size,
        screen=screen,
        anchors=anchors,
        anchor_scale=anchor_scale,
        use_flagged=use_flagged,
        predictors=predictor or (),
        responses=responses,
        hypotheses=hypotheses,
        plans=plans or out / "plans",
        replan=replan,
        seed=seed,
        columns=column_names(column),
        judge_settings=with_outbox(judging["judge_settings"], out),
        **given,
    )
    output.write_ratings(ratings, out, this_job)
    print(*findings.findings(ratings), out / "ratings.csv", out / "report.html", sep="\n")
    if (ratings.domains.flag != "").any() or ratings.items.score.isna().all():
        raise HowhardError(findings.verdict(ratings)[0])
