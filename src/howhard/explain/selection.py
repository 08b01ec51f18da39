"""Section 2.3: Lasso stability selection, and how much fit it finds in pure noise."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from howhard.errors import InputError
from howhard.stats.inputs import Floats
from howhard.stats.lasso import FOLDS, lasso_cv
from howhard.stats.regression import adjusted_r2
from howhard.stats.ties import tie
from howhard.study.job_settings import Explain

SHARE = 0.75
RAREST = 3  # items that must match a hypothesis, and that must not
LONGEST_CURVE = 30


@dataclass(frozen=True)
class Stability:
    ranking: pd.DataFrame  # hypothesis, frequency, selected; the most stable first
    held_out_r2: float  # of each subsample's Lasso on the quarter that it left out


def _usable(matches: pd.DataFrame, difficulty: pd.Series) -> tuple[pd.Index, Floats, Floats]:
    """Standardised, on the items with every verdict; without rare columns, copies and mirror images."""
    complete = matches.dropna()
    if len(complete) < 2 * FOLDS:
        raise InputError(f"Only {len(complete)} items have a verdict on every hypothesis: too few to select on.")
    count = complete.sum()
    copies = (complete != complete.iloc[0]).T.duplicated()
    x = complete.loc[:, (count >= RAREST) & (len(complete) - count >= RAREST) & ~copies].astype(float)
    y = difficulty[complete.index].to_numpy(dtype=float)
    return x.columns, ((x - x.mean()) / x.std(ddof=0)).to_numpy(), (y - y.mean()) / (y.std() or 1)


def _shuffles(n: int, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    return rng.permuted(np.tile(np.arange(n), (count, 1)), axis=1)


def _subsamples(n: int, count: int, seed: int) -> list[NDArray[np.intp]]:
    """The rows that each subsample holds, and those that it leaves out."""
    return np.split(_shuffles(n, count, np.random.default_rng(seed)), [round(SHARE * n)], axis=1)


def _ranked(weights: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Columns by how often they are kept, then by mean size, and those frequencies."""
    frequency = (weights != 0).mean(axis=0)
    order = np.lexsort((-tie(np.abs(weights).mean(axis=0)), -frequency))
    return order, frequency[order]


def stability_selection(matches: pd.DataFrame, difficulty: pd.Series, settings: Explain, seed: int = 0) -> Stability:
    """How often a cross-validated Lasso keeps each column of `matches`, over subsamples of 75% of its rows.

    `difficulty` is indexed by item id. Hypotheses that are too rare, or copy an earlier one, are not ranked.
    """
    names, x, y = _usable(matches, difficulty)
    inside, outside = _subsamples(len(y), settings.subsamples, seed)
    weights = lasso_cv(x, y[:, None], inside)[..., 0] if len(names) else np.zeros((len(inside), 0))
    order, frequency = _ranked(weights)
    selected = (frequency >= settings.min_frequency) & (np.arange(len(order)) < settings.max_selected)
    residual = y - weights @ x.T
    fitted, unseen = (np.take_along_axis(residual, rows, axis=1) for rows in (inside, outside))
    error = np.mean((unseen - fitted.mean(axis=1, keepdims=True)) ** 2)
    ranking = pd.DataFrame({"hypothesis": names[order], "frequency": frequency, "selected": selected})
    return Stability(ranking, float(1 - error / np.mean(y[outside] ** 2)))


def fit_against_null(
    matches: pd.DataFrame, difficulty: pd.Series, ranking: pd.DataFrame, settings: Explain, seed: int = 0
) -> pd.DataFrame:
    """Adjusted R² of the top 1, 2, ... `hypotheses`, beside that of shuffled difficulties.

    Each shuffle goes through the whole selection. `null` is their mean, `null_high` their 95th percentile,
    and `p` the share that fit as well as the real difficulties, counting those among them.
    """
    names, x, y = _usable(matches, difficulty)
    most = min(LONGEST_CURVE, len(names), len(y) // 3)
    if not most:
        return pd.DataFrame(columns=["hypotheses", "adjusted_r2", "null", "null_high", "p"], dtype=float)
    real = adjusted_r2(x[:, names.get_indexer(ranking.hypothesis[:most])], y)
    noise = y[_shuffles(len(y), settings.permutations, np.random.default_rng([seed, 1]))]
    weights = lasso_cv(x, noise.T, _subsamples(len(y), settings.subsamples, seed)[0])
    null = np.array(
        [adjusted_r2(x[:, _ranked(weights[..., k])[0][:most]], shuffled) for k, shuffled in enumerate(noise)]
    )
    return pd.DataFrame(
        {
            "hypotheses": np.arange(1, most + 1),
            "adjusted_r2": real,
            "null": null.mean(axis=0),
            "null_high": np.quantile(null, 0.95, axis=0),
            "p": (1 + (null >= real).sum(axis=0)) / (1 + len(null)),
        }
    )
