"""The store of raw replies: one SQLite file in the cache, over a judge's read-only recordings."""

import json
import sqlite3
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from howhard.errors import InputError
from howhard.files.plans import digest
from howhard.files.writer import replacing
from howhard.judges.config import Judge
from howhard.judges.request import Reply, has_probabilities
from howhard.paths import cache_dir

FORMAT = 1
SCHEMA = f"""
BEGIN;
-- `scored` is whether the reply has usable log-probabilities. Rows are only ever added.
CREATE TABLE replies (key TEXT, scored INTEGER, judge TEXT, reply TEXT, PRIMARY KEY (key, scored));
-- Requests that went out in a sheet or a batch, under the name by which they will come back.
CREATE TABLE tickets (ticket TEXT PRIMARY KEY, key TEXT, judge TEXT, model TEXT, bracketed TEXT);
CREATE TABLE batches (file TEXT PRIMARY KEY, judge TEXT, keys TEXT);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class SentRequest(NamedTuple):
    """A request that went out in a sheet or a batch, with the name under which its answer will come back."""

    name: str
    key: str
    judge: str
    model: str
    bracketed: str


def _check_format(path: Path, found: object) -> None:
    if found != FORMAT:
        raise InputError(f"{path} has format {found}, and this version of howhard reads format {FORMAT}.")


class Store:
    """Each reply is committed as it arrives, so a killed run loses none that it has received."""

    def __init__(self) -> None:
        self.path = cache_dir() / "replies.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._turn = threading.Lock()
        try:
            with FileLock(self.path.with_suffix(".lock")):
                self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
                if not self.sql("SELECT 1 FROM sqlite_master"):
                    self._db.executescript("PRAGMA journal_mode = WAL;" + SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path}: {error}. HOWHARD_CACHE can name another folder.") from None
        _check_format(self.path, self.sql("PRAGMA user_version")[0][0])
        self.sql("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def sql(self, statement: str, *values: object) -> list[tuple]:
        with self._turn:
            return self._db.execute(statement, values).fetchall()

    def put(self, identity: str, key: str, reply: Reply) -> str:
        """Store a reply, and return it as the JSON text that `get` will give."""
        # Half a surrogate pair, as in a cut-off emoji, is no JSON to a strict parser.
        text = json.dumps(reply, separators=(",", ":"), ensure_ascii=False).encode(errors="replace").decode()
        row = (key, has_probabilities(reply), identity, text)
        self.sql("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?)", *row)
        return text

    def get(self, keys: Iterable[str]) -> dict[str, str]:
        """Replies as JSON text; of two to one request, the one with log-probabilities."""
        query = "SELECT key, reply FROM replies WHERE key IN (SELECT value FROM json_each(?)) ORDER BY scored"
        return dict(self.sql(query, json.dumps(list(keys))))

    def note_sent(self, requests: Iterable[SentRequest]) -> None:
        columns = ", ".join(f"json_extract(value, '$[{i}]')" for i in range(len(SentRequest._fields)))
        self.sql(f"INSERT OR IGNORE INTO tickets SELECT {columns} FROM json_each(?)", json.dumps(list(requests)))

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


@contextmanager
def open_store() -> Iterator[Store]:
    store = Store()
    try:
        yield store
    finally:
        store.close()


def recorded(judge: Judge, keys: Iterable[str] | None = None) -> dict[str, str]:
    """The replies, as JSON text, in the judge's folder of recordings: those with these keys, or all."""
    found: dict[str, str] = {}
    wanted = None if keys is None else pa.array(list(keys), pa.string())
    for path in sorted(judge.recordings.glob("[!.]*.parquet")) if judge.recordings else []:
        with pq.ParquetFile(path) as file:
            _check_format(path, json.loads((file.schema_arrow.metadata or {}).get(b"format", "null")))
            hits = None if wanted is None else pc.is_in(file.read(["key"])["key"], wanted)
            if hits is None or pc.any(hits).as_py():
                table = file.read() if hits is None else file.read().filter(hits)
                found.update(zip(table["key"].to_pylist(), table["reply"].to_pylist(), strict=True))
    return found


def record(judge: Judge, name: str) -> tuple[Path, int]:
    """Add the judge's stored replies that no recording holds yet to the recording `name`."""
    if judge.recordings is None:
        raise InputError(f'Judge {judge.name!r} has no folder for them: set recordings = "..." in judges.toml.')
    path, known = judge.recordings / f"{name}.parquet", recorded(judge)
    with open_store() as store:
        stored = store.sql("SELECT key, reply FROM replies WHERE judge = ? ORDER BY scored, rowid", judge.id)
    new = {key: reply for key, reply in stored if key not in known}
    if new:
        table = pa.table({"key": list(new), "reply": list(new.values())})
        table = pa.concat_tables([pq.read_table(path), table]) if path.exists() else table
        table = table.replace_schema_metadata({"format": str(FORMAT), "judge": judge.id})
        with replacing(path) as draft:
            pq.write_table(table, draft, compression="zstd", compression_level=19, use_dictionary=False)
    return path, len(new)
