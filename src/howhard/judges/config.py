"""What a judge is, and how names and options become judges."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit
from uuid import uuid4

from pydantic import Field, model_validator

from howhard.errors import InputError
from howhard.files.settings import Settings, read_toml, unknown, validated
from howhard.judges.backends import BACKENDS, Backend
from howhard.judges.replies import Reply
from howhard.judges.request import Request
from howhard.paths import BUNDLED, OUTBOX

HOW_TO_NAME = (
    "Name a judge: --judge NAME for an entry of judges.toml (`howhard judges` lists them), "
    "or --model M --base-url URL [--api-key-env VAR] for any OpenAI-protocol endpoint."
)
TOKENS_WITHOUT_PRICES = 5_000_000  # what the default max_cost buys at $5 a million
_THIS_MACHINE = re.compile(r"(.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1")


class Judge(Settings):
    """One entry of a `judges.toml`; docs/judges.md describes each setting."""

    name: str = Field(pattern=r"^\w[\w.+-]*$")
    model: str
    via: str = "endpoint"  # one of BACKENDS
    identity: str = ""
    aliases: tuple[str, ...] = ()  # other names that replies give for the same model
    note: str = ""
    recordings: Path | None = None

    base_url: str = ""
    api_key_env: str = Field("", pattern=r"^[A-Z0-9_]*$")
    top_k: int = Field(5, ge=0)
    token_limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    thinking_tokens: int = Field(0, ge=0)
    thinking_switch: bool = False  # tell the server's chat template whether to think
    extra_body: dict[str, Any] = Field(default_factory=dict)
    prefill: Literal["none", "assistant", "vllm", "deepseek", "dashscope"] = "none"
    open_brackets: bool = False
    precision: Literal["float32", "bfloat16"] = "float32"
    absolute_draws: int = Field(1, ge=1)
    pairwise_draws: int = Field(1, ge=1)
    raters: int | None = Field(None, ge=1)  # of a panel; for sheets, `absolute_draws` says the same

    concurrency: int = Field(96, ge=1, le=1000)
    timeout: float = Field(300, gt=0)
    attempts: int = Field(6, ge=1)
    backoff: float = Field(1, ge=0)
    passing_codes: tuple[str, ...] = ()

    input_price: float | None = Field(None, ge=0)  # dollars per million tokens
    output_price: float | None = Field(None, ge=0)
    max_cost: float = Field(25, ge=0)
    max_calls: int = Field(100_000, ge=0)
    max_total_tokens: int | None = Field(None, ge=0)
    dry_run: bool = False

    outbox: Path = OUTBOX
    sheet_format: Literal["xlsx", "csv"] = "xlsx"
    sheet_rows: int = Field(200, ge=1)
    sheet_characters: int = Field(200_000, ge=1)

    script: Callable[[Request], Reply | str] | None = None
    run_id: str = Field(default_factory=lambda: uuid4().hex)  # copies of a judge with one run_id share their caps

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        url = urlsplit(self.base_url)
        if self.via not in BACKENDS:
            raise ValueError(f"via: {unknown('back end', self.via, BACKENDS)}")
        if self.backend.is_server and not (url.scheme in ("http", "https") and url.hostname):
            raise ValueError("base_url (--base-url) must be given, starting with http:// or https://")
        if "@" in url.netloc or url.query:
            raise ValueError("base_url must hold no password or query: name the key's variable in api_key_env")
        if self.open_brackets and self.prefill == "none":
            raise ValueError("open_brackets needs a prefill style")
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price")
        if "max_cost" in self.model_fields_set and self.input_price is None:
            raise ValueError("max_cost needs input_price and output_price; without prices use max_total_tokens")
        if fixed := {"model", "messages", "temperature", "n", "stream"} & set(self.extra_body):
            raise ValueError(f"extra_body must not set {', '.join(sorted(fixed))}")
        if (self.via == "script") != (self.script is not None):
            raise ValueError('via = "script" and a Python function as script go together')
        return self

    @property
    def id(self) -> str:
        """Who answered, as the store knows it. Settings that change its answers are part of it."""
        if self.identity:
            return self.identity
        tuning = self.extra_body | ({"thinking_tokens": self.thinking_tokens} if self.thinking_tokens else {})
        url, settings = self.base_url.rstrip("/"), json.dumps(tuning, sort_keys=True)
        return self.backend.identity.format(model=self.model, url=url, tuning=settings, precision=self.precision)

    @property
    def on_this_machine(self) -> bool:
        return bool(_THIS_MACHINE.fullmatch(urlsplit(self.base_url).hostname or ""))

    @property
    def token_cap(self) -> int | None:
        """A judge that may cost money, and has no prices to count it by, is capped in tokens."""
        may_cost = self.backend.is_server and (self.api_key_env or not self.on_this_machine)
        if self.max_total_tokens is None and may_cost and self.input_price is None:
            return TOKENS_WITHOUT_PRICES
        return self.max_total_tokens

    @property
    def has_logprobs(self) -> bool:
        return self.top_k > 0 and self.backend.has_logprobs

    @property
    def panel_size(self) -> int:
        """How many people answer as this judge, each in a pass of their own."""
        return self.raters or (self.absolute_draws if self.via == "sheets" else 1)

    @property
    def backend(self) -> Backend:
        return BACKENDS[self.via]


JudgeChoice = str | Judge | Sequence[str | Judge] | None  # names may also be joined by commas
JudgeSettings = dict[str, Any]  # fields of `Judge`, and `file` for one more judges.toml


def scripted(name: str, script: Callable[[Request], Reply | str], **settings: Any) -> Judge:
    """A judge that is a Python function, for tests and simulations. It is never evidence about a model."""
    defaults = {"name": name, "model": name, "note": "scripted judge, not a model", "top_k": 0}
    return validated(Judge, defaults | settings | {"via": "script", "script": script}, f"judge {name!r}")


def _overridden(entry: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """An entry with changes, and without what belonged to the host or the model that they replace."""
    stale: set[str] = set()
    if changes.get("base_url", entry.get("base_url")) != entry.get("base_url"):
        old, new = urlsplit(entry.get("base_url", "")), urlsplit(str(changes["base_url"]))
        # An Azure key is for the user's own resource, which no shipped entry can name.
        if old[:2] != new[:2] and (old.netloc or not (new.hostname or "").endswith(".azure.com")):
            stale |= {"api_key_env"}
        stale |= {"identity", "note", "recordings"}
    if changes.get("model", entry.get("model")) != entry.get("model"):
        stale |= {"identity", "aliases", "note", "recordings", "input_price", "output_price"}
    return {key: value for key, value in entry.items() if key not in stale} | changes


def read_entries(files: Sequence[Path] = ()) -> dict[str, dict[str, Any]]:
    """The shipped entries, then those of ./judges.toml and of `files`. A later entry replaces its namesake."""
    entries: dict[str, dict[str, Any]] = {}
    here = [Path("judges.toml")] if Path("judges.toml").is_file() else []
    for path in [BUNDLED / "data" / "judges.toml", *here, *files]:
        for name, entry in read_toml(path).items():
            if not isinstance(entry, dict):
                raise InputError(f"{path}: {name} stands outside a [judge] table")
            if "recordings" in entry:
                entry["recordings"] = path.parent / str(entry["recordings"])
            if (like := entry.pop("like", None)) and like not in entries:
                raise InputError(f"{path}: [{name}] like: {unknown('earlier judge', str(like), entries)}")
            entries[name] = _overridden(entries[like], entry) if like else entry
            entries[name] |= {"source": path}
    return entries


def _from_entry(name: str, entry: dict[str, Any], settings: JudgeSettings) -> Judge:
    """The judge that an entry describes, changed by `settings`."""
    # The commands pass an outbox in the run folder, for judges that name none.
    outbox = {"outbox": entry["outbox"]} if "outbox" in entry else {}
    values = _overridden(entry, settings) | outbox | {"name": name}
    source, via = values.pop("source"), entry.get("via", "endpoint")
    if "model" not in values:
        raise InputError(f"Judge {name!r} needs a model: add --model M, or set model in your judges.toml.")
    if values.get("via") == "sheets" and via != "sheets":
        raise InputError(f'Answers from sheets are not {name}\'s own: give them an entry with via = "sheets".')
    if values.get("via") != "recorded":
        return validated(Judge, values, f"{source}: judge {name!r}")
    # A replay has the identity of the judge that the entry describes.
    judge = validated(Judge, values | {"via": via}, f"{source}: judge {name!r}")
    top_k = judge.top_k if judge.has_logprobs else 0
    replay = {"via": "recorded", "identity": judge.id, "top_k": top_k, "raters": judge.panel_size}
    return judge.model_copy(update=replay)


def choose_judges(
    choice: JudgeChoice, settings: JudgeSettings | None = None, files: Sequence[Path] = (), default: Sequence[str] = ()
) -> list[Judge]:
    """The judges chosen. Names are looked up in the judges.toml files, and then changed by `settings`.

    With no choice, `model` and `base_url` in `settings` describe the judge; without those, `default` is chosen.
    """
    settings = dict(settings or {})
    entries = read_entries([*files, Path(settings.pop("file"))] if "file" in settings else files)
    chosen: Any = [choice] if choice and isinstance(choice, str | Judge) else choice or []
    if not chosen and "model" in settings:
        # A provider that is already described keeps its quirks and its key's variable.
        url = str(settings.get("base_url", "")).rstrip("/")
        provider = next((entry for entry in entries.values() if url and entry.get("base_url") == url), {})
        name = "".join(c if c.isalnum() or c in ".+" else "-" for c in settings["model"]).strip("-.+")
        return [_from_entry(name, provider | {"source": "--model"}, settings)]
    judges: dict[str, Judge] = {}
    for one in chosen or default:
        if isinstance(one, Judge):
            judges[one.name] = one
            continue
        for name in map(str.strip, one.split(",")):
            if name not in entries:
                raise InputError(f"{unknown('judge', name, entries)} {HOW_TO_NAME}")
            judges[name] = _from_entry(name, entries[name], settings)
    if not judges:
        raise InputError(HOW_TO_NAME)
    return list(judges.values())
