"""Agreement with the Rasch difficulties: every cell of the design, and means and contrasts of cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from howhard.agreement.estimates import CELL
from howhard.agreement.order import LEVELS, in_paper_order
from howhard.files.plans import hashed
from howhard.stats.bootstrap import bootstrap_spearman, interval, resamples_of
from howhard.study.baselines import NO_MODEL

# The two other factors, in the order in which Tables 4 to 6 name them.
WITHIN = {"format": ["shots", "decision"], "decision": ["format", "shots"], "shots": ["format", "decision"]}
# Fixed before any result was seen: every judge can fill it, and it needs no known difficulties.
HEADLINE = {"format": "pairwise", "decision": "hard", "shots": "zero-shot"}


def only(table: pd.DataFrame, **levels: str) -> pd.DataFrame:
    """The rows with these values in these columns."""
    return table[(table[list(levels)] == list(levels.values())).all(axis=1)]


@dataclass(frozen=True)
class Agreement:
    """`cells` has a row per correlation, and `draws` the same row for each resample."""

    cells: pd.DataFrame
    draws: np.ndarray

    def only(self, keep: pd.Series | None = None, **levels: str) -> "Agreement":
        cells = only(self.cells if keep is None else self.cells[keep], **levels)
        return Agreement(cells.reset_index(drop=True), self.draws[cells.index])

    @property
    def judges(self) -> "Agreement":
        return self.only(self.cells.format != NO_MODEL)

    @property
    def baselines(self) -> "Agreement":
        return self.only(format=NO_MODEL)

    def mean(self, by: Sequence[str]) -> pd.DataFrame:
        """The mean over the defined cells of each group, its 95% interval, and how many `cells` it took."""
        groups, means = self.cells.groupby(list(by), sort=False), []
        for number in range(groups.ngroups):
            part = self.draws[((groups.ngroup() == number) & self.cells.rho.notna()).to_numpy()]
            means.append(_mean_of_defined(part))
        table = groups.rho.agg(rho="mean", cells="count")
        table[["low", "high"]] = interval(pd.DataFrame(np.transpose(means))).to_numpy()
        return in_paper_order(table[["rho", "low", "high", "cells"]].reset_index(), list(by))

    def minus(self, other: "Agreement", on: Sequence[str]) -> "Agreement":
        """Each cell minus the cell of `other` that matches it `on` these columns, resample by resample."""
        pairs = self.cells[list(on)].reset_index().merge(other.cells[list(on)].reset_index(), on=list(on))
        ours, theirs = pairs.index_x.to_numpy(), pairs.index_y.to_numpy()
        cells = self.cells.loc[ours, [*CELL, "domain"]].reset_index(drop=True)
        rho = self.cells.rho.to_numpy()[ours] - other.cells.rho.to_numpy()[theirs]
        return Agreement(cells.assign(rho=rho), self.draws[ours] - other.draws[theirs])


def _mean_of_defined(draws: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The weighted mean of the rows, in each resample over those rows that have a value."""
    with np.errstate(invalid="ignore"):
        return np.nansum(draws * weights, axis=0) / (np.isfinite(draws) * weights).sum(axis=0)


def pass_correlations(estimates: pd.DataFrame, n_resamples: int, seed: int) -> Agreement:
    """Spearman's rho for each judge, configuration, domain and pass. All of them share a domain's resamples."""
    estimates = estimates.assign(pass_number=estimates.reindex(columns=["pass_number"]).fillna(1).astype(int))
    numbered = estimates.assign(condition=estimates.groupby([*CELL, "pass_number"], sort=False).ngroup())
    result = bootstrap_spearman(numbered, n_resamples, seed)
    labels = numbered.drop_duplicates(["domain", "condition"])[["domain", "condition", *CELL, "pass_number", "remark"]]
    cells = result.summary.merge(labels, how="left").fillna({"remark": ""}).sort_values("condition", kind="stable")
    return Agreement(cells.drop(columns="condition").reset_index(drop=True), result.draws.to_numpy().T[cells.index])


def agreement(estimates: pd.DataFrame, n_resamples: int, seed: int) -> Agreement:
    """Spearman's rho for each judge, configuration and domain, as the mean over the judge's passes.

    Each resample draws the passes again as well as the items, so the intervals allow for both.
    """
    passes, rows = pass_correlations(estimates, n_resamples, seed), []
    groups = passes.cells.groupby([*CELL, "domain"], sort=False)
    for (judge, format, _, shots, _), group in groups:
        # The domain is not in the seed: one pass may span all domains, and is then lucky in all of them.
        counts = resamples_of(len(group), n_resamples, hashed(seed, judge, format, shots))[1:]
        rows.append(_mean_of_defined(passes.draws[group.index], counts.T))
    draws = np.array(rows)
    cells = groups.agg(rho=("rho", "mean"), n_items=("n_items", "max"), remark=("remark", "first")).reset_index()
    cells[["low", "high"]] = interval(pd.DataFrame(draws.T)).to_numpy()
    cells.loc[cells.rho.isna() & (cells.n_items > 0), "remark"] = "undefined: all scores are equal"
    columns = ["judge", "domain", "format", "decision", "shots", "rho", "low", "high", "n_items", "remark"]
    return Agreement(cells[columns], draws)


def by_pass(estimates: pd.DataFrame, n_resamples: int, seed: int) -> pd.DataFrame:
    """Each single pass's mean over domains, for the hard answers of judges that were asked several times."""
    table = pass_correlations(estimates, n_resamples, seed).mean([*CELL, "pass_number"])
    return table[table.duplicated(CELL, keep=False)].reset_index(drop=True)


def effect(result: Agreement, factor: str) -> pd.DataFrame:
    """Tables 4 to 6: one level of a factor minus the other, on average and `within` the other two factors."""
    others, judges = WITHIN[factor], result.judges
    low, high = (judges.only(judges.cells[factor] == level) for level in LEVELS[factor])
    difference = high.minus(low, ["judge", "domain", *others])
    parts = difference.mean(["judge", *others])
    parts = parts.assign(within=parts[others[0]] + " · " + parts[others[1]])
    table = pd.concat([difference.mean(["judge"]).assign(within="average"), parts], ignore_index=True)
    return table[["judge", "within", "rho", "low", "high", "cells"]].rename(columns={"rho": "difference"})


def over_baselines(result: Agreement) -> pd.DataFrame:
    """Each judge's correlation minus each baseline's, per configuration and domain, and over all domains."""
    tables = []
    for name in result.baselines.cells.judge.unique():
        difference = result.judges.minus(result.baselines.only(judge=name), ["domain"])
        both = [difference.mean([*CELL, "domain"]), difference.mean(CELL).assign(domain="mean")]
        tables.append(pd.concat(both).assign(baseline=name))
    columns = [*CELL, "baseline", "domain", "rho", "low", "high"]
    return pd.concat(tables, ignore_index=True)[columns].rename(columns={"rho": "difference"})


def headline(result: Agreement) -> Agreement:
    """The judges in the headline configuration, and the baselines."""
    cells = result.cells
    return result.only(cells.index.isin(only(cells, **HEADLINE).index) | (cells.format == NO_MODEL))


def true_false(statements: pd.DataFrame, result: Agreement, n_resamples: int, seed: int) -> pd.DataFrame:
    """Mean agreement in the true/false domains, in the others, and within true and within false statements."""
    timed = result.cells.domain.isin(statements.domain)
    parts = {"not true/false": result.only(~timed), "true/false domains": result.only(timed)}
    for answer, group in statements.groupby("answer"):
        parts[f"{answer} statements only"] = agreement(group, n_resamples, seed)
    tables = [part.mean(CELL).assign(items=name) for name, part in parts.items() if len(part.cells)]
    return pd.concat(tables, ignore_index=True)[["items", *CELL, "rho", "low", "high", "cells"]]
