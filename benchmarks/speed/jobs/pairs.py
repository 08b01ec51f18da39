"""Bradley-Terry scores from a simulated soft judge, with no position effect, prior or standard errors.

The error is the largest gap between an item's wins and its expected wins, which is zero at the maximum.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks.speed.jobs import OURS, Job


def judgements(n_items, rounds, small):
    """Random cycles through the items, as (items, first, second, p_first_harder)."""
    n, rng = 100 if small else n_items, np.random.default_rng(0)
    truth = rng.normal(size=n)
    orders = np.array([rng.permutation(n) for _ in range(rounds)])
    first, second = orders.ravel(), np.roll(orders, 1, axis=1).ravel()
    return n, first, second, expit(truth[first] - truth[second] + rng.normal(size=len(first)))


def error(data, score, small):
    n, first, second, p = data(small)
    score = np.asarray(score)
    surplus = p - expit(score[first] - score[second])
    return np.abs(np.bincount(first, surplus, n) - np.bincount(second, surplus, n)).max()


def table(data, small):
    """The judgements as a user has them: a row for each, with the items' ids."""
    n, first, second, p = data(small)
    ids = np.array([f"{i:05}" for i in range(n)])
    return pd.DataFrame({"first": ids[first], "second": ids[second], "p_first_harder": p})


def howhard(data, small):
    from howhard.stats.sparse_pairs import fit_sparse_pairs

    pairs = table(data, small)
    yield lambda: fit_sparse_pairs(pairs, position=False, ridge=0, errors=False).items.score


def evalica(data, small):
    from evalica import Winner, bradley_terry

    _, first, second, p = data(small)
    # A fractional win is two weighted rows.
    xs, ys, weights = np.tile(first, 2).tolist(), np.tile(second, 2).tolist(), [*p, *(1 - p)]
    winners = [Winner.X] * len(p) + [Winner.Y] * len(p)
    yield lambda: np.log(bradley_terry(xs, ys, winners, weights=weights).scores.sort_index())


def choix(data, small):
    from choix import ilsr_pairwise_dense

    n, first, second, p = data(small)
    wins = np.zeros((n, n))
    np.add.at(wins, (first, second), p)
    np.add.at(wins, (second, first), 1 - p)
    yield lambda: ilsr_pairwise_dense(wins, tol=1e-6)


def lbfgs(data, small):
    """What a researcher would write with SciPy, from the same table: the likelihood and its gradient."""
    pairs = table(data, small)

    def fit():
        codes, ids = pd.factorize(pd.concat([pairs["first"], pairs["second"]]))
        (first, second), p, n = codes.reshape(2, -1), pairs.p_first_harder.to_numpy(), len(ids)

        def loss(score):
            gap = score[first] - score[second]
            surplus = expit(gap) - p
            slope = np.bincount(first, surplus, n) - np.bincount(second, surplus, n)
            return np.sum(np.logaddexp(0, gap) - p * gap), slope

        best = minimize(loss, np.zeros(n), jac=True, method="L-BFGS-B", options={"ftol": 0, "gtol": 1e-4})
        return pd.Series(best.x, ids).sort_index()

    yield fit


def job(name, n_items, rounds):
    data = partial(judgements, n_items, rounds)
    fits = {OURS: howhard, "SciPy L-BFGS": lbfgs, "evalica": evalica, "choix": choix}
    contenders = {contender: partial(fit, data) for contender, fit in fits.items()}
    size = f"{n_items:,} items, {n_items * rounds:,} pairs"
    return Job(name, size, contenders, error=partial(error, data), tolerance=1e-3, time_limit=15)


JOBS = [job("pairs-1k", 1000, 20), job("pairs-10k", 10_000, 10)]
