"""Keep a spreadsheet from running a CSV cell as a formula, in a way that reading undoes."""

import pandas as pd

# A cell that already looks guarded is guarded again, so `unguard` restores every text.
_RISKY = r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_NEGATIVE_NUMBER = r"-[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?"


def guard(cells: pd.Series) -> pd.Series:
    """An apostrophe before each text that starts like a formula."""
    risky = cells.str.match(_RISKY) & ~cells.str.fullmatch(_NEGATIVE_NUMBER)
    return cells.mask(risky, "'" + cells)


def unguard(cells: pd.Series) -> pd.Series:
    if not cells.str.startswith("'").any():
        return cells
    return cells.mask(cells.str.match("'" + _RISKY), cells.str[1:])
