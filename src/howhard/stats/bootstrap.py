"""The bootstrap over items: resamples as counts, percentile intervals, and Spearman correlations."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.stats.inputs import Codes, Floats, code_ids, numbers, require_columns, require_values
from howhard.stats.ties import tie


@dataclass(frozen=True)
class SpearmanBootstrap:
    summary: pd.DataFrame  # domain, condition, rho, low, high (95%), n_items
    draws: pd.DataFrame  # a row per resample, a column per (domain, condition)


def bootstrap_spearman(estimates: pd.DataFrame, n_resamples: int = 10_000, seed: int = 0) -> SpearmanBootstrap:
    """Correlate score with difficulty for each domain and condition, resampling items within domains.

    `estimates` has the columns domain, item_id, condition, score and difficulty. Conditions share their
    resamples, so a difference between columns of `draws` is a paired contrast. An item without a score
    or difficulty is left out of that condition. Where either is constant, rho is undefined: NaN.
    """
    require_columns(estimates, ["domain", "item_id", "condition", "score", "difficulty"], "the estimates")
    if estimates.empty or n_resamples < 1:
        raise InputError("The bootstrap needs some estimates and at least one resample.")
    values = np.array([numbers(estimates["score"]), numbers(estimates["difficulty"])])
    require_values("score or difficulty", values, ~np.isinf(values), "finite, or blank")
    if estimates[["domain", "condition"]].isna().any(axis=None):
        raise InputError("Column domain or condition of the estimates has a blank.")

    cells, columns = [], []
    domain_codes, domains = pd.factorize(estimates["domain"])
    for code, domain in enumerate(domains):
        rows = domain_codes == code
        item, ids = code_ids(estimates["item_id"][rows])
        condition, conditions = pd.factorize(estimates["condition"][rows])
        if (twice := pd.Index(condition * len(ids) + item).duplicated()).any():
            where = f"domain {domain}, condition {conditions[condition[twice][0]]}"
            raise InputError(f"Item {ids[item[twice][0]]} has more than one row in {where}.")
        table = np.full((2, len(conditions), len(ids)), np.nan)
        table[:, condition, item] = values[:, rows]
        complete = ~np.isnan(table).any(axis=0)
        table[:, ~complete] = np.nan
        batches = resample_counts(str(domain), len(ids), n_resamples, seed)
        # The first "resample" is the sample itself.
        counts = (batch if i else np.insert(batch, 0, 1, axis=1) for i, batch in enumerate(batches))
        columns.append(np.hstack([_spearman(batch, *table) for batch in counts]))
        cells += [(domain, name, n) for name, n in zip(conditions, complete.sum(axis=1), strict=True)]

    rho = np.vstack(columns)
    summary = pd.DataFrame(cells, columns=["domain", "condition", "n_items"])
    draws = pd.DataFrame(rho[:, 1:].T, columns=pd.MultiIndex.from_frame(summary[["domain", "condition"]]))
    summary["rho"] = rho[:, 0]
    summary[["low", "high"]] = interval(draws).to_numpy()
    return SpearmanBootstrap(summary[["domain", "condition", "rho", "low", "high", "n_items"]], draws)


def interval(draws: pd.Series | pd.DataFrame, level: float = 0.95) -> pd.Series | pd.DataFrame:
    """The percentile interval, `low` and `high`, of a series of draws or of each column; NaN is skipped."""
    return draws.quantile([(1 - level) / 2, (1 + level) / 2]).set_axis(["low", "high"]).T


def estimate_and_interval(draws: Floats) -> tuple[float, float, float]:
    """The sample's value, which is the first of the draws, and the 95% interval of the others."""
    low, high = interval(pd.Series(draws[1:]).replace([np.inf, -np.inf], np.nan))
    return float(draws[0]), float(low), float(high)


def resamples_of(n: int, count: int, seed: int) -> Floats:
    """How often each of n items is drawn: a row of ones for the sample itself, then `count` resamples."""
    drawn = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), count)
    return np.vstack([np.ones(n), drawn])


def resample_counts(domain: str, n_items: int, n_resamples: int, seed: int) -> Iterator[Floats]:
    """How often each item (a row, in order of id) is drawn in each resample (a column), in batches."""
    name = int.from_bytes(hashlib.sha256(domain.encode()).digest()[:8])
    rng = np.random.default_rng([seed, name])
    batch = max(2**22 // n_items, 1000)
    for start in range(0, n_resamples, batch):
        size = min(batch, n_resamples - start)
        cell = rng.integers(n_items, size=(size, n_items)) * size + np.arange(size)[:, None]
        yield np.bincount(cell.ravel(), minlength=n_items * size).reshape(n_items, size).astype(float)


def _spearman(counts: Floats, scores: Floats, difficulties: Floats) -> Floats:
    """Rho for each condition (row) and resample (column). All sums are of integers, and so exact."""
    rho = np.empty((len(scores), counts.shape[1]))
    weighted_rank = np.empty_like(counts)
    for row, (score, difficulty) in enumerate(zip(scores, difficulties, strict=True)):
        if row == 0 or not np.array_equal(difficulty, difficulties[row - 1], equal_nan=True):
            size = ~np.isnan(difficulty) @ counts
            difficulty_spread = np.zeros_like(size)
            for tied, count, rank in _ranks(counts, difficulty, size):
                weighted_rank[tied] = counts[tied] * rank
                difficulty_spread += count * rank * rank
        covariance, spread = np.zeros((2, len(size)))
        for tied, count, rank in _ranks(counts, score, size):
            covariance += _total(weighted_rank, tied) * rank
            spread += count * rank * rank
        with np.errstate(invalid="ignore"):
            rho[row] = covariance / np.sqrt(spread * difficulty_spread)
    return rho


def _ranks(counts: Floats, values: Floats, size: Floats) -> Iterator[tuple[Codes, Floats, Floats]]:
    """Each group of tied items from the lowest up, with its count and its rank in every resample.

    No resample is sorted: (draws below the group) - (draws above it) is twice its centred mid-rank.
    """
    values = tie(values)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    balance = -size
    for tied in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
        count = _total(counts, tied)
        balance += count
        yield tied, count, balance
        balance += count


def _total(table: Floats, rows: Codes) -> Floats:
    return table[rows[0]] if len(rows) == 1 else table[rows].sum(axis=0)
