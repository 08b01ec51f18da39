"""Results as a reader wants them: wide tables, and answers to the research questions in words."""

import pandas as pd

from howhard.agreement.correlations import FACTORS, HEADLINE, Agreement, headline
from howhard.agreement.estimates import CELL
from howhard.report.style import label
from howhard.report.tables import published, row_with_interval, wide


def configurations(result: Agreement) -> pd.DataFrame:
    """Table 3, for each judge by itself: a strong and a weak judge have no meaningful average."""
    cells, means = result.judges.cells, result.judges.mean(CELL).set_index(CELL)
    text = cells.rho.map("{:z.2f}".format).where(cells.rho.notna(), cells.remark.str.partition(":")[0])
    table = cells.assign(text=text).pivot_table("text", CELL, "domain", aggfunc="first", sort=False)
    sampled = cells.assign(sampled=cells.remark.str.contains("sampled")).groupby(CELL).sampled.any()
    table = table.assign(mean=means.apply(row_with_interval, axis=1) + sampled.map({True: " sampled", False: ""}))
    return table.loc[means.index].rename_axis(columns=None)


def beside_paper(effects: pd.DataFrame, table: str) -> pd.DataFrame:
    theirs = published(table).set_index("within").add_prefix("paper: ")
    return wide(effects, "within", "judge", "difference").reindex(theirs.index).join(theirs)


def _verdict(row: pd.Series) -> str:
    return "does better than" if row.low > 0 else "does worse than" if row.high < 0 else "is not clearly apart from"


def against_humans(result: Agreement) -> list[str]:
    """Whether each judge reaches the agreement of human raters (research question 1).

    The verdict is on the headline configuration, since the best of eight would be flattered by being picked.
    """
    pooled = published("human_raters").set_index("raters").loc["pooled raters; ranking"]
    sentences = [f"Pooled human rankings reached {pooled.low:.2f} to {pooled.high:.2f}, on other items."]
    for _, row in result.only(**HEADLINE).mean(["judge"]).iterrows():
        if row.high < 0:
            verdict = "it ranks the items backwards"
        elif not row.low > 0:
            verdict = "no agreement is shown"
        else:
            verdict = "its interval reaches that range" if row.high >= pooled.low else "it stays below that range"
        sentences.append(f"{row.judge}, {', '.join(HEADLINE.values())}: {row_with_interval(row)}; {verdict}.")
    return sentences


def of_factor(effects: pd.DataFrame, factor: str) -> list[str]:
    """Whether a factor of the design matters to each judge, on average (research questions 2 to 4)."""
    high, low = FACTORS[factor]
    return [
        f"{row.judge}: {high} {_verdict(row)} {low}, {row_with_interval(row, 'difference')}, over {row.cells} cells."
        if row.cells
        else f"{row.judge} has no cells in which to compare {high} with {low}."
        for _, row in effects[effects.within == "average"].iterrows()
    ]


def of_domains(domains: pd.DataFrame) -> list[str]:
    """For each judge, the domains with its lowest and its highest agreement (research question 5)."""
    sentences = []
    for judge, group in domains.dropna().groupby("judge", sort=False):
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
