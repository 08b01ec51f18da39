"""Keeping a run folder in order while a student runs the notebooks one by one."""

from howhard.errors import InputError
from howhard.files.folders import JUDGES_STAGES
from howhard.study.runs import MADE_BY, Run

PAPER_1 = ["bank", "sample", *JUDGES_STAGES]  # each is made from those before it


def require_stage(run: Run, stage: str) -> None:
    """Stop with the name of the first notebook that has still to be run before `stage` can be read."""
    needed = PAPER_1[: PAPER_1.index(stage) + 1] if stage in PAPER_1 else [stage]
    for name in needed:
        if not any((run.folder / "stages").glob(f"{name}*")):
            raise InputError(
                f"{run.folder} has no {name} yet. Run {MADE_BY[name]}.ipynb first, with the same `study` and `out`."
            )


def drop_stale_judges(run: Run, asked: list[str]) -> None:
    """Remove other judges' files that belong to an earlier sample, so that later notebooks do not stop at them.

    The replies themselves stay in the store or the recording, so asking those judges again costs nothing.
    """
    for judge in sorted(run.elicited_judges() - set(asked)):
        try:
            run.read(f"replies/{judge}")
        except InputError:
            for stage in JUDGES_STAGES:
                run.stage_file(f"{stage}/{judge}").unlink(missing_ok=True)
