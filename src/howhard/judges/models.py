"""A judge is one model. Which model stands behind a name and a URL can change, and each reply says which it was."""

import shlex
import sys
from collections.abc import Iterable

from howhard.errors import JudgeError
from howhard.judges.config import Judge
from howhard.judges.spending import meter_of


def check_one_model(judge: Judge, models: set[str]) -> None:
    """Stop if these names, which replies gave for their model, are those of several models."""
    names = sorted(models - {"", *judge.aliases})
    if len(names) < 2 or judge.script:
        return
    ways = [f"  howhard forget {judge.name} --answered-by {shlex.quote(name)}" for name in names]
    raise JudgeError(
        f"{judge.name}: its replies come from {' and '.join(map(repr, names))}, and a judge must be one model. "
        "Every reply is stored. Let the server run the model that you want, and set the other's replies aside "
        "(--undo brings them back):\n" + "\n".join(ways) + "\nIf the names mean one model, list them as aliases."
    )


def note_models(judge: Judge, models: Iterable[str]) -> None:
    """Count these among the models whose replies the run uses."""
    meter = meter_of(judge)
    if new := sorted(set(models) - {"", *meter.models}):
        check_one_model(judge, {*meter.models, *new})
        meter.models += new
        if judge.backend.is_server and new != [judge.model]:
            print(f"{judge.name}: the replies come from {', '.join(new)}.", file=sys.stderr)


def described(judge: Judge) -> str:
    """The judge in a report: its note or model, and the model that has answered in this run if that is another."""
    models, words = meter_of(judge).models, judge.note or judge.model
    return words if judge.script or models in ([], [judge.model]) else f"{words}, answered by {', '.join(models)}"
