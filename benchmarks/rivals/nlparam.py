"""NLParam: fit directions in embedding space, put each into words, and replace the least useful."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from benchmarks.rivals.task import Task
from howhard.stats.regression import ols, ols_predictions

ALTERNATIONS, STEP = 10, 0.1
EXAMPLES = 10  # from each end of a direction
FIRST_CANDIDATES, CANDIDATES = 3, 5  # for a direction, in the first round and later
REPLACED = 4  # in one round


def _loss(task: Task, verdicts: pd.DataFrame) -> float:
    return ((ols_predictions(verdicts, task.difficulty, verdicts.index) - task.difficulty) ** 2).mean()


def _fitted(task: Task, fixed: pd.DataFrame, starts: list[str]) -> np.ndarray:
    """Unit directions that begin at the items `starts`, fitted in turn with the regression's weights.

    `fixed` holds the verdicts of the predicates that stay, for the items to fit on.
    """
    x, y = task.vectors.loc[fixed.index].to_numpy(), task.difficulty[fixed.index].to_numpy()
    directions = normalize(task.vectors.loc[starts])
    for _ in range(ALTERNATIONS):
        features = pd.DataFrame(np.column_stack([x @ directions.T, fixed]), fixed.index)
        intercept, weights = ols(features, task.difficulty)
        residual = y - intercept - (features @ weights).to_numpy()
        for k in range(len(starts)):
            downhill = np.sign(weights[k]) * (residual @ x)
            moved = normalize([directions[k] + STEP * normalize([downhill])[0]])[0]
            residual -= weights[k] * (x @ (moved - directions[k]))
            directions[k] = moved
    return directions


def _directions(task: Task, fixed: pd.DataFrame, count: int, turn: int) -> pd.DataFrame:
    """Generation items' scores along new directions.

    The first are fitted together. A replacement is fitted alone: several would share the residual
    among them, and each would stay near its start.
    """
    starts = task.shuffled(fixed.index, "nlparam", turn)[:count]
    groups = [[start] for start in starts] if turn else [starts]
    scores = task.vectors.loc[task.generation] @ np.vstack([_fitted(task, fixed, own) for own in groups]).T
    return (scores / scores.std()).round(2).rename(columns=str).reset_index()


def _candidates(task: Task, fixed: pd.DataFrame, count: int, turn: int) -> list[tuple[pd.Series, list[str]]]:
    """Each new direction's scores, and the predicates that the judge offers for it."""
    make = partial(_directions, task, fixed, count, turn)
    plan = task.plan("nlparam-directions", make, fixed.to_csv(lineterminator="\n"), count, turn)
    scores = [own.sort_values(kind="stable") for _, own in plan.set_index("item_id").items()]
    ends = (pd.concat([own.head(EXAMPLES), own.tail(EXAMPLES)]) for own in scores)
    fields = [{"scored": task.show(own.map("Item, score {:.1f}".format).to_dict())} for own in ends]
    offered = task.propose("nlparam", CANDIDATES if turn else FIRST_CANDIDATES, fields)
    return [(own, names) for own, names in zip(scores, offered, strict=True) if names]


def _kept(task: Task, verdicts: pd.DataFrame, kept: list[str], offers: list) -> pd.DataFrame:
    """Each direction's best-correlated predicate takes a free place, or the weakest's if the loss falls.

    The result is sorted by how much the loss would rise without each, the most first.
    """

    def by_use(names: list[str]) -> list[str]:
        return sorted(names, key=lambda name: -_loss(task, verdicts[names].drop(columns=name)))

    for scores, names in offers:
        if varied := [name for name in names if name not in kept and verdicts[name].nunique() > 1]:
            best = verdicts[varied].corrwith(scores).abs().idxmax()
            trial = [*by_use(kept)[: task.size - 1], best]
            if len(kept) < task.size or _loss(task, verdicts[trial]) < _loss(task, verdicts[kept]):
                kept = trial
    return pd.DataFrame({"hypothesis": by_use(kept)})


def nlparam(task: Task) -> list[str]:
    """The predicates kept, and the last round's candidates."""
    kept, verdicts = [], pd.DataFrame(index=task.generation)
    offers = _candidates(task, pd.DataFrame(index=task.vectors.index), task.size, 0)
    for turn in range(1, task.rounds):
        new = [name for _, names in offers for name in names if name not in verdicts]
        verdicts = verdicts.join(task.match(new, task.generation)).dropna()
        make = partial(_kept, task, verdicts, kept, offers)
        kept = task.plan("nlparam-kept", make, verdicts.to_csv(lineterminator="\n"), turn).hypothesis.tolist()
        offers = _candidates(task, verdicts[kept[:-REPLACED]], REPLACED, turn)
    return kept + [name for _, names in offers for name in names]
