import numpy as np
import pandas as pd
import pytest

from howhard.stats.sessions import cut_sessions, first_attempts


def at(*minutes):
    return pd.Timestamp("2024-03-01") + pd.to_timedelta(list(minutes), unit="min")


def test_a_pause_longer_than_the_gap_starts_a_session():
    log = pd.DataFrame({"user_id": list("aabaa"), "timestamp": at(0, 30, 31, 61, 62)})
    assert cut_sessions(log).session_id.tolist() == [0, 0, 1, 2, 2]
    assert cut_sessions(log, gap_minutes=31).session_id.tolist() == [0, 0, 1, 0, 0]


def test_given_sessions_beat_timestamps_and_belong_to_their_user():
    log = pd.DataFrame({"user_id": list("aaab"), "session_id": list("1121"), "timestamp": at(0, 99, 100, 101)})
    assert cut_sessions(log).session_id.tolist() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("users", "sessions", "rows"),
    [("abab", [9, 5, 9, 2], [0, 1, 2, 3]), ("aaba", [10, 2, 5, 10], [1, 2, 0, 3])],
)
@pytest.mark.parametrize("name", [int, "day {}".format])
def test_session_ids_give_the_order_only_if_a_users_rows_return_to_a_session(users, sessions, rows, name):
    log = pd.DataFrame({"user_id": list(users), "session_id": map(name, sessions)})
    assert cut_sessions(log).index.tolist() == rows


def test_without_either_each_user_is_one_session():
    assert cut_sessions(pd.DataFrame({"user_id": list("aba")})).session_id.tolist() == [0, 1, 0]


@pytest.mark.parametrize("dtype", ["str", "category"])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_a_row_by_row_reference(seed, dtype):
    rng = np.random.default_rng(seed)
    log = pd.DataFrame({"user_id": rng.choice(list("abcde"), 300), "item_id": rng.choice(list("xyz"), 300)})
    log = log.astype(dtype).assign(timestamp=at(*rng.integers(0, 1500, 300)))
    last, sessions, firsts = {}, {}, {}
    for row in sorted(log.itertuples(), key=lambda row: row.timestamp):
        if row.user_id not in last or row.timestamp - last[row.user_id] > pd.Timedelta("30min"):
            sessions[row.user_id] = sessions.get(row.user_id, 0) + 1
        last[row.user_id] = row.timestamp
        firsts.setdefault((row.user_id, sessions[row.user_id], row.item_id), row.Index)
    cut = cut_sessions(log)
    assert cut.index[first_attempts(cut)].tolist() == list(firsts.values())
    assert cut.groupby("user_id").session_id.nunique().to_dict() == sessions
