"""Paper 1's order of rows and columns, so that our tables can be read beside its own."""

import pandas as pd

from howhard.report.tables import published

LEVELS = {"format": ("absolute", "pairwise"), "decision": ("hard", "soft"), "shots": ("zero-shot", "few-shot")}
DOMAINS = tuple(published("table_7").domain)


def namesake(domain: str) -> str:
    """The paper's domain that ours is named after, as `addition` for `addition_facts`; otherwise its own name."""
    return next((theirs for theirs in DOMAINS if f"{domain}_".startswith(f"{theirs}_")), domain)


def _places(column: pd.Series) -> pd.Series:
    known = DOMAINS if column.name == "domain" else LEVELS.get(str(column.name), ())
    names = column.map(namesake) if column.name == "domain" else column
    return names.map({name: place for place, name in enumerate(dict.fromkeys([*known, *names]))})


def in_paper_order(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The rows sorted by these columns. What the paper does not have, such as our judges, keeps its order."""
    return table.sort_values(by, key=_places, kind="stable", ignore_index=True)
