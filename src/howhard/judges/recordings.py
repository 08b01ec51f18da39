"""Recordings: a judge's replies as Parquet files, to commit and to replay."""

import json
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from howhard.errors import InputError
from howhard.files.writer import replacing
from howhard.judges.config import Judge
from howhard.judges.models import check_one_model
from howhard.judges.store import FORMAT, check_format, open_store


def _read(path: Path, wanted: pa.Array | None) -> dict[str, str]:
    with pq.ParquetFile(path) as file:
        check_format(path, json.loads((file.schema_arrow.metadata or {}).get(b"format", "null")))
        hits = None if wanted is None else pc.is_in(file.read(["key"])["key"], wanted)
        if hits is not None and not pc.any(hits).as_py():
            return {}
        table = file.read() if hits is None else file.read().filter(hits)
    return dict(zip(table["key"].to_pylist(), table["reply"].to_pylist(), strict=True))


def recorded(judge: Judge, keys: Iterable[str] | None = None) -> dict[str, str]:
    """The replies, as JSON text, in the judge's folder of recordings: those with these keys, or all."""
    found: dict[str, str] = {}
    wanted = None if keys is None else pa.array(list(keys), pa.string())
    for path in sorted(judge.recordings.glob("[!.]*.parquet")) if judge.recordings else []:
        try:
            found |= _read(path, wanted)
        except (OSError, KeyError, UnicodeError, pa.ArrowException) as error:
            raise InputError(f"The recording {path} is damaged ({error}). Restore it, or move it away.") from None
    return found


def add_to_recording(judge: Judge, name: str, replies: dict[str, str]) -> tuple[Path, int]:
    """Add those replies that no recording holds yet to the recording `name`. Returns its path and their number."""
    if judge.recordings is None:
        raise InputError(f'Judge {judge.name!r} has no folder for them: set recordings = "..." in judges.toml.')
    path, known = judge.recordings / f"{name}.parquet", recorded(judge)
    new = {key: reply for key, reply in replies.items() if key not in known}
    if new:
        table = pa.table({"key": list(new), "reply": list(new.values())})
        table = pa.concat_tables([pq.read_table(path), table]) if path.exists() else table
        table = table.replace_schema_metadata({"format": str(FORMAT), "judge": judge.id})
        with replacing(path) as draft:
            pq.write_table(table, draft, compression="zstd", compression_level=19, use_dictionary=False)
    return path, len(new)


def record(judge: Judge, name: str) -> tuple[Path, int]:
    """Add the judge's stored replies to the recording `name`."""
    with open_store() as store:
        check_one_model(judge, store.models_of(judge.id))
        stored = store.sql("SELECT key, reply FROM replies WHERE judge = ? ORDER BY scored, rowid", judge.id)
    return add_to_recording(judge, name, dict(stored))
