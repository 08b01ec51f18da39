"""The store of raw replies: one SQLite file in the user's data folder."""

import json
import sqlite3
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from howhard.errors import InputError
from howhard.files.plans import digest
from howhard.judges.config import Judge
from howhard.judges.replies import Reply, has_probabilities
from howhard.paths import cache_dir, data_dir

FORMAT = 1
MODEL = "CASE WHEN json_valid(reply) THEN json_extract(reply, '$.model') END"  # the model that a reply names
AMONG = "IN (SELECT value FROM json_each(?))"  # takes a list as JSON
SCHEMA = [
    # `scored` is whether the reply has usable log-probabilities.
    "TABLE IF NOT EXISTS replies (key TEXT, scored INTEGER, judge TEXT, reply TEXT, PRIMARY KEY (key, scored))",
    f"INDEX IF NOT EXISTS models ON replies (judge, {MODEL})",
    # A reply is never deleted. It moves here, and those that moved together have one `turn`.
    "TABLE IF NOT EXISTS set_aside (key TEXT, scored INTEGER, judge TEXT, reply TEXT, turn INTEGER)",
    # The replies in which a run found no answer.
    "TABLE IF NOT EXISTS unusable (key TEXT PRIMARY KEY)",
    # Requests that went out in a sheet or a batch, under the name by which they will come back.
    "TABLE IF NOT EXISTS tickets (ticket TEXT PRIMARY KEY, key TEXT, judge TEXT, model TEXT, bracketed TEXT)",
    "TABLE IF NOT EXISTS batches (file TEXT PRIMARY KEY, judge TEXT, keys TEXT)",
    "TABLE IF NOT EXISTS notes (subject TEXT PRIMARY KEY, note TEXT)",
]


class SentRequest(NamedTuple):
    """A request that went out in a sheet or a batch, with the name under which its answer will come back."""

    name: str
    key: str
    judge: str
    model: str
    bracketed: str


def check_format(path: Path, found: object) -> None:
    if found != FORMAT:
        raise InputError(f"{path} has format {found}, and this version of howhard reads format {FORMAT}.")


@contextmanager
def _plain_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise InputError(f"The store {path}: {error}. Free some space, or let HOWHARD_CACHE name a folder.") from None
    except sqlite3.DatabaseError as error:
        raise InputError(f"The store {path} is damaged ({error}). Restore it, or move it away.") from None


class Store:
    """Each reply is committed as it arrives, so a killed run loses none that it has received."""

    def __init__(self) -> None:
        self.path = data_dir() / "replies.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._turn = threading.RLock()
        with FileLock(self.path.with_suffix(".lock")), _plain_errors(self.path):
            self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            if not self.sql("SELECT 1 FROM sqlite_master"):
                self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA user_version = {FORMAT}")
            check_format(self.path, self.sql("PRAGMA user_version")[0][0])
            for part in SCHEMA:
                self.sql(f"CREATE {part}")
            if (old := cache_dir() / self.path.name).exists() and not old.samefile(self.path):
                self._take_over(old)
        self.sql("PRAGMA synchronous = NORMAL")

    def _take_over(self, old: Path) -> None:
        """Copy the store that release 0.1.0 kept in the cache. Its file is renamed once all of it is here."""
        with _plain_errors(old):
            self._db.execute("ATTACH ? AS old", [str(old)])
            check_format(old, self._db.execute("PRAGMA old.user_version").fetchone()[0])
            for table in ("replies", "tickets", "batches"):
                self._db.execute(f"INSERT OR IGNORE INTO main.{table} SELECT * FROM old.{table} ORDER BY rowid")
            self._db.execute("DETACH old")
        old.replace(old.with_suffix(".copied.sqlite"))

    def close(self) -> None:
        self._db.close()

    def sql(self, statement: str, *values: object) -> list[tuple]:
        with self._turn, _plain_errors(self.path):
            return self._db.execute(statement, values).fetchall()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        with self._turn, _plain_errors(self.path), self._db:
            self.sql("BEGIN IMMEDIATE")
            yield

    def put(self, identity: str, key: str, reply: Reply) -> str:
        """Store a reply, and return it as the JSON text that `get` will give."""
        # Half a surrogate pair, as in a cut-off emoji, is no JSON to a strict parser.
        text = json.dumps(reply, separators=(",", ":"), ensure_ascii=False).encode(errors="replace").decode()
        row = (key, has_probabilities(reply), identity, text)
        self.sql("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)", *row)
        return text

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        """Replies as JSON text; of two to one request, the one with log-probabilities."""
        return dict(self.sql(f"SELECT key, reply FROM replies WHERE key {AMONG} ORDER BY scored", _listed(keys)))

    def models_of(self, identity: str) -> set[str]:
        """The models that a judge's stored replies name."""
        return {
            str(name or "") for (name,) in self.sql(f"SELECT DISTINCT {MODEL} FROM replies WHERE judge = ?", identity)
        }

    def move_aside(self, keys: Iterable[str], turn: int) -> None:
        listed = _listed(keys)
        self.sql(f"INSERT INTO set_aside SELECT *, ? FROM replies WHERE key {AMONG}", turn, listed)
        self.sql(f"DELETE FROM replies WHERE key {AMONG}", listed)
        self.sql(f"DELETE FROM unusable WHERE key {AMONG}", listed)

    def set_aside(self, keys: Iterable[str]) -> None:
        """Keep these replies out of sight, so that their requests are asked again."""
        if keys := list(keys):
            with self.all_or_nothing():
                self.move_aside(keys, self.sql("SELECT coalesce(max(turn), 0) + 1 FROM set_aside")[0][0])

    def once_set_aside(self, keys: Iterable[str]) -> set[str]:
        return {key for (key,) in self.sql(f"SELECT key FROM set_aside WHERE key {AMONG}", _listed(keys))}

    def note_unusable(self, keys: Iterable[str]) -> None:
        self.sql("INSERT OR IGNORE INTO unusable SELECT value FROM json_each(?)", _listed(keys))

    def note(self, subject: str, note: object) -> None:
        """Remember a small fact for later runs."""
        self.sql("INSERT OR REPLACE INTO notes VALUES (?, ?)", subject, str(note))

    def noted(self, subject: str) -> str:
        found = self.sql("SELECT note FROM notes WHERE subject = ?", subject)
        return found[0][0] if found else ""

    def note_sent(self, requests: Iterable[SentRequest]) -> None:
        columns = ", ".join(f"json_extract(value, '$[{i}]')" for i in range(len(SentRequest._fields)))
        self.sql(f"INSERT OR IGNORE INTO tickets SELECT {columns} FROM json_each(?)", _listed(requests))

    def sent_request(self, name: str) -> SentRequest | None:
        found = self.sql("SELECT * FROM tickets WHERE ticket = ?", name)
        return SentRequest(*found[0]) if found else None

    def tasks_of(self, name: str) -> list[str]:
        """The numbers of the rows NAME-1, NAME-2, ... in which a list went out. Other requests have none."""
        rows = self.sql("SELECT ticket FROM tickets WHERE ticket > ? AND ticket < ?", f"{name}-", f"{name}.")
        return [row.partition("-")[2] for (row,) in rows]

    @contextmanager
    def turn_to_ask(self, judge: Judge) -> Iterator[None]:
        """One run at a time asks a judge, so that a second one waits and then reuses the replies."""
        lock = FileLock(self.path.parent / "locks" / f"{digest([judge.id])}.lock")
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            print(f"Another run is asking {judge.name}; waiting to share its replies.", file=sys.stderr)
            held = lock.acquire()
        with held:
            yield


def _listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


@contextmanager
def open_store() -> Iterator[Store]:
    store = Store()
    try:
        yield store
    finally:
        store.close()
