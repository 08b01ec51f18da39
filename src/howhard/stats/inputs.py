"""Checks, id coding and array types that the estimators share."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from howhard.errors import InputError

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


def require_columns(table: pd.DataFrame, columns: Iterable[str], name: str) -> None:
    if missing := [column for column in columns if column not in table]:
        raise InputError(f"No column {', '.join(missing)} in {name}; found {listing(table.columns, 20)}.")


def listing(values: Iterable[object], limit: int = 5) -> str:
    """The first few values, for a message."""
    names = [str(value) for value in values]
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if len(names) > limit else "")


def code_ids(ids: pd.Series) -> tuple[Codes, pd.Index]:
    """Number the ids in the order of their text, so that neither row order nor dtype matters."""
    codes, found = pd.factorize(ids)
    names = found.astype(str)
    order = names.argsort()
    in_order, labels = pd.factorize(names[order])  # 7 and "7" are one id
    recode = np.empty_like(order)
    recode[order] = in_order
    if len(codes) and (codes.min() < 0 or labels[0] == ""):
        raise InputError(f"Column {ids.name} has a blank id.")
    return recode[codes], labels


def numbers(column: pd.Series) -> Floats:
    """A column as floats, with NaN for blanks; other text is refused."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    codes, found = pd.factorize(column)
    values = np.full(len(found) + 1, np.nan)  # a missing value has code -1
    for code, value in enumerate(found):
        try:
            values[code] = float(value) if str(value).strip() else np.nan
        except (TypeError, ValueError):
            raise InputError(f"Column {column.name} holds {value!r}, which is not a number.") from None
    return values[codes]


def with_values(pattern: sparse.csr_array, values: NDArray) -> sparse.csr_array:
    """The cells of `pattern`, holding `values`."""
    return sparse.csr_array((values, pattern.indices, pattern.indptr), shape=pattern.shape)


def require_values(column: str, values: Floats, valid: NDArray[np.bool_], expected: str) -> None:
    if not valid.all():
        raise InputError(f"Column {column} holds {values[~valid][0]:g}; it must be {expected}.")


def normal_priors(prior: pd.DataFrame, mean: str, sd: str) -> pd.DataFrame:
    """A table of normal priors as `mean` and `precision` by item id; a blank mean is no prior."""
    require_columns(prior, ["item_id", mean, sd], "the prior")
    prior = prior[~np.isnan(numbers(prior[mean]))]
    codes, labels = code_ids(prior["item_id"])
    ids, means, sds = labels[codes], numbers(prior[mean]), numbers(prior[sd])
    if ids.has_duplicates:
        raise InputError(f"The prior lists {listing(ids[ids.duplicated()].unique())} more than once.")
    require_values(f"{mean} of the prior", means, np.isfinite(means), "finite")
    require_values(f"{sd} of the prior", sds, np.isfinite(sds) & (sds > 0), "positive")
    return pd.DataFrame({"mean": means, "precision": sds**-2.0}, index=ids)


def with_unseen(items: pd.DataFrame, priors: pd.DataFrame, estimate: str) -> pd.DataFrame:
    """Fitted items by id, joined by those that have only a prior: they keep it as their `estimate` and se."""
    unseen = priors.drop(items.index, errors="ignore")
    kept = pd.DataFrame({estimate: unseen["mean"], "se": unseen["precision"] ** -0.5})
    return pd.concat([items, kept]).sort_index() if len(kept) else items


def require_linked(group: Codes, ids: pd.Index, has_prior: NDArray[np.bool_], cause: str) -> None:
    """Refuse items in separate groups, unless priors put every group on one scale."""
    groups = np.unique(group)
    if len(groups) > 1 and not np.isin(groups, group[has_prior]).all():
        named = "; ".join(f"({listing(ids[group == g])})" for g in groups[:10])
        raise InputError(
            f"The items fall into {len(groups)} unlinked groups, which share no scale: {named}. "
            f"{cause} Link the groups, or fit each alone."
        )
