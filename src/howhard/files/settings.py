"""Settings from TOML files, with errors that name the file, the key and the cause."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from howhard.errors import InputError
from howhard.files.text import read_text


class Settings(BaseModel):
    """A table of settings in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)


S = TypeVar("S", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None


def validated(model: type[S], values: dict[str, Any], source: object, **context: Any) -> S:
    """Build `model`. The message leaves out the values, since one may be a key pasted in the wrong place."""
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key, cause = ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
            cause = "unknown key" if problem["type"] == "extra_forbidden" else cause
            problems.append(f"{key}: {cause}" if key else cause)
        raise InputError(f"{source}: {'; '.join(problems)}") from None


def unknown(what: str, name: str, known: Any) -> str:
    """A sentence for a name that is not among the known ones, with the nearest if there is one."""
    known = sorted(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"There is no {what} {name!r}.{hint} Known: {', '.join(known)}."
