"""Edisa: name the slices of a Gaussian mixture over embedding and difficulty."""

import numpy as np
import pandas as pd
from scipy.special import log_softmax
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from benchmarks.rivals.task import Task

COMPONENTS = 32
DIFFICULTY_WEIGHT = 4  # on its log-likelihood, against 1 for each component
STEPS, SMALLEST_VARIANCE = 100, 0.05
MEMBERS = 5


def mixture(x: np.ndarray, weights: np.ndarray, slices: int, seed: int) -> np.ndarray:
    """Log posteriors [row, slice] of a diagonal mixture in which each column's likelihood has a weight."""
    share = np.eye(slices)[KMeans(slices, n_init=3, random_state=seed).fit_predict(x * np.sqrt(weights))]
    for _ in range(STEPS):
        size = share.sum(axis=0)[:, None] + 1e-9
        mean = share.T @ x / size
        variance = np.maximum(share.T @ x**2 / size - mean**2, SMALLEST_VARIANCE)
        misfit = ((x[:, None] - mean) ** 2 / variance + np.log(variance)) @ weights
        posterior = log_softmax(np.log(size.T) - misfit / 2, axis=1)
        share = np.exp(posterior)
    return posterior


def _members(task: Task) -> pd.DataFrame:
    reduced = PCA(COMPONENTS, whiten=True, svd_solver="full").fit_transform(task.vectors)
    x, weights = np.column_stack([reduced, task.difficulty]), np.r_[[1] * COMPONENTS, DIFFICULTY_WEIGHT]
    posterior = pd.DataFrame(mixture(x, weights, task.size, task.seed), task.vectors.index)
    home, rows = posterior.idxmax(axis=1), []
    for number, own in posterior.loc[task.generation].items():
        mean = round(task.difficulty[home == number].mean(), 1)
        rows += [(number, mean, item) for item in own[home == number].nlargest(MEMBERS).index]
    return pd.DataFrame(rows, columns=["slice", "mean", "item_id"])


def edisa(task: Task) -> list[str]:
    fields = [
        {"mean": f"{mean:.1f}", "members": task.show(dict.fromkeys(own.item_id, "Item"))}
        for (_, mean), own in task.plan("edisa", lambda: _members(task)).groupby(["slice", "mean"])
    ]
    return [name for names in task.propose("edisa", 1, fields) for name in names]
