"""HypotheSAEs: name the features of a sparse autoencoder that predict difficulty."""

import numpy as np
import pandas as pd
from sklearn.linear_model import lars_path
from sklearn.preprocessing import normalize, scale

from benchmarks.rivals.task import Task
from howhard.explain.matching import match_requests
from howhard.judges.asking import answers

FEATURES, ACTIVE = 64, 4  # in the autoencoder, and for one item
STEPS, RATE = 300, 0.003
RAREST = 20  # items on which a feature must be active
EXAMPLES, NAMES = 10, 3  # items on each side, and names tried, for a feature


def autoencode(x: np.ndarray, seed: int) -> np.ndarray:
    """The activations of a top-k autoencoder of centred x, trained by Adam on all rows at once."""
    start = normalize(x[np.random.default_rng(seed).choice(len(x), FEATURES, replace=False)])
    weights = np.stack([start, start])  # encoder and decoder, a row per feature
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, STEPS + 1):
        drive = x @ weights[0].T
        codes = np.maximum(drive, 0) * (drive >= np.sort(drive)[:, [-ACTIVE]])
        error = codes @ weights[1] - x
        slope = np.stack([((error @ weights[1].T) * (codes > 0)).T @ x, codes.T @ error])
        mean, square = 0.9 * mean + 0.1 * slope, 0.999 * square + 0.001 * slope**2
        weights -= RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
        weights[1] = normalize(weights[1])
    return codes


def _examples(task: Task) -> pd.DataFrame:
    """For the first features on the Lasso's path: items to name each from, and others to check names on."""
    codes = pd.DataFrame(autoencode(task.vectors.to_numpy(), task.seed), task.vectors.index)
    codes = codes.loc[:, ((codes > 0).sum() >= RAREST) & (codes.loc[task.generation] > 0).any()]
    path = lars_path(scale(codes), task.difficulty.to_numpy(), method="lasso")[2] != 0
    entered = [column for column in np.argsort(path.argmax(axis=1), kind="stable") if path[column].any()]
    rows = []
    for feature in codes.columns[entered[: task.size]]:
        for use, own in (("name", codes[feature][task.generation]), ("check", codes[feature].drop(task.generation))):
            rows += [(feature, use, item, 1) for item in own[own > 0].nlargest(EXAMPLES).index]
            rows += [(feature, use, item, 0) for item in task.shuffled(own.index[own == 0], feature)[:EXAMPLES]]
    return pd.DataFrame(rows, columns=["feature", "use", "item_id", "active"])


def hypothesaes(task: Task) -> list[str]:
    plan = task.plan("hypothesaes", lambda: _examples(task))
    features = [own for _, own in plan.groupby("feature", sort=False)]

    def side(own: pd.DataFrame, active: int) -> str:
        return task.show(dict.fromkeys(own.item_id[(own.use == "name") & (own.active == active)], "Item"))

    named = task.propose("hypothesaes", NAMES, [{"active": side(f, 1), "silent": side(f, 0)} for f in features])
    checks = [(names, own[own.use == "check"]) for names, own in zip(named, features, strict=True) if names]
    requests = [request for names, own in checks for request in match_requests(names, task.rows(own.item_id))]
    verdicts, kept = iter(answers(task.judge, requests)), []
    for names, own in checks:
        bits = np.array([next(verdicts) or [np.nan] * len(names) for _ in own.item_id])
        agreement = (bits == own.active.to_numpy()[:, None]).sum(axis=0)
        kept.append(names[agreement.argmax()])
    return kept
