"""Cross-validated Lasso for many subsamples and outcomes at once.

Selection fits 600 paths, and its permutation null a hundred times as many. They are tiny, so one call to
scikit-learn for each would spend minutes on overhead; here they advance together, by ADMM on Gram matrices.
"""

import numpy as np
from numpy.typing import NDArray

from howhard.stats.inputs import Floats

FOLDS = 5
PENALTIES = np.geomspace(1, 0.01, 16)  # as shares of the smallest penalty that leaves every weight at zero
PATIENCE = 3  # penalties in a row that do not lower the cross-validated error end a path
TOLERANCE = 1e-3  # on weights, for columns and outcomes with a standard deviation of 1
RELAXATION, MOST_STEPS = 1.6, 500
CELLS = 50_000  # weights that advance together: few enough to stay in the processor's cache


def lasso_cv(x: Floats, y: Floats, subsamples: NDArray[np.intp]) -> Floats:
    """Weights [subsample, column of x, column of y], each at the penalty that five folds prefer.

    A row of `subsamples` lists rows of x and y in random order; its k-th fold is every fifth of them.
    """
    together = max(1, CELLS // ((FOLDS + 1) * x.shape[1] * max(y.shape[1], x.shape[1] // 4)))
    parts = [subsamples[start : start + together] for start in range(0, len(subsamples), together)]
    return np.concatenate([_paths(x[rows], y[rows]) for rows in parts])


def _paths(x: Floats, y: Floats) -> Floats:
    """x and y are [subsample, row, column]. A new second axis holds five training sets and the whole."""
    held = np.arange(x.shape[1]) % FOLDS == np.arange(FOLDS + 1)[:, None]
    share = (~held / (~held).sum(axis=1, keepdims=True))[..., None]
    x, y = (values[:, None] - (values[:, None] * share).sum(axis=2, keepdims=True) for values in (x, y))
    weighted = (x * share).swapaxes(2, 3)
    inverse, target = np.linalg.inv(weighted @ x + np.eye(x.shape[3])), weighted @ y
    left_out = (x * held[..., None]).swapaxes(2, 3)
    held_gram, held_target = left_out @ x, left_out @ y

    largest = np.abs(target[:, -1:]).max(axis=2, keepdims=True)
    weights, dual = np.zeros_like(target), target.copy()
    best, lowest = np.zeros_like(target[:, -1]), np.full(largest[:, 0].shape, np.inf)
    waited = np.zeros(lowest.shape)
    for step, penalty in enumerate(PENALTIES):
        if not len(going := np.flatnonzero((waited < PATIENCE).any(axis=(0, 1)))):
            break
        weights[..., going], dual[..., going] = _admm(
            inverse, *(values.take(going, axis=-1) for values in (target, penalty * largest, weights, dual))
        )
        # The squared error on the folds left out, minus a constant.
        error = (weights * (held_gram @ weights - 2 * held_target)).sum(axis=(1, 2))[:, None]
        better = (error < lowest - 1e-9) & (waited < PATIENCE)
        lowest, waited = np.where(better, error, lowest), np.where(better, 0, waited + 1)
        if step:
            best = np.where(better, weights[:, -1], best)
    return best


def _admm(inverse: Floats, target: Floats, penalty: Floats, weights: Floats, dual: Floats) -> tuple[Floats, Floats]:
    """Alternate a ridge step with soft thresholding, from the last penalty's solution (Boyd et al., 2011)."""
    dual = np.clip(dual, -penalty, penalty)  # or that solution would pass for converged
    for _ in range(MOST_STEPS):
        gap = inverse @ (target + weights - dual) - weights
        unshrunk = weights + dual + RELAXATION * gap
        dual = np.maximum(np.minimum(unshrunk, penalty), -penalty)
        weights = unshrunk - dual
        if np.abs(gap).max() < TOLERANCE:
            break
    return weights, dual
