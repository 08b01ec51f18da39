"""A few questions with obvious answers, to stop a judge that ranks backwards, by position or at random.

They are the same for every bank, and are put with the prompts that the run will use: a model can compare
sensibly and still estimate backwards.
"""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from howhard.errors import JudgeError
from howhard.files.reader import read_table
from howhard.judges.config import Judge
from howhard.paths import BUNDLED
from howhard.rating.calls import Answers, Asker, Call, Kind
from howhard.study.settings import Context

DOMAIN = "screen"
CONTEXT = Context(subject="general knowledge and skills", time_limit=None)
EASY, HARD = [f"easy {i}" for i in range(4)], [f"hard {i}" for i in range(4)]
_SIX = (EASY[0], HARD[0], EASY[1], HARD[1], EASY[2], HARD[2])


def screen_calls(kinds: Sequence[Kind]) -> list[Call]:
    pairs = list(zip(EASY, HARD, strict=True))
    shown: dict[Kind, Sequence[tuple[str, ...]]] = {
        "pairwise": pairs + [pair[::-1] for pair in pairs],
        "ranking": [_SIX, _SIX[::-1]],
    }
    return [Call(DOMAIN, kind, items) for kind in kinds for items in shown.get(kind, [(i,) for i in _SIX])]


def screen_asker(judge: Judge) -> Asker:
    pairs = read_table(BUNDLED / "data" / "screen.csv", ["easy", "hard"])
    texts = zip(EASY + HARD, [*pairs.easy, *pairs.hard], strict=True)
    return Asker(judge, {(DOMAIN, name): text for name, text in texts}, {DOMAIN: CONTEXT}, sheet=DOMAIN)


def _verdicts(kind: Kind, answers: Answers) -> list[bool]:
    """For each easy and hard task that usable answers set side by side: is the hard one judged harder?"""
    given = {call.items: answers[call] for call in screen_calls([kind]) if answers.get(call) is not None}
    if kind == "pairwise":
        return [p > 0.5 if first in HARD else p < 0.5 for (first, _), p in given.items()]
    if kind == "ranking":
        ease = [{items[at]: place for place, at in enumerate(order)} for items, order in given.items()]
    else:
        ease = [{item: p for (item,), p in given.items()}]
    return [e[easy] > e[hard] for e in ease for easy, hard in product(EASY, HARD) if easy in e and hard in e]


def _passes(verdicts: list[bool]) -> bool:
    """One slip is allowed, unless unusable replies left few comparisons."""
    return len(verdicts) >= 3 and verdicts.count(False) <= (len(verdicts) >= 6)


def screen_results(judge: Judge, kinds: Sequence[Kind]) -> pd.DataFrame:
    """A row per kind of call: how many comparisons were right, of how many, and whether that passes."""
    answers = screen_asker(judge)(screen_calls(kinds))
    verdicts = {kind: _verdicts(kind, answers) for kind in kinds}
    rows = [(judge.name, kind, sum(given), len(given), _passes(given)) for kind, given in verdicts.items()]
    return pd.DataFrame(rows, columns=["judge", "kind", "right", "of", "passed"])


def require_passed(results: pd.DataFrame) -> None:
    if not (failed := results[~results.passed]).empty:
        failed = failed[failed.judge == failed.judge.iloc[0]]
        counts = " and ".join(f"{row.right} of {row.of} in {row.kind} calls" for row in failed.itertuples())
        raise JudgeError(
            f"{failed.judge.iloc[0]} failed the screen, so no item was rated. Of comparisons as obvious as "
            f"1 + 1 against 4786 x 3957, it got {counts} right. "
            "Name another judge, or pass --no-screen to rate all the same."
        )
