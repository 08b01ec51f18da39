"""Bradley-Terry scores from a simulated soft judge, with no position effect, prior or standard errors.

The error is the largest gap between an item's wins and its expected wins, which is zero at the maximum.
"""

from functools import partial

import numpy as np
import pandas as pd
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


def howhard(data, small):
    from howhard.stats.sparse_pairs import fit_sparse_pairs

    n, first, second, p = data(small)
    ids = np.array([f"{i:05}" for i in range(n)])
    pairs = pd.DataFrame({"first": ids[first], "second": ids[second], "p_first_harder": p})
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


def job(name, n_items, rounds):
    data = partial(judgements, n_items, rounds)
    contenders = {OURS: partial(howhard, data), "evalica": partial(evalica, data), "choix": partial(choix, data)}
    size = f"{n_items:,} items, {n_items * rounds:,} pairs"
    return Job(name, size, contenders, target=2, error=partial(error, data), tolerance=1e-3, time_limit=15)


JOBS = [job("pairs-1k", 1000, 20), job("pairs-10k", 10_000, 10)]
