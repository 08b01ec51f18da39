"""The file that notebook 09 hands to notebook 10: the items with their matches."""

import pandas as pd

from howhard.errors import InputError
from howhard.explain.discovery import Discovery
from howhard.judges.config import Judge
from howhard.study.runs import Run
from howhard.study.stages import require_stage

_MARK = "has: "  # keeps a hypothesis apart from the items' own columns


def write_matched(run: Run, judge: Judge, found: Discovery) -> None:
    run.write("matched", found.items.join(found.matches.add_prefix(_MARK), on="item_id").assign(judge=judge.name))


def read_matched(run: Run, judge: Judge) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The items, and their matches to the selected hypotheses."""
    require_stage(run, "matched")
    table = run.read("matched")
    if (other := table.judge.iloc[0]) != judge.name:
        raise InputError(f"The hypotheses in {run.folder} are {other}'s. Run 09_hypotheses.ipynb with {judge.name}.")
    marked = table.columns[table.columns.str.startswith(_MARK)]
    # Built from a list, since pandas cannot join on the empty index that `.str` gives when nothing was selected.
    names = pd.Index([name.removeprefix(_MARK) for name in marked], dtype=str)
    matches = table.set_index("item_id")[marked].set_axis(names, axis=1)
    return table.drop(columns=marked), matches
