"""Section 4.1: what each hypothesis is worth, and how well they predict together, on the test set."""

from pathlib import Path

import numpy as np
import pandas as pd

from howhard.files.reader import read_table
from howhard.stats.inputs import Floats

EFFECT = ["n_matched", "prevalence", "sep", "low", "high", "cohens_d"]
EXAMPLES = 3


def ols(features: pd.DataFrame, difficulty: pd.Series) -> tuple[float, pd.Series]:
    """The intercept and the weights, from the rows of `features` that miss nothing. Both are by item id."""
    x = features.dropna().astype(float)
    y = difficulty[x.index]
    weights = np.linalg.lstsq((x - x.mean()).to_numpy(), (y - y.mean()).to_numpy(), rcond=1e-8)[0]
    return float(y.mean() - x.mean() @ weights), pd.Series(weights, features.columns)


def ols_predictions(features: pd.DataFrame, difficulty: pd.Series, train: pd.Index) -> pd.Series:
    """A prediction for every row of `features`, from a fit to the items in `train`."""
    intercept, weights = ols(features.loc[train], difficulty)
    return pd.Series(intercept + features.to_numpy(dtype=float) @ weights.to_numpy(), features.index)


def training_ids(items: pd.DataFrame) -> pd.Index:
    """The generation and verification sets."""
    return pd.Index(items.item_id[items.split != "test"])


def held_out_ids(items: pd.DataFrame) -> pd.Index:
    """The test set."""
    return pd.Index(items.item_id[items.split == "test"])


def resamples_of(n: int, count: int, seed: int) -> Floats:
    """How often each of n items is drawn: a row of ones for the sample itself, then `count` resamples."""
    drawn = np.random.default_rng(seed).multinomial(n, np.full(n, 1 / n), count)
    return np.vstack([np.ones(n), drawn])


def interval(draws: Floats) -> tuple[float, float, float]:
    """The first value, and the middle 95% of the others that are defined."""
    defined = draws[1:][np.isfinite(draws[1:])]
    low, high = np.quantile(defined, [0.025, 0.975]) if len(defined) else (np.nan, np.nan)
    return float(draws[0]), float(low), float(high)


def r2_draws(predicted: pd.Series, difficulty: pd.Series, counts: Floats) -> Floats:
    """R² in each resample of the items of `difficulty`, less those without a prediction."""
    error = (predicted.reindex(difficulty.index) - difficulty).to_numpy()
    known = ~np.isnan(error)
    y = (difficulty - difficulty.mean()).to_numpy() * known
    n, total, squares, errors = (counts @ np.column_stack([known, y, y**2, np.nan_to_num(error) ** 2])).T
    with np.errstate(divide="ignore", invalid="ignore"):
        return 1 - errors / (squares - total**2 / n)


def r2_interval(
    predicted: pd.Series, difficulty: pd.Series, resamples: int = 10_000, seed: int = 0
) -> tuple[float, float, float]:
    """R² on the items of `difficulty`, with a 95% bootstrap interval over those items."""
    return interval(r2_draws(predicted, difficulty, resamples_of(len(difficulty), resamples, seed)))


def separation(matched: pd.Series, difficulty: pd.Series, counts: Floats) -> dict[str, float]:
    """SEP, the mean difficulty of matched items less that of the others, and Cohen's d.

    An item or two say nothing about the spread of their side, so those get no interval and no d.
    """
    sides = [(matched[difficulty.index] == value).to_numpy() for value in (1, 0)]
    y, (n_yes, n_no) = difficulty.to_numpy(), (int(side.sum()) for side in sides)
    with np.errstate(divide="ignore", invalid="ignore"):
        yes, no = (counts @ (y * side) / (counts @ side) for side in sides)
        sep, low, high = interval(yes - no)
        within = np.sum((y[sides[0]] - yes[0]) ** 2) + np.sum((y[sides[1]] - no[0]) ** 2)
        cohens_d, prevalence = sep / np.sqrt(within / (n_yes + n_no - 2)), np.divide(n_yes, n_yes + n_no)
    if min(n_yes, n_no) < 3:
        low = high = cohens_d = np.nan
    return dict(zip(EFFECT, (n_yes, prevalence, sep, low, high, cohens_d), strict=True))


def hypothesis_table(
    items: pd.DataFrame, ranking: pd.DataFrame, matches: pd.DataFrame, resamples: int = 10_000, seed: int = 0
) -> pd.DataFrame:
    """hypotheses.csv: each selected hypothesis's effect on the test set, and its weight from the other items.

    `examples` are ids of matched test items, drawn in no relation to their difficulty.
    """
    difficulty, test = items.set_index("item_id").difficulty, held_out_ids(items)
    counts, drawn = resamples_of(len(test), resamples, seed), matches.loc[test].sample(frac=1, random_state=0)
    effects = pd.DataFrame(
        [separation(matches[name], difficulty[test], counts) for name in matches], matches.columns, EFFECT
    )
    effects["weight"] = ols(matches.loc[training_ids(items)], difficulty)[1]
    effects["examples"] = ["; ".join(drawn.index[drawn[name] == 1][:EXAMPLES]) for name in matches]
    table = ranking[ranking.selected].join(effects, on="hypothesis")
    return table[["hypothesis", "frequency", *EFFECT[1:], "weight", "n_matched", "examples"]]


def noise_ceiling(items: pd.DataFrame) -> float:
    """The R² of a perfect predictor: the share of the variance that is not error of measurement."""
    return float(1 - (items.relative_se**2).mean() / items.difficulty.var())


def planted_factors(truth: Path, matches: pd.DataFrame) -> pd.DataFrame:
    """For each factor that a simulation planted, the hypothesis that correlates most with it."""
    table = read_table(truth, ["item_id"], others=True).drop_duplicates("item_id").set_index("item_id")
    factors = table.drop(columns=["domain", "difficulty"], errors="ignore").reindex(matches.index)
    factors = factors.apply(pd.to_numeric, errors="coerce").loc[:, lambda own: own.nunique() > 1]
    rows = []
    for factor in factors if matches.shape[1] else []:
        r = matches.corrwith(factors[factor])
        best = r.abs().round(9).idxmax()
        rows.append((factor, best, r[best]))
    return pd.DataFrame(rows, columns=["factor", "hypothesis", "correlation"])
