"""HypoGeniC: keep a bank of rules by reward, and write new ones from the items that the best get wrong.

Nothing here needs a plan: every choice comes from hashes and counts.
"""

import math

import numpy as np
import pandas as pd

from benchmarks.rivals.task import Task

LEVELS = ["easy", "medium", "hard"]
SEED_PROMPTS, SEED_EXAMPLES = 6, 10
LATER_PROMPTS, MOST_EXAMPLES = 4, 40  # a round's buffer is dealt among at most so many prompts
PER_PROMPT = 5
EXPLORATION = 0.5
CONSULTED = 10  # the best rules; an item that more than half of them miss is buffered


def _hits(verdicts: pd.Series, level: pd.Series) -> pd.Series:
    """For each item visited, whether it has the commonest level among those with the same verdict."""
    seen = level[verdicts.dropna().index]
    return seen == seen.groupby(verdicts).transform(lambda own: own.mode()[0])


def reward(hits: pd.Series, seen: int) -> float:
    """Accuracy, plus an upper confidence bonus for a rule that has had few visits."""
    return round(hits.mean() + EXPLORATION * math.sqrt(math.log(seen) / len(hits)), 9)


def hypogenic(task: Task) -> list[str]:
    """The bank, and the last round's new rules."""
    rank = task.items.set_index("item_id").shown.rank(method="first").astype(int) - 1
    level = rank * len(LEVELS) // len(rank)

    def generate(ids: list[str], prompts: int) -> list[str]:
        batches = [ids[start::prompts][:MOST_EXAMPLES] for start in range(min(prompts, len(ids)))]
        fields = [{"examples": task.show({i: f"Item, {LEVELS[level[i]]}" for i in own})} for own in batches]
        return [rule for rules in task.propose("hypogenic", PER_PROMPT, fields) for rule in rules]

    stream, seeds = task.shuffled(task.generation, "hypogenic"), SEED_PROMPTS * SEED_EXAMPLES
    bank, verdicts = generate(stream[:seeds], SEED_PROMPTS), pd.DataFrame()
    for batch in np.array_split(stream[seeds:], task.rounds - 1):
        verdicts = pd.concat([verdicts, task.match(bank, batch)])
        hits = {rule: _hits(verdicts[rule], level) for rule in bank}
        bank = sorted(hits, key=lambda rule: -reward(hits[rule], len(verdicts)))[: task.size]
        best = pd.DataFrame({rule: hits[rule] for rule in bank[:CONSULTED]}).reindex(batch).astype(float)
        missed = best.index[best.mean(axis=1) < 0.5].tolist()
        # A small round writes few rules: with their bonus, a full set would push out every proven one.
        bank += generate(missed, min(LATER_PROMPTS, math.ceil(len(missed) / SEED_EXAMPLES)))
    return bank
