"""Commands that run a study or start one."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from howhard.cli.options import Out, Publish, Replan, StudyName, with_judge_options


@with_judge_options
def run(
    study: StudyName = "example", out: Out = None, replan: Replan = False, publish: Publish = False, **judging: Any
) -> None:
    """Test judges against Rasch difficulties (notebooks 01 to 06)."""
    from howhard.pipeline import run_study

    title = "Can a language model judge difficulty?"
    print(run_study(study, range(1, 7), out, title, lead=6, publish=publish, replan=replan, **judging))


@with_judge_options
def explain(
    study: StudyName = "example",
    out: Out = None,
    replan: Replan = False,
    publish: Publish = False,
    shuffle: Annotated[bool, Option("--shuffle", help="A control: deal the difficulties out at random first.")] = False,
    **judging: Any,
) -> None:
    """Find out in plain language what makes items hard (notebooks 09 and 10)."""
    from howhard.pipeline import run_study

    title = "What makes an item hard?"
    parameters = judging | {"replan": replan, "shuffle": shuffle, "short_report": True}
    print(run_study(study, (9, 10), out, title, "explain", publish=publish, **parameters))


@with_judge_options
def edit(
    study: StudyName = "example",
    out: Out = None,
    panel: Annotated[
        list[str] | None, Option(help="A judge that answers the items; repeatable.", metavar="NAME")
    ] = None,
    panel_via: Annotated[str | None, Option(help="As --via, for the panel.", metavar="HOW")] = None,
    replan: Replan = False,
    publish: Publish = False,
    **judging: Any,
) -> None:
    """Test the hypotheses by editing items (notebook 11)."""
    from howhard.pipeline import run_study

    title = "Does changing a property change the difficulty?"
    parameters: dict[str, Any] = judging | {"replan": replan, "panel": panel, "panel_via": panel_via}
    print(run_study(study, (11,), out, title, "edit", publish=publish, **parameters))


@with_judge_options
def validate(
    study: StudyName = "example", out: Out = None, replan: Replan = False, publish: Publish = False, **judging: Any
) -> None:
    """Test a judge in a few calls: hide the known difficulties, rate, and compare (notebook 07)."""
    from howhard.pipeline import run_study

    title = "How good is this judge on these items?"
    print(run_study(study, (7,), out, title, "validate", publish=publish, replan=replan, **judging))


def paper(out: Out = None) -> None:
    """Run every notebook on the example study, from recorded replies."""
    from howhard.pipeline import run_study

    print(run_study("example", None, out, "How hard is a new test item, and why?", "paper"))


def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Start your own study: a study file, sample tables and the notebooks."""
    from howhard.study.starter import write_starter

    print(write_starter(folder))
