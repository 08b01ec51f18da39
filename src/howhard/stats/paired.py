"""An interval for the mean of paired differences in accuracy."""

import numpy as np
import pandas as pd
from scipy.stats import norm


def shift_interval(differences: pd.Series) -> tuple[float, float, float]:
    """The mean of paired differences in accuracy, with a 95% interval.

    This is Agresti and Min's (2005) interval, which adds half a pair of each kind. Unlike a bootstrap, it
    does not shrink to a point when a few edits happen to change nothing.
    """
    if (known := differences.dropna()).empty:
        return np.nan, np.nan, np.nan
    n = len(known) + 2
    centre = known.sum() / n
    half = norm.ppf(0.975) * np.sqrt((((known**2).sum() + 1) / n - centre**2) / n)
    return float(known.mean()), max(-1.0, centre - half), min(1.0, centre + half)
