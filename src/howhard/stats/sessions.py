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
    return np.bincount(group[~repeated(_pairs(ids, others))])[group]


def cut_sessions(log: pd.DataFrame, gap_minutes: float = GAP_MINUTES) -> pd.DataFrame:
    """The log in the order answered, with sessions numbered from 0 in `session_id`, a user's earliest first.

    Sessions are those of `session_id`, which need only be unique within a user. Without that column,
    a pause longer than `gap_minutes` starts a session; without `timestamp` too, each user is one session.

    Without `timestamp` the rows give the order. If they jump to and fro between a user's sessions they
    cannot be in the order answered, and the sessions' ids give it.
    """
    if "timestamp" in log:
        log = log.sort_values("timestamp", kind="stable")
    session = codes(log.user_id)
    if "session_id" in log:
        user, session = session, _pairs(log.user_id, log.session_id)
        if "timestamp" not in log and _interleaved(user, session):
            order = np.argsort(_natural_ranks(log.session_id), kind="stable")
            log, session = log.iloc[order], session[order]
    elif "timestamp" in log:
        order = np.argsort(session, kind="stable")
        pause = log.timestamp.iloc[order].diff() > pd.Timedelta(minutes=gap_minutes)
        starts = pause.to_numpy() | (np.diff(session[order], prepend=-1) != 0)
        session = np.empty_like(order)
        session[order] = starts.cumsum()
    return log.assign(session_id=pd.factorize(session)[0])


def first_attempts(log: pd.DataFrame) -> np.ndarray:
    """Which rows are the first answer to their item in their session."""
    return ~repeated(_pairs(log.session_id, log.item_id))


def repeated(keys: np.ndarray) -> np.ndarray:
    """Which of these integers have occurred before."""
    # Sorting is several times as fast as hashing, and often shows that there is nothing to find.
    if np.diff(np.sort(keys)).all():
        return np.zeros(len(keys), dtype=bool)
    return pd.Index(keys).duplicated()


def _interleaved(user: np.ndarray, session: np.ndarray) -> bool:
    """Whether some user's rows return to a session after another has begun."""
    runs = np.flatnonzero(np.diff(session, prepend=-1))
    by_user = session[runs[np.argsort(user[runs], kind="stable")]]
    return bool(repeated(by_user[np.diff(by_user, prepend=-1) != 0]).any())


def _natural_ranks(ids: pd.Series) -> np.ndarray:
    """The place of each id in an order that puts `day 2` before `day 10`."""
    if pd.api.types.is_numeric_dtype(ids):
        return ids.to_numpy()
    code, distinct = pd.factorize(ids)
    padded = [re.sub(r"\d+", lambda number: number[0].zfill(20), str(name)) for name in distinct]
    return np.argsort(np.argsort(padded))[code]


def _pairs(first: pd.Series, second: pd.Series) -> np.ndarray:
    minor = codes(second)
    return codes(first) * (minor.max(initial=0) + 1) + minor
