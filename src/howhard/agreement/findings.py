"""Results as a reader wants them: wide tables, and answers to the research questions in words."""

import pandas as pd

from howhard.agreement.correlations import HEADLINE, Agreement, headline
from howhard.agreement.estimates import CELL
from howhard.agreement.order import DOMAINS, LEVELS, in_paper_order, namesake
from howhard.report.style import label
from howhard.report.tables import published, row_with_interval, wide

PAPER = "the paper"
CONFIGURATION = list(LEVELS)
EFFECT_TABLES = {"format": "table_4", "decision": "table_5", "shots": "table_6"}
DECIMALS = 3  # as in the paper


def _as_text(table: pd.DataFrame) -> pd.Series:
    return table.apply(row_with_interval, axis=1, decimals=DECIMALS)


def judges_beside_paper(means: pd.DataFrame) -> pd.DataFrame:
    """Table 2: the paper's models and our judges. `means` has a row for each of ours."""
    both = pd.concat({PAPER: published("table_2"), "here": means}, names=["from"]).set_index("judge", append=True)
    return _as_text(both).droplevel(1).to_frame("mean")


def configurations(result: Agreement) -> pd.DataFrame:
    """Table 3, for each judge by itself: a strong and a weak judge have no meaningful average."""
    cells, means = in_paper_order(result.judges.cells, ["domain"]), result.judges.mean(CELL).set_index(CELL)
    text = cells.rho.map("{:z.2f}".format).where(cells.rho.notna(), cells.remark.str.partition(":")[0])
    table = cells.assign(text=text).pivot_table("text", CELL, "domain", aggfunc="first", sort=False)
    sampled = cells.assign(sampled=cells.remark.str.contains("sampled")).groupby(CELL).sampled.any()
    table = table.assign(mean=means.apply(row_with_interval, axis=1) + sampled.map({True: " sampled", False: ""}))
    return table.loc[means.index].rename_axis(columns=None)


def means_beside_paper(result: Agreement) -> pd.DataFrame:
    """The last column of Table 3: each judge's mean over domains, and the paper's."""
    theirs = _as_text(published("table_3").set_index(CONFIGURATION))
    ours = wide(result.judges.mean(CELL), CONFIGURATION, "judge", decimals=DECIMALS)
    return ours.reindex(theirs.index).assign(**{PAPER: theirs})


def cells_beside_paper(result: Agreement, judge: str) -> pd.DataFrame:
    """The other columns of Table 3, for one judge. Each of the paper's domains follows our namesake, if any."""
    theirs = published("table_3").set_index(CONFIGURATION)[list(DOMAINS)]
    ours = result.only(judge=judge).cells.pivot(index=CONFIGURATION, columns="domain", values="rho")
    table = pd.concat({"here": ours.reindex(theirs.index), "paper": theirs}, axis=1, names=["from", "domain"])
    columns = in_paper_order(table.columns.to_frame(index=False), ["domain"])
    table = table[pd.MultiIndex.from_frame(columns)].swaplevel(axis=1).rename(columns=namesake, level="domain")
    return table.map(lambda rho: "" if pd.isna(rho) else f"{rho:z.{DECIMALS}f}")


def effects_beside_paper(effects: pd.DataFrame, factor: str) -> pd.DataFrame:
    """Table 4, 5 or 6: our judges, and then the paper's models."""
    theirs = published(EFFECT_TABLES[factor]).set_index("within").add_prefix("paper: ")
    return wide(effects, "within", "judge", "difference", DECIMALS).reindex(theirs.index).join(theirs)


def domains_beside_paper(domains: pd.DataFrame) -> pd.DataFrame:
    """Table 7, with each of our domains in the row of its namesake. A domain that one side lacks is blank there."""
    theirs, ours = _as_text(published("table_7").set_index("domain")), wide(domains, "domain", "judge", "rho", DECIMALS)
    table = ours.reindex([*ours.index, *theirs.index.difference(ours.index.map(namesake))])
    table[PAPER] = table.index.map(namesake).map(theirs)
    return table.loc[in_paper_order(table.index.to_frame(index=False), ["domain"]).domain].fillna("")


def _verdict(row: pd.Series) -> str:
    return "does better than" if row.low > 0 else "does worse than" if row.high < 0 else "is not clearly apart from"


def pooled_humans() -> pd.Series:
    """The `low` and `high` of the agreement that pooled human rankings reached, as the paper cites it."""
    return published("human_raters").set_index("raters").loc["pooled raters; ranking"]


def humans_in_paper() -> str:
    """The paper's own answer to research question 1."""
    pooled, theirs = pooled_humans(), published("table_3").set_index(CONFIGURATION).loc[tuple(HEADLINE.values())]
    return (
        f"Pooled human rankings reached {pooled.low:.2f} to {pooled.high:.2f}, on other items. "
        f"The paper's models, {', '.join(HEADLINE.values())}, reached {row_with_interval(theirs)}."
    )


def against_humans(result: Agreement) -> list[str]:
    """Whether each judge reaches the agreement of human raters (research question 1).

    The verdict is on the headline configuration, since the best of eight would be flattered by being picked.
    """
    pooled, sentences = pooled_humans(), []
    for _, row in result.only(**HEADLINE).mean(["judge"]).iterrows():
        if row.high < 0:
            verdict = "it ranks the items backwards"
        elif not row.low > 0:
            verdict = "no agreement is shown"
        else:
            verdict = ("its interval reaches" if row.high >= pooled.low else "it stays below") + " the human range"
        sentences.append(f"{row.judge}, {', '.join(HEADLINE.values())}: {row_with_interval(row)}; {verdict}.")
    return sentences


def of_factor(effects: pd.DataFrame, factor: str) -> list[str]:
    """Whether a factor of the design matters to each judge, on average (research questions 2 to 4)."""
    low, high = LEVELS[factor]
    return [
        f"{row.judge}: {high} {_verdict(row)} {low}, {row_with_interval(row, 'difference', DECIMALS)}."
        if row.cells
        else f"{row.judge} has no cells in which to compare {high} with {low}."
        for _, row in effects[effects.within == "average"].iterrows()
    ]


def factor_in_paper(factor: str) -> str:
    """The paper's own answer to research question 2, 3 or 4."""
    low, high = LEVELS[factor]
    average = published(EFFECT_TABLES[factor]).set_index("within").loc["average"]
    values, clear = average.str.rstrip("*").astype(float), average.str.fullmatch(r"\+.*\*")
    return (
        f"In the paper, {high} minus {low} is {values.min():+.3f} to {values.max():+.3f}, "
        f"and clearly above zero for {clear.sum()} of its {len(average)} models."
    )


def of_domains(domains: pd.DataFrame) -> list[str]:
    """For each judge, the domains with its lowest and its highest agreement (research question 5)."""
    sentences = []
    for judge, group in domains.dropna(subset="rho").groupby("judge", sort=False):
        least, most = group.loc[group.rho.idxmin()], group.loc[group.rho.idxmax()]
        apart = "do not overlap" if least.high < most.low else "overlap"
        sentences.append(
            f"{judge} ranges from {row_with_interval(least)} in {label(least.domain)} to {row_with_interval(most)} in "
            f"{label(most.domain)}; those intervals {apart}."
            if len(group) > 1
            else f"{judge} was tested in one domain only."
        )
    return sentences


def of_baselines(gains: pd.DataFrame) -> list[str]:
    """How far each judge is ahead of each baseline. `gains` is one configuration's rows of `over_baselines`."""
    sentences = []
    for (judge, baseline), group in gains.groupby(["judge", "baseline"], sort=False):
        mean, domains = group.iloc[-1], group.iloc[:-1].dropna()
        if len(domains):
            sentences.append(
                f"{judge} minus {baseline}: {row_with_interval(mean, 'difference')}; clearly ahead in "
                f"{(domains.low > 0).sum()} of {len(domains)} domains, clearly behind in {(domains.high < 0).sum()}."
            )
    return sorted(sentences)


def summary(result: Agreement, ceilings: pd.Series) -> pd.DataFrame:
    """The headline: each judge and baseline per domain and on average, with the noise ceiling."""
    shown = headline(result)
    table = pd.concat([shown.mean(["judge", "domain"]), shown.mean(["judge"]).assign(domain="mean")])
    limit = pd.DataFrame({"domain": [*ceilings.index, "mean"], "rho": [*ceilings, ceilings.mean()]})
    return pd.concat([table, limit.assign(judge="noise ceiling")], ignore_index=True)[
        ["judge", "domain", "rho", "low", "high"]
    ]
