"""`howhard edit`."""

from typing import Annotated, Any

from typer import Option

from howhard.cli.options import Out, Replan, StudyName, with_judge_options


@with_judge_options
def edit(
    study: StudyName = "example",
    out: Out = None,
    panel: Annotated[
        list[str] | None, Option(help="A judge that answers the items; repeatable.", metavar="NAME")
    ] = None,
    panel_via: Annotated[str | None, Option(help="As --via, for the panel.", metavar="HOW")] = None,
    replan: Replan = False,
    **judging: Any,
) -> None:
    """Test the hypotheses by editing items (notebook 11)."""
    from howhard.pipeline import run_study

    title = "Does changing a property change the difficulty?"
    print(run_study(study, (11,), out, title, panel=panel, panel_via=panel_via, replan=replan, **judging))
