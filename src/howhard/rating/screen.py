"""A few questions with obvious answers, to stop a judge that ranks backwards, by position or at random.

They are the same for every bank, and are put with the prompts that the run will use: a model can compare
sensibly and still estimate backwards.
"""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from howhard.errors import JudgeError
from howhard.files.pictures import keep_picture
from howhard.files.reader import read_table
from howhard.judges.config import Judge
from howhard.judges.items import Item
from howhard.judges.prompts import phrase
from howhard.paths import BUNDLED
from howhard.rating.calls import Answers, Asker, Call, Kind
from howhard.rating.evidence import lines_of
from howhard.study.settings import Context

DOMAIN = "screen"
CONTEXT = Context(subject="general knowledge and skills", time_limit=None)
EASY, HARD = [f"easy {i}" for i in range(4)], [f"hard {i}" for i in range(4)]
_SIX = (EASY[0], HARD[0], EASY[1], HARD[1], EASY[2], HARD[2])
_EIGHT = (HARD[1], EASY[0], EASY[2], HARD[3], EASY[1], HARD[0], HARD[2], EASY[3])
LIST_COMPARISONS = 12  # of 16: what is left if one line cannot be read
PICTURE = "picture"  # a task that takes sight


def screen_calls(kinds: Sequence[Kind], pictures: bool = False) -> list[Call]:
    """The screen's calls. For a bank with pictures its list has one too, so a blind judge stops at once."""
    pairs = list(zip(EASY, HARD, strict=True))
    shown: dict[Kind, Sequence[tuple[str, ...]]] = {
        "pairwise": pairs + [pair[::-1] for pair in pairs],
        "ranking": [_SIX, _SIX[::-1]],
        "list": [(*_EIGHT, PICTURE) if pictures else _EIGHT],
    }
    return [Call(DOMAIN, kind, items) for kind in kinds for items in shown.get(kind, [(i,) for i in _SIX])]


def screen_asker(judge: Judge) -> Asker:
    pairs = read_table(BUNDLED / "data" / "screen.csv", ["easy", "hard"])
    label = keep_picture((BUNDLED / "data" / "screen.png").read_bytes())
    texts = zip([*EASY, *HARD, PICTURE], [*pairs.easy, *pairs.hard, phrase("screen_picture", label=label)], strict=True)
    return Asker(judge, {(DOMAIN, name): Item(text) for name, text in texts}, {DOMAIN: CONTEXT}, sheet=DOMAIN)


def _verdicts(kind: Kind, answers: Answers) -> list[bool]:
    """For each easy and hard task that usable answers set side by side: is the hard one judged harder?"""
    given = {call.items: value for call, value in answers.items() if call.kind == kind and value is not None}
    if kind == "pairwise":
        return [p > 0.5 if first in HARD else p < 0.5 for (first, _), p in given.items()]
    if kind == "ranking":
        ease = [{items[at]: place for place, at in enumerate(order)} for items, order in given.items()]
    elif kind == "list":
        ease = [dict(lines_of(answers)[["item_id", "p_correct"]].to_numpy())]
    else:
        ease = [{item: p for (item,), p in given.items()}]
    return [e[easy] > e[hard] for e in ease for easy, hard in product(EASY, HARD) if easy in e and hard in e]


def _passes(verdicts: list[bool]) -> bool:
    """One slip is allowed, unless unusable replies left few comparisons."""
    return len(verdicts) >= 3 and verdicts.count(False) <= (len(verdicts) >= 6)


def screen_results(judge: Judge, calls: Sequence[Call]) -> pd.DataFrame:
    """A row per kind of call: how many comparisons were right, of how many, and whether that passes."""
    answers, rows = screen_asker(judge)(calls), []
    for kind in dict.fromkeys(call.kind for call in calls):
        verdicts = _verdicts(kind, answers)
        passed = _passes(verdicts) and (kind != "list" or len(verdicts) >= LIST_COMPARISONS)
        rows.append((judge.name, kind, sum(verdicts), len(verdicts), passed))
    return pd.DataFrame(rows, columns=["judge", "kind", "right", "of", "passed"])


def require_passed(results: pd.DataFrame) -> None:
    """Stop with the cause if a judge failed."""
    if not (failed := results[~results.passed]).empty:
        failed = failed[failed.judge == failed.judge.iloc[0]]
        if failed.kind.iloc[0] == "list" and failed.of.iloc[0] < LIST_COMPARISONS:
            raise JudgeError(
                f"{failed.judge.iloc[0]} failed the screen, so no item was rated: asked about a short list, it did "
                "not give a readable line for each task. Try --format mixed, which asks about one or two items at a "
                "time. Or name another judge, or pass --no-screen to rate all the same."
            )
        counts = " and ".join(f"{row.right} of {row.of} in {row.kind} calls" for row in failed.itertuples())
        raise JudgeError(
            f"{failed.judge.iloc[0]} failed the screen, so no item was rated. Of comparisons as obvious as "
            f"1 + 1 against 4786 x 3957, it got {counts} right. "
            "Name another judge, or pass --no-screen to rate all the same."
        )
