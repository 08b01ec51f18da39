"""`howhard explain`."""

from typing import Annotated, Any

from typer import Option

from howhard.cli.options import Out, Replan, StudyName, with_judge_options


@with_judge_options
def explain(
    study: StudyName = "example",
    out: Out = None,
    replan: Replan = False,
    shuffle: Annotated[bool, Option("--shuffle", help="A control: deal the difficulties out at random first.")] = False,
    **judging: Any,
) -> None:
    """Find out in plain language what makes items hard (notebooks 09 and 10)."""
    from howhard.pipeline import run_study

    print(run_study(study, (9, 10), out, "What makes an item hard?", replan=replan, shuffle=shuffle, **judging))
