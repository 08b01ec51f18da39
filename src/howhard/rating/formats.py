"""The formats of `howhard rate`, and what each asks of a given judge."""

from pathlib import Path

from howhard.errors import InputError
from howhard.files.settings import unknown
from howhard.rating.calls import Kind
from howhard.rating.list_rounds import Lists
from howhard.rating.rounds import Design

FORMATS = ("list", "mixed", "pairwise", "ranking", "fine", "absolute")
DEFAULT_FORMAT = "list"
CALLS_PER_ITEM = 3  # the default budget. Lists use far fewer, unless many are refused


def design_for(format: str, soft: bool, waits: bool = False, seed: int = 0, lists: Lists | None = None) -> Design:
    """`mixed` starts from the finest estimate that the judge can give: a soft one, or else two decimals."""
    if format == "list":
        return Design(waits=waits, seed=seed, lists=lists or Lists())
    kinds: dict[str, tuple[Kind | None, Kind | None]] = {
        "mixed": ("absolute" if soft else "fine", "pairwise"),
        "pairwise": (None, "pairwise"),
        "ranking": (None, "ranking"),
        "fine": ("fine", None),
        "absolute": ("absolute", None),
    }
    if format not in kinds:
        raise InputError(unknown("format", format, FORMATS))
    return Design(*kinds[format], soft=soft, waits=waits, seed=seed)


def planned_format(*folders: Path | None) -> str:
    """The format of the plans in the first of these folders that has any, or else the default.

    A plan's name starts with its kinds of call.
    """
    for folder in filter(None, folders):
        planned = {path.stem.rpartition("-")[0] for path in folder.glob("*.json")}
        for format in FORMATS:
            if planned & {"-".join(design_for(format, soft).kinds) for soft in (False, True)}:
                return format
    return DEFAULT_FORMAT
