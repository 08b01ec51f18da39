"""Plans: computed choices that reach a prompt, saved by id.

Another BLAS can move a last digit, a stratum border and with it every prompt. So a choice is made once,
and every later run reads it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from howhard.errors import InputError
from howhard.files.writer import write_text

FORMAT = 1


def digest(values: Iterable[object]) -> str:
    """A short name for a set of ids, to say what a plan chose from."""
    return hashlib.sha256(json.dumps(sorted(map(str, values))).encode()).hexdigest()[:16]


def hashed(*parts: object) -> int:
    """A random number that depends on these parts alone, on every machine."""
    return int(hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:15], 16)


def read_plan(path: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    """The settings a plan was made with, and its rows."""
    try:
        plan = json.loads(path.read_text(encoding="utf-8"))
        if plan["format"] != FORMAT:
            raise ValueError(f"it has format {plan['format']}, and this version reads {FORMAT}")
        return plan["settings"], pd.DataFrame(plan["rows"], columns=plan["columns"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a plan: {error}. Restore it, or pass --replan.") from None


def write_plan(path: Path, settings: dict[str, Any], table: pd.DataFrame) -> None:
    head = json.dumps({"format": FORMAT, "settings": settings, "columns": list(table.columns)})
    rows = ",\n".join(json.dumps(row) for row in json.loads(table.to_json(orient="values")))
    write_text(f'{head[:-1]}, "rows": [\n{rows}\n]}}\n', path)


def planned(
    path: Path, settings: dict[str, Any], make: Callable[[], pd.DataFrame], replan: bool = False
) -> pd.DataFrame:
    """The saved plan, or `make()` if there is none yet. A plan made with other settings is an error."""
    if replan or not path.exists():
        write_plan(path, settings, make())
    saved, table = read_plan(path)
    settings = json.loads(json.dumps(settings))
    if changed := sorted(key for key in settings | saved if settings.get(key) != saved.get(key)):
        raise InputError(
            f"{path} was planned with other {', '.join(changed)}. Pass --replan (in a notebook: replan = True) "
            "to plan again; the judges are then asked about whatever is new."
        )
    return table
