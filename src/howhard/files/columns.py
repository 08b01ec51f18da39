"""What logs and item tables share: the names of their columns, and their domains."""

import unicodedata
from collections.abc import Mapping

import pandas as pd

from howhard.files.values import labels, refuse

Columns = Mapping[str, str] | None  # our names for a file's headers
ID = ["domain", "item_id"]  # together they name an item
ONE_DOMAIN = "all"  # the domain of a table that names none
KNOWN = ["difficulty", "se", "p_correct"]
LOG_ONLY = ["user_id", "correct", "session_id", "timestamp", "grade"]
OPTIONS = [f"option_{letter}" for letter in "abcdefgh"]
SHARES = [f"share_{option[-1]}" for option in OPTIONS]  # of the pupils who chose each option
PARTS = ["passage", "text", *OPTIONS, "answer", "image"]  # of an item, as the pupil sees it
ITEMS_ONLY = [*PARTS, "audience", *KNOWN, "open_ended"]


def columns_except(columns: Columns, names: list[str]) -> dict[str, str]:
    """One mapping may serve a log and its items."""
    return {name: header for name, header in (columns or {}).items() if name not in names}


def domain_labels(cells: pd.Series) -> pd.Series:
    """A second spelling of a domain would silently get a scale of its own."""
    domains = labels(cells)
    spellings: dict[str, str] = {}
    for name in domains.cat.categories:
        first = spellings.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if first != name:
            refuse(cells, domains == name, f"is another spelling of {first!r}. Use one throughout.")
    return domains
