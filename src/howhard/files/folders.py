"""Output folders. Each holds one job's results, takes a new set whole or not at all, and keeps the user's files."""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from howhard.errors import InputError
from howhard.paths import default_folder

MANIFEST = ".howhard.json"  # which job wrote the folder, from what, and the hash of each file that it wrote
# The tables that each command puts beside its report. It always writes the first.
TABLES = {
    "run": ["correlations.csv"],
    "explain": ["hypotheses.csv", "prediction.csv"],
    "edit": ["edits.csv", "rewrites.csv"],
    "validate": ["validation.csv"],
    "rate": ["ratings.csv", "ratings.xlsx", "domains.csv", "judges.csv", "reasons.csv", "options.csv"],
    "calibrate": ["difficulties.csv", "abilities.csv", "options.csv"],
}
JUDGES_STAGES = ("replies", "judgements", "estimates")  # the stages of a run that have a file for each judge


class Job(NamedTuple):
    """Whose results a folder holds."""

    command: str = ""  # such as "rate" or "explain --shuffle"
    inputs: tuple[Path, ...] = ()  # the files that it reads, with the main one first


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(out: Path) -> dict[str, Any]:
    """Empty for a folder without one, as release 0.1.0 and notebooks leave them, or with a damaged one."""
    try:
        manifest = json.loads((out / MANIFEST).read_bytes())
        return {"command": manifest["command"], "source": manifest["source"], "files": dict(manifest["files"])}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _is_input(path: Path, job: Job) -> bool:
    return path.exists() and any(source.exists() and source.samefile(path) for source in job.inputs)


def _other_command(out: Path, job: Job) -> str:
    """The other command whose results the folder holds, or "". Without a manifest, the tables beside a report tell."""
    if manifest := _manifest(out):
        commands = [manifest["command"]]
    elif (out / "report.html").exists() and job.command != "paper":  # which writes the tables of all
        shown = {command: out / tables[0] for command, tables in TABLES.items() if command != "calibrate"}
        commands = [command for command, table in shown.items() if table.exists() and not _is_input(table, job)]
    else:
        commands = []
    return next((command for command in commands if command != job.command), "")


def check_folder(out: Path, job: Job, names: Iterable[str | Path] = ()) -> None:
    """Refuse a folder in which the job would replace another job's results, or write `names` over an input."""
    for name in [*TABLES.get(job.command.partition(" ")[0], []), *names]:
        if _is_input(out / name, job):
            raise InputError(f"{out / name} is an input, and the results would replace it. Choose another --out.")
    if job.command and (other := _other_command(out, job)):
        raise InputError(f"{out} holds results of `howhard {other}`. Choose another --out, or move them away.")


def output_folder(out: Path | None, name: str, job: Job) -> Path:
    """`out`, or else runs/NAME, once it is clear that the job may write there. Call it before any work is done."""
    folder = out or default_folder(name)
    check_folder(folder, job)
    if not out and (source := _manifest(folder).get("source")):  # inputs in two folders can have one name
        earlier = (folder / source).resolve()
        if earlier.exists() and not _is_input(earlier, job):
            raise InputError(f"{folder} holds the results for {earlier}. Name a folder with --out.")
    return folder


def _stale(out: Path, job: Job) -> list[Path]:
    """What an earlier run of the job wrote. A file that the user has changed since, or gives as input, is theirs."""
    if manifest := _manifest(out):
        written = {out / name: hash for name, hash in manifest["files"].items()}
        paths = [path for path, hash in written.items() if path.is_file() and file_hash(path) == hash]
    elif job.command == "rate" and (out / "ratings.csv").exists():
        paths = [out / "reasons.csv"]
    else:
        paths = []
    if job.command == "run":  # notebooks 04 to 06 would take in the stages of a judge that this run did not have
        paths += [path for stage in JUDGES_STAGES for path in out.glob(f"stages/{stage}/*.parquet")]
    inside = [path for path in paths if path.is_file() and path.resolve().is_relative_to(out.resolve())]
    return [path for path in inside if not _is_input(path, job)]


def _write_manifest(folder: Path, out: Path, job: Job) -> None:
    files = {name.as_posix(): file_hash(folder / name) for name in _files_in(folder)}
    source = ""
    with suppress(IndexError, ValueError):  # no input, or one on another drive
        source = os.path.relpath(job.inputs[0].resolve(), out.resolve())
    (folder / MANIFEST).write_text(json.dumps({"command": job.command, "source": source, "files": files}, indent=1))


def _files_in(folder: Path) -> list[Path]:
    return [path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file()]


def _move_all(moves: list[tuple[Path, Path]], out: Path) -> None:
    """Move each file from its first path to its second. If one cannot be moved, all go back."""
    done = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            done.append((source, target))
    except BaseException as error:
        for source, target in reversed(done):
            target.replace(source)
        if not isinstance(error, OSError):
            raise
        source, target = moves[len(done)]
        stuck = source if ".running-" in str(target) else target
        raise InputError(
            f"{stuck} cannot be replaced: {error.strerror}. Close it if it is open in Excel, and repeat the command. "
            f"{out} is as it was."
        ) from None


def _remove_abandoned(out: Path) -> None:
    """Remove the scratch folders of runs that were killed. A run that is alive holds the lock in its own."""
    for scratch in out.glob(".running-*"):
        with suppress(OSError):
            FileLock(scratch / "lock").acquire(blocking=False).lock.release()
            shutil.rmtree(scratch)


@contextmanager
def staged(out: Path, job: Job | None = None) -> Iterator[Path]:
    """A scratch folder whose files move into `out` if the block succeeds, in the place of the job's earlier ones."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(out)
        scratch = tempfile.TemporaryDirectory(prefix=".running-", dir=out, ignore_cleanup_errors=True)
    except OSError as error:
        raise InputError(f"{out} cannot be the output folder: {error.strerror}.") from None
    with scratch, FileLock(Path(scratch.name, "lock")):
        new, old = Path(scratch.name, "new"), Path(scratch.name, "old")
        new.mkdir()
        yield new
        if job:
            check_folder(out, job, _files_in(new))
            _write_manifest(new, out, job)
        names = _files_in(new)
        replaced = [out / name for name in names if (out / name).is_file()]
        leaving = dict.fromkeys(replaced + (_stale(out, job) if job else []))
        moves = [(path, old / path.relative_to(out)) for path in leaving]
        _move_all(moves + [(new / name, out / name) for name in names], out)
