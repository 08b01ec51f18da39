"""One domain's response log, checked and coded as a sparse session-by-item matrix."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from howhard.errors import InputError
from howhard.stats.inputs import Codes, Floats, code_ids, listing, numbers, require_columns, require_values, with_values
from howhard.stats.sessions import codes, cut_sessions, repeated

Ability = Literal["walk", "session", "fixed"]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class AnswerMatrix:
    """A row per session, user by user and in time order. Only the answers given are stored, zeros included."""

    credit: sparse.csr_array  # 1 right, 0 wrong, or a share of the points
    again: Mask  # of each answer: the walk met this item in an earlier session
    item_ids: pd.Index
    user_ids: pd.Index
    user: Codes  # of each session
    step: Codes  # of each session: how many come before it in its walk
    weight: Floats  # of each session

    @property
    def length(self) -> Codes:
        """The number of answers in each session."""
        return np.diff(self.credit.indptr)

    @property
    def item(self) -> Codes:
        """The item of each answer."""
        return self.credit.indices

    def by_answer(self, of_session: NDArray) -> NDArray:
        """Each session's value, repeated for each of its answers."""
        return np.repeat(of_session, self.length)

    def holding(self, values: NDArray) -> sparse.csr_array:
        """The same cells with other values, one for each answer."""
        return with_values(self.credit, values)

    def only(self, items: Mask) -> Self:
        """The answers to these items. Every session keeps its row."""
        if items.all():
            return self
        credit = self.credit[:, np.flatnonzero(items)]
        return replace(self, credit=credit, again=self.again[items[self.item]], item_ids=self.item_ids[items])


def answer_matrix(responses: pd.DataFrame, ability: Ability = "walk") -> AnswerMatrix:
    """Keep each session's first answer to each item; blank answers are missing."""
    if ability not in get_args(Ability):
        raise InputError(f"ability is {ability!r}; it must be one of {listing(get_args(Ability))}.")
    require_columns(responses, ["user_id", "item_id", "correct"], "the response log")
    if "domain" in responses and len(domains := responses["domain"].unique()) > 1:
        raise InputError(f"The log holds several domains ({listing(domains)}); fit each on its own.")
    credit = shares_of_credit(responses)
    if (blank := np.isnan(credit)).any():
        responses, credit = responses[~blank], credit[~blank]
    if responses.empty:
        raise InputError("The response log is empty: it holds no answers.")
    item, item_ids = code_ids(responses["item_id"])
    user, user_ids = code_ids(responses["user_id"])
    session, session_user = _sessions(responses, user, ability)

    # The matrix is built from row numbers, so that it knows where each answer came from.
    cells = session.astype(np.int32), item.astype(np.int32)
    source = sparse.csr_array((np.arange(len(item)), cells))
    if source.nnz < len(item):  # repeated attempts were merged
        rows = _time_order(responses)
        first = rows[~repeated((session * len(item_ids) + item)[rows])]
        source = sparse.csr_array((first, (cells[0][first], cells[1][first])))

    n_sessions = np.bincount(session_user)
    step, again = np.zeros(len(session_user), np.intp), np.zeros(source.nnz, bool)
    if ability == "walk" and n_sessions.max() > 1:
        step = np.arange(len(step)) - (n_sessions.cumsum() - n_sessions)[session_user]
        again = repeated((user * len(item_ids) + item)[source.data])
    if "weight" not in responses:
        weight = 1 / n_sessions[session_user] if ability == "session" else np.ones(len(step))
    elif ability == "session":
        weight = _given_weights(responses, session, "one session of user")
    else:
        weight = _given_weights(responses, user, "the answers of user")[session_user]
    return AnswerMatrix(with_values(source, credit[source.data]), again, item_ids, user_ids, session_user, step, weight)


def shares_of_credit(responses: pd.DataFrame) -> Floats:
    """Each answer as a share of a right one, or NaN. `correct` counts points only beside `max_points`."""
    correct = numbers(responses["correct"])
    blank = np.isnan(correct)
    if "max_points" not in responses:
        require_values("correct", correct, blank | (correct == 1) | (correct == 0), "0 (wrong), 1 (right) or blank")
        return correct
    most = numbers(responses["max_points"])
    require_values("max_points", most, blank | (np.isfinite(most) & (most > 0)), "positive")
    require_values("correct", correct, blank | ((correct >= 0) & (correct <= most)), "between 0 and max_points")
    return correct / most


def linked_groups(answers: AnswerMatrix) -> Codes:
    """Label the items so that two share a label when a chain of sessions, or of walks, connects them."""
    n_items = len(answers.item_ids)
    if answers.length.max() == n_items:
        return np.zeros(n_items, dtype=np.intp)
    # A graph whose nodes are the items, then the walks.
    starts = np.pad(answers.credit.indptr[np.append(answers.step == 0, True)], (n_items, 0))
    graph = sparse.csr_array((np.ones(len(answers.item)), answers.item.copy(), starts), shape=(len(starts) - 1,) * 2)
    return connected_components(graph, directed=False)[1][:n_items]


def _sessions(responses: pd.DataFrame, user: Codes, ability: Ability) -> tuple[Codes, Codes]:
    """The session of each row, numbered user by user in time order, and the user of each session."""
    log = pd.DataFrame({"user_id": user}, copy=False)
    if "timestamp" in responses:
        log["timestamp"] = _times(responses)
    one_each = user, np.arange(user.max() + 1)
    if ability != "fixed" and "session_id" in responses and responses["session_id"].notna().any():
        ids = responses["session_id"]
        numbered = ids.dtype.kind in "iu" and not ids.hasnans  # as text, a million numbers would be slow
        log["session_id"] = ids.set_axis(log.index) if numbered else pd.Categorical.from_codes(*code_ids(ids))
        if _is_constant(log.session_id, user):
            return one_each
    elif ability != "walk" or "timestamp" not in log or log.timestamp.dtype.kind != "M":
        return one_each
    log = cut_sessions(log)
    session, session_user = np.empty_like(user), np.empty(log.session_id.max() + 1, np.intp)
    session[log.index], session_user[log.session_id] = log.session_id, log.user_id
    order = np.argsort(session_user, kind="stable")
    return np.argsort(order)[session], session_user[order]


def _is_constant(ids: pd.Series, user: Codes) -> bool:
    """Whether each user has one id throughout."""
    code = ids.to_numpy() if ids.dtype.kind in "iu" else codes(ids)
    of_user = np.empty(user.max() + 1, code.dtype)
    of_user[user] = code
    return bool((of_user[user] == code).all())


def _times(responses: pd.DataFrame) -> pd.Series:
    """The timestamps, which may be numbers, times or ISO 8601 text."""
    given = responses["timestamp"].reset_index(drop=True)
    if pd.api.types.is_numeric_dtype(given):
        return given
    time = pd.to_datetime(given, format="ISO8601", utc=True, errors="coerce")
    if len(unread := given[time.isna() & given.notna() & given.ne("")]):
        raise InputError(f"Column timestamp holds {unread.iloc[0]!r}. Write 2024-03-31 14:05, or use read_log.")
    return time.dt.tz_localize(None)


def _time_order(responses: pd.DataFrame) -> Codes:
    """Rows by timestamp, and otherwise as they stand."""
    if "timestamp" not in responses:
        return np.arange(len(responses))
    return _times(responses).sort_values(kind="stable").index.to_numpy()


def _given_weights(responses: pd.DataFrame, group: Codes, what: str) -> Floats:
    """The one weight of each group of rows."""
    by_row = numbers(responses["weight"])
    require_values("weight", by_row, np.isfinite(by_row) & (by_row > 0), "positive")
    weight = np.empty(group.max() + 1)
    weight[group] = by_row
    if (differs := weight[group] != by_row).any():
        user = responses["user_id"].iloc[differs.argmax()]
        raise InputError(
            f"Column weight varies within {what} {user}. Give each user one weight, or each session one "
            'with ability="session".'
        )
    return weight
