"""One domain's response log, checked and coded as a sparse respondent-by-item matrix."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from howhard.errors import InputError
from howhard.stats.inputs import Codes, Floats, code_ids, listing, numbers, require_columns, require_values


@dataclass(frozen=True)
class AnswerMatrix:
    signs: sparse.csr_array  # +1 right, -1 wrong; only the answers given are stored
    item_ids: pd.Index
    user: Codes  # of each respondent
    weight: Floats  # of each respondent


def answer_matrix(responses: pd.DataFrame) -> AnswerMatrix:
    """Keep each respondent's first answer to each item; blank answers are missing."""
    require_columns(responses, ["user_id", "item_id", "correct"], "the response log")
    if "domain" in responses and len(domains := responses["domain"].unique()) > 1:
        raise InputError(f"The log holds several domains ({listing(domains)}); fit each on its own.")
    correct = numbers(responses["correct"])
    if (blank := np.isnan(correct)).any():
        responses, correct = responses[~blank], correct[~blank]
    if responses.empty:
        raise InputError("The response log is empty: it holds no answers.")
    right = correct == 1
    require_values("correct", correct, right | (correct == 0), "0 (wrong), 1 (right) or blank")

    item, item_ids = code_ids(responses["item_id"])
    respondent, user = _respondents(responses)
    sign = 2 * right.astype(np.int8) - 1
    cells = respondent.astype(np.int32), item.astype(np.int32)
    signs = sparse.csr_array((sign, cells))
    if signs.nnz < len(sign):  # repeated attempts were summed
        order = _time_order(responses)
        first = order[~pd.Index((respondent * len(item_ids) + item)[order]).duplicated()]
        signs = sparse.csr_array((sign[first], (cells[0][first], cells[1][first])))
    given = "weight" in responses
    weight = _given_weights(responses, respondent) if given else 1 / np.bincount(user)[user]
    return AnswerMatrix(signs, item_ids, user, weight)


def linked_groups(signs: sparse.csr_array) -> Codes:
    """Label the items so that two share a label when a chain of respondents connects them."""
    n_respondents, n_items = signs.shape
    if np.diff(signs.indptr).max() == n_items:
        return np.zeros(n_items, dtype=np.intp)
    # A graph whose nodes are the items, then the respondents.
    starts = np.pad(signs.indptr, (n_items, 0))
    graph = sparse.csr_array((signs.data, signs.indices, starts), shape=(n_items + n_respondents,) * 2)
    return connected_components(graph, directed=False)[1][:n_items]


def _respondents(responses: pd.DataFrame) -> tuple[Codes, Codes]:
    """The respondent of each row, and the user of each respondent."""
    user, user_ids = code_ids(responses["user_id"])
    if "session_id" not in responses or responses["session_id"].isna().all():
        return user, np.arange(len(user_ids))
    session, session_ids = code_ids(responses["session_id"])
    respondent, keys = pd.factorize(user * len(session_ids) + session, sort=True)
    return respondent, keys // len(session_ids)


def _time_order(responses: pd.DataFrame) -> Codes:
    """Rows by timestamp (a number, a time or ISO 8601 text), and otherwise as they stand."""
    if "timestamp" not in responses:
        return np.arange(len(responses))
    time = responses["timestamp"].reset_index(drop=True)
    if not pd.api.types.is_numeric_dtype(time):
        time = pd.to_datetime(time, format="ISO8601", utc=True, errors="coerce")
    return time.sort_values(kind="stable").index.to_numpy()


def _given_weights(responses: pd.DataFrame, respondent: Codes) -> Floats:
    by_row = numbers(responses["weight"])
    require_values("weight", by_row, np.isfinite(by_row) & (by_row > 0), "positive")
    weight = np.empty(respondent.max() + 1)
    weight[respondent] = by_row
    if (differs := weight[respondent] != by_row).any():
        user = responses["user_id"].iloc[differs.argmax()]
        raise InputError(f"Column weight varies within one session of user {user}; give each one weight.")
    return weight
