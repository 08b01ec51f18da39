"""The results in sentences."""

import pandas as pd

from howhard.explain.prediction import ADDED, BEST, FEW_SHOT, OURS
from howhard.explain.proposing import ROUND
from howhard.report.tables import cell_text, committed, row_with_interval
from howhard.stats.ceiling import r2_ceiling

REAL = ("gsm8k", "bbh", "winogrande")


def pool_notes(rounds: pd.DataFrame, candidates: pd.DataFrame, pool: int) -> list[str]:
    asked, answered = (len(table[ROUND].drop_duplicates()) for table in (rounds, candidates))
    merged = candidates.hypothesis.nunique()
    cap = (
        f"To save labelling, the study caps this judge's pool at the {pool} that the most rounds proposed. "
        "A judge without a cap has all of them matched."
    )
    return [
        f"{answered} of {asked} rounds gave a usable list, with {len(candidates)} candidates in all. "
        f"They fell into {candidates.group.nunique()} groups by {candidates.embedding.iloc[0]}, and were "
        f"merged into {merged} hypotheses.",
        cap if pool < merged else "",
    ]


def matching_notes(verified: pd.DataFrame) -> list[str]:
    missing = verified.isna().any(axis=1).sum()
    return [
        f"{verified.shape[1]} hypotheses were matched to {len(verified)} verification items, and "
        f"{verified.stack().mean():.0%} of the verdicts are 1.",
        f"{missing} items lack a usable verdict, and are left out of the selection." if missing else "",
    ]


def selection_note(ranking: pd.DataFrame, curve: pd.DataFrame) -> str:
    if not (count := int(ranking.selected.sum())) or curve.empty:
        return "No hypothesis is kept often enough to be selected."
    row = curve.iloc[min(count, len(curve)) - 1]
    return (
        f"{count} hypotheses are selected. The top {row.hypotheses:.0f} reach an adjusted R² of "
        f"{row.adjusted_r2:z.2f}, where shuffled difficulties reach {row.null:z.2f} on average "
        f"(p = {row.p:z.2f})."
    )


def effects_note(table: pd.DataFrame) -> str:
    if table.empty:
        return "There is no hypothesis to test."
    clear = ((table.low > 0) | (table.high < 0)).sum()
    return (
        f"On the test set, {clear} of {len(table)} selected hypotheses have an interval that leaves out "
        f"zero. Chance alone would give about {0.05 * len(table):.1f}."
    )


def example_notes(table: pd.DataFrame, items: pd.DataFrame) -> list[str]:
    """Each hypothesis with the text of its first example."""
    text = dict(zip(items.item_id, items.text, strict=True))
    firsts = zip(table.hypothesis, (ids.partition("; ")[0] for ids in table.examples), strict=True)
    return [f"{hypothesis}\nItem {item}: {text[item]}" for hypothesis, item in firsts if item in text]


def clearest(tables: dict[str, pd.DataFrame], count: int) -> pd.DataFrame:
    """From each study's hypotheses.csv, those whose intervals lie furthest from zero."""
    table = pd.concat(tables, names=["study", "rank"])
    table = table.assign(distance=table.low.combine(-table.high, max)).sort_values("distance", ascending=False)
    table = table.groupby("study").head(count).loc[list(tables)].droplevel("rank")
    return table[["hypothesis", "prevalence", "sep", "low", "high", "cohens_d", "judge", "respondents"]]


def beside_paper(predictions: dict[str, pd.DataFrame], keys: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Test R² with a column for each study, from its prediction.csv and its answer_key.csv."""
    columns = {}
    for study, table in predictions.items():
        ours, judge = (table.set_index("method").loc[method] for method in (OURS, FEW_SHOT))
        columns[study] = {
            "hypotheses, in the paper": cell_text(ours.paper),
            "hypotheses": row_with_interval(ours, "r2"),
            "hypotheses not naming the key": row_with_interval(keys[study].iloc[-1], "r2"),
            "few-shot judge, scored as in the paper": cell_text(judge.r2_single),
            "few-shot judge, averaged and rescaled": row_with_interval(judge, "r2"),
        }
    return pd.DataFrame(columns)


def verdict(table: pd.DataFrame) -> str:
    """Whether the hypotheses predict: only if the interval of their test R² lies above zero."""
    row = table[table.method == OURS].iloc[0]
    if row.low > 0:
        return f"The hypotheses predict the difficulty of unseen items: test R² is {row_with_interval(row, 'r2')}."
    return (
        f"Nothing predicts: the hypotheses' test R² is {row_with_interval(row, 'r2')}, which is not clearly above zero."
    )


def ceiling_note(items: pd.DataFrame) -> str:
    if items.relative_se.isna().all():
        return "These difficulties come without standard errors, so their noise ceiling cannot be computed."
    return f"The difficulties' own standard errors put the noise ceiling at {r2_ceiling(items):z.2f}."


def comparison_notes(table: pd.DataFrame) -> list[str]:
    rows = table.set_index("method")
    if not (rows.low > 0).any():
        return ["No method predicts difficulty: none has an interval above zero."]
    added = rows[rows.index.str.endswith(ADDED)]
    rivals = rows.loc[added.index.str.removesuffix(ADDED)]
    helped = ", ".join(rivals.index[added.gain_low > 0]) or "none of the others"
    return [
        f"Alone, the hypotheses reach {row_with_interval(rows.loc[OURS], 'r2')}. The strongest other method is "
        f"{rivals.r2.idxmax()}, with {row_with_interval(rivals.loc[rivals.r2.idxmax()], 'r2')}.",
        f"Adding the hypotheses gives a gain whose interval lies above zero to: {helped}.",
        f"The best combination, chosen without the test set, reaches {row_with_interval(rows.loc[BEST], 'r2')}.",
    ]


def real_tables(name: str) -> dict[str, pd.DataFrame]:
    """A committed table of each real study; `howhard explain STUDY` writes them."""
    return {study: committed(f"{study}/{name}") for study in REAL}
