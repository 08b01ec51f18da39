"""Sessions: stretches of one user's answers in which ability is taken to be stable.

Every function takes one domain's log and works on integer codes, so millions of rows stay cheap.
"""

import re

import numpy as np
import pandas as pd

GAP_MINUTES = 30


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


def cut_sessions(log: pd.DataFrame, gap_minutes: float = GAP_MINUTES) -> pd.DataFrame:
    """The log in the order answered, with sessions numbered from 0 in `session_id`, a user's earliest first.

    Sessions are those of `session_id`, which need only be unique within a user. Without that column,
    a pause longer than `gap_minutes` starts a session; without `timestamp` too, each user is one session.

    Without `timestamp` the rows give the order. If they jump to and fro between a user's sessions they
    cannot be in the order answered, and the sessions' ids give it.
    """
    if "timestamp" in log:
        log = log.sort_values("timestamp", kind="stable")
    elif "session_id" in log and _interleaved(log):
        log = log.sort_values("session_id", key=_natural_ranks, kind="stable")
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


def _interleaved(log: pd.DataFrame) -> bool:
    """Whether some user's rows return to a session after another has begun."""
    ids = log[["user_id", "session_id"]]
    runs = ids[ids.ne(ids.shift()).any(axis=1)].sort_values("user_id", kind="stable")
    return bool(runs[runs.ne(runs.shift()).any(axis=1)].duplicated().any())


def _natural_ranks(ids: pd.Series) -> pd.Series:
    """The place of each id in an order that puts `day 2` before `day 10`."""
    if pd.api.types.is_numeric_dtype(ids):
        return ids
    code, distinct = pd.factorize(ids)
    padded = [re.sub(r"\d+", lambda number: number[0].zfill(20), str(name)) for name in distinct]
    return pd.Series(np.argsort(np.argsort(padded))[code])


def _pairs(first: pd.Series, second: pd.Series) -> pd.Index:
    minor = codes(second)
    return pd.Index(codes(first) * (minor.max(initial=0) + 1) + minor)
