"""A provider-neutral chat request, and the hash that names its reply."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from howhard.files.pictures import pictures_in


def any_text(text: str) -> str | None:
    """The parser of a request that takes any answer but an empty one."""
    return text.strip() or None


@dataclass(frozen=True)
class Request:
    """One dialogue. Only the first five fields, with the judge's identity, enter its key."""

    system: str
    user: str
    prefill: str = ""  # the start of the reply, for the model to continue
    temperature: float = 1.0
    draw: int = 0  # the same question asked again, on purpose, is the next draw

    parse: Callable[[str], Any] = any_text  # the answer in a reply's text, or None
    max_tokens: int = 16
    logprobs: bool = False  # wanted, if the judge has them
    bracketed: str = ""  # if the answer is [[x]], a regular expression for x

    template: str = ""
    instructions: str = ""  # the prompt with its fields left open: a sheet shows it once
    fields: Mapping[str, str] = field(default_factory=dict)
    tasks: tuple[str, ...] = ()  # of a list, whose reply has a numbered line for each. A sheet gives each a row

    @property
    def pictures(self) -> list[Path]:
        """The pictures that the prompt names. Their labels stand in its text, and so enter its key."""
        return pictures_in(self.system + self.user)

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = (("system", self.system), ("user", self.user), ("assistant", self.prefill))
        return [{"role": role, "content": content} for role, content in turns if content]

    def key(self, identity: str) -> str:
        """The name of this request's reply in the store. Changing this orphans every stored reply."""
        neutral = [identity, self.messages, float(self.temperature), self.draw]
        return hashlib.sha256(json.dumps(neutral, separators=(",", ":")).encode()).hexdigest()
