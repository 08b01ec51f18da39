"""Estimates that were made in lists: a judge who sees hard items together may rate them all a little easier.

estimate = the item's value + the effect of its list + noise
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import spsolve

# The variance of the noise over that of the lists' effects. It keeps an effect small unless shared items show it.
SHRINKAGE = 1.0


def fit_list_effects(estimates: pd.DataFrame) -> pd.DataFrame:
    """Each item's `value` and its `se`, by item id, from rows of item_id, list and estimate.

    The se comes from items that stand in several lists, and is NaN if too few do.
    """
    item, ids = pd.factorize(estimates["item_id"], sort=True)
    group, lists = pd.factorize(estimates["list"])
    y, shown = estimates["estimate"].to_numpy(dtype=float), np.bincount(item)
    in_list = sparse.csr_array((np.ones(len(y)), (item, group)))
    # With each item's mean taken out, only the effects of the lists are left to solve for.
    deviation = y - (np.bincount(item, y) / shown)[item]
    information = sparse.diags_array(np.bincount(group) + SHRINKAGE) - in_list.T @ (in_list / shown[:, None])
    effect = np.atleast_1d(spsolve(information.tocsc(), np.bincount(group, deviation)))
    value = np.bincount(item, y - effect[group]) / shown
    residual = y - effect[group] - value[item]
    spare = len(y) - len(ids) - (len(lists) - 1)
    variance = residual @ residual / spare if spare > 0 else np.nan
    return pd.DataFrame({"value": value, "se": np.sqrt(variance / shown)}, ids)
