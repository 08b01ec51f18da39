"""Prompt templates. Each is a Jinja text file with an optional `[system]` part and a `[user]` part."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from howhard.errors import InputError
from howhard.files.settings import read_toml
from howhard.files.text import read_text
from howhard.judges.request import Request
from howhard.paths import BUNDLED

PROMPTS = BUNDLED / "prompts"
_PHRASES = read_toml(PROMPTS / "phrases.toml")


def phrase(name: str, **values: Any) -> str:
    """A text from prompts/phrases.toml, filled in."""
    return _PHRASES[name].format(**values)


def fence(text: str) -> str:
    """The text untouched, between lines of more backticks than it holds, so that it cannot pose as the prompt."""
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{ticks}\n{text}\n{ticks}"


_JINJA = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
_JINJA.filters["fence"] = fence


def prompt(name: str, shared: Mapping[str, Any], folder: Path | None = None, **options: Any) -> Callable[..., Request]:
    """A function from the text fields of one request to that request.

    `shared` fills what all the requests have in common, and `options` go to `Request`. Only `shared` may
    appear in the `[system]` part. A template in `folder` replaces the shipped one of the same name.
    """
    path = folder / f"{name}.txt" if folder and (folder / f"{name}.txt").is_file() else PROMPTS / f"{name}.txt"
    parts = re.fullmatch(r"\s*(?:\[system\]\n(.*?)\n)?\[user\]\n(.*)", read_text(path).replace("\r\n", "\n"), re.DOTALL)
    if not parts:
        raise InputError(f"{path}: a prompt is an optional [system] line and its text, then [user] and its text.")
    try:
        system = _JINJA.from_string(parts[1] or "").render(shared).strip()
        user = _JINJA.from_string(parts[2].strip(), globals=dict(shared))
    except jinja2.TemplateError as error:
        raise InputError(f"{path}: {error}") from None
    instructions: dict[tuple[str, ...], str] = {}

    def request(**fields: str) -> Request:
        if (names := tuple(fields)) not in instructions:
            blanks = {name: f"<column {name}>" for name in names}
            try:
                blank = user.render(blanks)
            except jinja2.TemplateError as error:
                raise InputError(f"{path}: {error}") from None
            if unused := [name for name in names if blanks[name] not in blank]:
                raise InputError(f"{path}: the [user] part never shows {{{{ {unused[0]} }}}}.")
            instructions[names] = f"{system}\n\n{blank}".strip()
        text = user.render(fields)
        return Request(system, text, template=name, instructions=instructions[names], fields=fields, **options)

    return request
