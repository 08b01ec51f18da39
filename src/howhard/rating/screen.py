"""A few questions with obvious answers, to stop a judge that ranks backwards, by position or at random.

They are the same for every bank, and are put with the prompts that the run will use: a model can compare
sensibly and still estimate backwards.
"""

from collections.abc import Iterable

import pandas as pd

from howhard.errors import JudgeError
from howhard.files.reader import read_table
from howhard.judges.config import Judge
from howhard.paths import BUNDLED
from howhard.rating.calls import Answers, Call, Examiner, Kind
from howhard.study import Context

DOMAIN = "screen"
CONTEXT = Context(subject="general knowledge and skills")
EASY, HARD = [f"easy {i}" for i in range(4)], [f"hard {i}" for i in range(4)]
_SIX = (EASY[0], HARD[0], EASY[1], HARD[1], EASY[2], HARD[2])


def screen_calls(kinds: Iterable[Kind]) -> list[Call]:
    pairs = list(zip(EASY, HARD, strict=True))
    shown = {"pairwise": pairs + [pair[::-1] for pair in pairs], "ranking": [_SIX, _SIX[::-1]]}
    return [Call(DOMAIN, kind, items) for kind in kinds for items in shown.get(kind, [(i,) for i in _SIX])]


def screen_examiner(judge: Judge) -> Examiner:
    pairs = read_table(BUNDLED / "data" / "screen.csv", ["easy", "hard"])
    texts = zip(EASY + HARD, [*pairs.easy, *pairs.hard], strict=True)
    return Examiner(judge, {(DOMAIN, name): text for name, text in texts}, {DOMAIN: CONTEXT}, sheet=DOMAIN)


def _verdicts(kind: Kind, answers: Answers) -> list[bool]:
    """For each easy and hard task that the answers set side by side: is the hard one judged harder?"""
    own = {call.items: answers.get(call) for call in screen_calls([kind])}
    if kind == "pairwise":
        return [p is not None and (p > 0.5 if a in HARD else p < 0.5) for (a, _), p in own.items()]
    if kind == "ranking":
        ease = [{items[at]: place for place, at in enumerate(order or ())} for items, order in own.items()]
    else:
        ease = [{item: p for (item,), p in own.items() if p is not None}]
    return [e.get(easy, -1) > e.get(hard, 99) for e in ease for easy in EASY[:3] for hard in HARD[:3]]


def screen_results(judge: Judge, kinds: Iterable[Kind]) -> pd.DataFrame:
    """A row per kind of call. The judge passes a kind if it gets at most one comparison wrong."""
    calls = screen_calls(kinds := list(kinds))
    answers = screen_examiner(judge)(calls)
    verdicts = {kind: _verdicts(kind, answers) for kind in kinds}
    rows = [
        (judge.name, kind, sum(own), len(own), sum(own) >= len(own) - 1) for kind, own in verdicts.items()
    ]
    return pd.DataFrame(rows, columns=["judge", "kind", "right", "of", "passed"])


def require_passed(results: pd.DataFrame) -> None:
    if not (failed := results[~results.passed]).empty:
        counts = " and ".join(f"{row.right} of {row.of} in {row.kind} calls" for row in failed.itertuples())
        raise JudgeError(
            f"{failed.judge.iloc[0]} failed the screen, so no item was rated. Of comparisons as obvious as "
            f"1 + 1 against 4786 x 3957, it got {counts} right; at most one may be wrong. "
            "Name another judge, or pass --no-screen to rate all the same."
        )
