"""Percentile intervals for simulated scores, on the same resamples for both contenders.

The error is the largest distance of the first interval from one made by a loop over `spearmanr`.
"""

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.speed.jobs import OURS, Job
from howhard.stats.bootstrap import bootstrap_spearman, resample_counts

DOMAINS, CONDITIONS, ITEMS = 6, 24, 60


def simulated(small):
    """Difficulties, scores and the number of resamples. Every other condition is rounded into ties."""
    rng = np.random.default_rng(0)
    difficulty = rng.normal(size=(DOMAINS, 1, ITEMS))
    score = difficulty + rng.normal(size=(DOMAINS, CONDITIONS, ITEMS))
    score[:, ::2] = score[:, ::2].round()
    return difficulty, score, 200 if small else 10_000


def resamples(domain, n_resamples):
    counts = np.hstack(list(resample_counts(str(domain), ITEMS, n_resamples, seed=0))).T.astype(int)
    return np.repeat(np.tile(np.arange(ITEMS), n_resamples), counts.ravel()).reshape(n_resamples, ITEMS)


def howhard(small):
    difficulty, score, n_resamples = simulated(small)
    levels = [range(DOMAINS), range(CONDITIONS), [f"{i:02}" for i in range(ITEMS)]]
    table = pd.MultiIndex.from_product(levels, names=["domain", "condition", "item_id"]).to_frame(index=False)
    table = table.assign(score=score.ravel(), difficulty=np.broadcast_to(difficulty, score.shape).ravel())
    yield lambda: bootstrap_spearman(table, n_resamples).summary[["low", "high"]].to_numpy()


def scipy(small):
    difficulty, score, n_resamples = simulated(small)
    drawn = [resamples(domain, n_resamples) for domain in range(DOMAINS)]

    def intervals():
        for domain, rows in enumerate(drawn):
            truth = stats.rankdata(difficulty[domain, 0][rows], axis=1)  # once for all conditions
            for values in score[domain]:
                rho = stats.pearsonr(stats.rankdata(values[rows], axis=1), truth, axis=1).statistic
                yield np.percentile(rho, [2.5, 97.5])

    yield lambda: np.array(list(intervals()))


def error(intervals, small):
    difficulty, score, n_resamples = simulated(small)
    rho = [stats.spearmanr(score[0, 0, rows], difficulty[0, 0, rows])[0] for rows in resamples(0, n_resamples)]
    return np.abs(intervals[0] - np.percentile(rho, [2.5, 97.5])).max()


JOBS = [Job("bootstrap", "144 correlations x 10,000 resamples", {OURS: howhard, "SciPy": scipy}, error, 1e-9)]
