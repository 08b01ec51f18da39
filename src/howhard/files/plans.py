"""Plans: computed choices that reach a prompt, saved by id.

Another BLAS can move a last digit, a stratum border and with it every prompt. So a choice is made once,
and every later run reads it.
"""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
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


def shuffled(items: pd.DataFrame, *seed: object) -> pd.DataFrame:
    """The items in an order that hashes of their ids decide. It is the same on every machine, so it needs no plan."""
    return items.sort_values("item_id", key=lambda ids: ids.map(lambda item: hashed(*seed, item)))


@dataclass(frozen=True)
class Plan:
    """A table of choices, and the settings that they were made with.

    It is saved at `path`, if there is one. Until then, a copy at `shipped` stands in for it.
    """

    path: Path | None
    settings: dict[str, Any]
    shipped: Path | None = None

    def read(self) -> pd.DataFrame | None:
        """The saved table, or None if there is none. A plan that was made with other settings is an error."""
        path = next((path for path in (self.path, self.shipped) if path and path.is_file()), None)
        if path is None:
            return None
        saved, table = read_plan(path)
        settings = json.loads(json.dumps(self.settings))
        if changed := sorted(key for key in settings | saved if settings.get(key) != saved.get(key)):
            raise InputError(
                f"{path} was planned with other {', '.join(changed)}. Pass --replan (in a notebook: replan = True) "
                "to plan again; the judges are then asked about whatever is new."
            )
        return table

    def write(self, table: pd.DataFrame) -> None:
        """Save the table as JSON, one row to a line."""
        if self.path:
            head = json.dumps({"format": FORMAT, "settings": self.settings, "columns": list(table.columns)})
            rows = ",\n".join(json.dumps(row) for row in json.loads(table.to_json(orient="values")))
            write_text(f'{head[:-1]}, "rows": [\n{rows}\n]}}\n', self.path)

    def read_or_make(self, make: Callable[[], pd.DataFrame], replan: bool = False) -> pd.DataFrame:
        """The saved table. If there is none, or with `replan`, that of `make()` is saved first."""
        if replan or (table := self.read()) is None:
            self.write(make())
            table = self.read()  # so that the first run sees the same digits as every later one
        return table


def plan_for(inputs: list[Any], name: str, folder: Path, shipped: Path | None = None) -> Plan:
    """A plan in `folder` that is named after its inputs, so that other inputs get another plan."""
    source = digest([inputs])
    file = f"{name}-{source}.json"
    return Plan(folder / file, {"inputs": source}, shipped / file if shipped else None)


def read_plan(path: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    """The settings that a plan was made with, and its rows."""
    try:
        plan = json.loads(path.read_text(encoding="utf-8"))
        if plan["format"] != FORMAT:
            raise ValueError(f"it has format {plan['format']}, and this version reads {FORMAT}")
        return plan["settings"], pd.DataFrame(plan["rows"], columns=plan["columns"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as a plan: {error}. Restore it, or pass --replan.") from None
