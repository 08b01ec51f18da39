"""The formats of `howhard rate`, and what each asks of a given judge."""

from howhard.errors import InputError
from howhard.files.settings import unknown
from howhard.judges.config import Judge
from howhard.rating.calls import Kind
from howhard.rating.rounds import Design

FORMATS = ("mixed", "pairwise", "ranking", "fine", "absolute")
DEFAULT_FORMAT = "mixed"  # docs/rating.md says how it was chosen
CALLS_PER_ITEM = 3


def design_for(format: str, soft: bool, waits: bool = False, seed: int = 0) -> Design:
    """`mixed` starts from the finest estimate that the judge can give: a soft one, or else two decimals."""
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


def design_of(judge: Judge, format: str, seed: int) -> Design:
    return design_for(format, judge.has_logprobs, judge.backend.waits, seed)
