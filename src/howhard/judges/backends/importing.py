"""Answers that come back as files: filled sheets and batch results."""

from collections.abc import Sequence
from pathlib import Path

from howhard.errors import InputError
from howhard.files.reader import JSON_LINES, format_of
from howhard.files.text import read_text
from howhard.judges.backends.batch import store_results
from howhard.judges.backends.filled_sheets import import_sheet
from howhard.judges.store import Store, open_store


def _import_file(store: Store, path: Path, replace: bool) -> str:
    if format_of(path) in JSON_LINES:
        text = read_text(path)
        if '"custom_id"' in text:
            results = store_results(store, text, path)
            if not results.stored:
                raise InputError(f"{path}: {results}")
            return f"{path}: {results}"
    return import_sheet(store, path, replace)


def import_files(paths: Sequence[Path], replace: bool = False) -> str:
    """Store every good answer of every file, then say what was stored, or raise with what was not.

    With `replace`, a sheet's answers take the place of earlier ones.
    """
    lines, failed = [], False
    with open_store() as store:
        for path in paths:
            try:
                lines.append(_import_file(store, path, replace))
            except InputError as error:
                lines.append(str(error))
                failed = True
    if failed:
        raise InputError("\n".join(lines))
    return "\n".join(lines)
