"""From judgements to one score per item, for each cell of the design (paper 1, section 3.4)."""

import numpy as np
import pandas as pd

from howhard.agreement.order import LEVELS
from howhard.errors import InputError
from howhard.stats.bradley_terry import fit_bradley_terry

CELL = ["judge", "format", "decision", "shots"]
LEAST_ANSWERED = 0.5  # a cell with more of its judgements missing gets no scores


def _passes(judgements: pd.DataFrame, decision: str) -> list[pd.Series]:
    """The values of each pass. Soft values already combine the passes, so they make one."""
    if decision == "soft" or "passes" not in judgements:  # version 0.1 kept the first pass only
        return [judgements[decision]]
    table = pd.DataFrame(map(list, judgements.passes), judgements.index, dtype=float)
    return [table[number] for number in table]


def _scores(judgements: pd.DataFrame, values: pd.Series, notes: list[str]) -> tuple[pd.DataFrame, str]:
    """item_id, score and se from one pass over one domain in one cell, and what a reader must know of them."""
    absolute = (judgements["second"] == "").all()
    ids = sorted({*judgements["first"], *judgements["second"]} - {""})
    empty = pd.DataFrame({"item_id": ids, "score": np.nan, "se": np.nan})
    if values.notna().mean() < LEAST_ANSWERED:
        return empty, f"not filled: {judgements.reason[values.isna()].mode()[0]}"
    if values.hasnans:
        notes = [*notes, f"{values.isna().sum()} missing"]
    if absolute:
        return pd.DataFrame({"item_id": judgements["first"], "score": 1 - values, "se": np.nan}), ", ".join(notes)
    try:
        fit = fit_bradley_terry(judgements[["first", "second"]].assign(p_first_harder=values))
    except InputError:
        return empty, "not filled: missing judgements split the items into unlinked groups"
    return fit.items, ", ".join([*notes, "penalised"] if fit.penalised else notes)


def score_items(judgements: pd.DataFrame) -> pd.DataFrame:
    """judge, format, decision, shots, domain, pass_number, item_id, score (larger is harder), se, remark."""
    tables = []
    for (judge, format, shots, domain), group in judgements.groupby(["judge", "format", "shots", "domain"], sort=False):
        for decision in LEVELS["decision"]:
            notes = ["sampled"] if decision == "soft" and group.sampled.any() else []
            cell = {"judge": judge, "format": format, "decision": decision, "shots": shots, "domain": domain}
            for number, values in enumerate(_passes(group, decision), 1):
                scores, remark = _scores(group, values, notes)
                tables.append(scores.assign(**cell, pass_number=number, remark=remark))
    return pd.concat(tables, ignore_index=True)[[*CELL, "domain", "pass_number", "item_id", "score", "se", "remark"]]


def position_bias(judgements: pd.DataFrame) -> pd.DataFrame:
    """The order within a pair is random, so a judge without a bias calls the first item harder half the time."""
    pairs = judgements[judgements.format == "pairwise"].groupby(["judge", "shots"], sort=False)
    return pairs.hard.agg(pairs="count", first_called_harder="mean")


def transitivity(judgements: pd.DataFrame) -> pd.DataFrame:
    """How many triples of items had all three pairs judged, and in how many the hard answers run in a circle.

    Answers that follow one ranking have no cycle. Coin tosses have one in a quarter of the triples.
    """
    rows = []
    pairs = judgements[(judgements.format == "pairwise") & judgements.hard.notna()]
    for (judge, shots, domain), group in pairs.groupby(["judge", "shots", "domain"], sort=False):
        codes, ids = pd.factorize(pd.concat([group["first"], group["second"]]))
        first, second = codes.reshape(2, -1)
        wins = np.zeros((len(ids), len(ids)))
        wins[first, second], wins[second, first] = group.hard, 1 - group.hard
        met = wins + wins.T
        # The diagonal of a cubed matrix counts the ways back to an item in three steps.
        triples, cycles = np.trace(met @ met @ met) / 6, np.trace(wins @ wins @ wins) / 3
        rows.append((judge, shots, domain, round(triples), round(cycles)))
    table = pd.DataFrame(rows, columns=["judge", "shots", "domain", "triples", "cycles"])
    table = pd.concat([table, table.assign(domain="(total)")]).groupby(["judge", "shots", "domain"], sort=False).sum()
    return table.assign(share=table.cycles / table.triples)


def decoding_summary(judgements: pd.DataFrame) -> pd.DataFrame:
    """For each judge and format: what is missing, and the probability that fell on no valid answer."""
    return judgements.groupby(["judge", "format"], sort=False).agg(
        judgements=("hard", "size"),
        calls=("calls", "sum"),
        no_hard=("hard", lambda values: values.isna().sum()),
        no_soft=("soft", lambda values: values.isna().sum()),
        truncated=("truncated", "sum"),
        mean_dropped=("dropped", "mean"),
        most_dropped=("dropped", "max"),
    )


def spending(judgements: pd.DataFrame) -> pd.DataFrame:
    """Tables 8 and 9. What a judge did not report stays blank, except prompt tokens, which are then estimated."""
    cells = judgements.groupby(["judge", "format", "shots"], sort=False)
    totals = cells[["calls", "seconds", "prompt_tokens", "reply_tokens", "dollars"]].sum(min_count=1)
    counts = totals.drop(columns="dollars").round().astype("Int64")
    return cells.size().to_frame("judgements").join(counts).join(totals.dollars)
