"""The results of a validation, in sentences and in a table for reading."""

import pandas as pd

from howhard.rating.validation import DEFAULT, Trial
from howhard.report.tables import cell_text, row_with_interval, with_interval
from howhard.study.baselines import NO_MODEL


def _means(table: pd.DataFrame) -> pd.DataFrame:
    return table[(table.anchors == 0) & (table.domain == "mean")]


def on_agreement(table: pd.DataFrame) -> list[str]:
    """Each judge's mean agreement and what it cost, and the better baseline."""
    means, sentences = _means(table), []
    for _, row in means[(means.method == DEFAULT) & means.calls.notna()].iterrows():
        verdict = "" if row.low > 0 else " That shows no agreement."
        sentences.append(
            f"{row.judge} reaches a mean Spearman of {row_with_interval(row)} on {row.n_items:,.0f} items, "
            f"in {row.calls:,.0f} calls.{verdict}"
        )
    if len(baselines := means[means.judge == NO_MODEL].dropna(subset="rho")):
        best = baselines.loc[baselines.rho.idxmax()]
        sentences.append(f"The better baseline, {best.method}, reaches {row_with_interval(best)}.")
    return sentences


def on_judges(trials: list[Trial]) -> list[str]:
    """Who each judge is."""
    return list({trial.judge: f"{trial.judge}: {trial.judged.diagnostics.note.iloc[0]}." for trial in trials}.values())


def on_distractors(distractors: pd.DataFrame) -> list[str]:
    return [
        f"{row.judge} names the wrong option that most pupils chose in {row.named:.0%} of {row.n_items} items. "
        f"A guess would do so in {row.chance:.0%}."
        for row in distractors[distractors.method == DEFAULT].itertuples()
    ]


def methods_table(table: pd.DataFrame) -> pd.DataFrame:
    """The mean over domains for each judge and method, without anchors."""
    rows = {
        (row.judge, row.method): {
            "Spearman": with_interval(row.rho, row.low, row.high),
            "calls": cell_text(row.calls),
            "prompt tokens": cell_text(row.prompt_tokens),
            "lead of the first row": ""
            if pd.isna(row.lead)
            else with_interval(row.lead, row.lead_low, row.lead_high, signed=True),
        }
        for row in _means(table).itertuples()
    }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["judge", "method"])
