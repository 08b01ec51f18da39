"""Sessions: stretches of one user's answers in which ability is taken to be stable.

Every function takes one domain's log and works on integer codes, so millions of rows stay cheap.
"""

import numpy as np
import pandas as pd


def codes(ids: pd.Series) -> np.ndarray:
    """A non-negative integer for each id, the same for equal ids."""
    if isinstance(ids.dtype, pd.CategoricalDtype):
        return ids.cat.codes.to_numpy(dtype=np.int64)
    return pd.factorize(ids)[0]


def group_sizes(ids: pd.Series) -> np.ndarray:
    """For each row, the number of rows with its id."""
    group = codes(ids)
    return np.bincount(group)[group]


def distinct_counts(ids: pd.Series, others: pd.Series) -> np.ndarray:
    """For each row, the number of different `others` that occur with its id."""
    group = codes(ids)
    return np.bincount(group[~_pairs(ids, others).duplicated()])[group]


def cut_sessions(log: pd.DataFrame, gap_minutes: float = 30) -> pd.DataFrame:
    """The log in the order answered, with sessions numbered from 0 in `session_id`.

    Sessions are those of `session_id`, which need only be unique within a user. Without that column,
    a pause longer than `gap_minutes` starts a session; without `timestamp` too, each user is one session.
    """
    if "timestamp" in log:
        log = log.sort_values("timestamp", kind="stable")
    session = codes(log.user_id)
    if "session_id" in log:
        session = _pairs(log.user_id, log.session_id).to_numpy()
    elif "timestamp" in log:
        order = np.argsort(session, kind="stable")
        pause = log.timestamp.iloc[order].diff() > pd.Timedelta(minutes=gap_minutes)
        starts = pause.to_numpy() | (np.diff(session[order], prepend=-1) != 0)
        session = np.empty_like(order)
        session[order] = starts.cumsum()
    return log.assign(session_id=pd.factorize(session)[0])


def first_attempts(log: pd.DataFrame) -> np.ndarray:
    """Which rows are the first answer to their item in their session."""
    return ~_pairs(log.session_id, log.item_id).duplicated()


def _pairs(first: pd.Series, second: pd.Series) -> pd.Index:
    minor = codes(second)
    return pd.Index(codes(first) * (minor.max(initial=0) + 1) + minor)
