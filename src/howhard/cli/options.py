"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from howhard.environment import ENCODING, variable_set

StudyName = Annotated[str, Argument(help="A study file, or a bundled study's name.", metavar="STUDY")]
Out = Annotated[Path | None, Option(help="The output folder.  [default: runs/NAME]", metavar="DIR")]
Replan = Annotated[bool, Option("--replan", help="Make the saved choices (samples, splits, pairs) again.")]
Publish = Annotated[bool, Option("--publish", help="Also copy tables and figures to the study's publish folder.")]
Columns = Annotated[
    list[str] | None, Option("--column", help="Our name for one of your columns; repeatable.", metavar="OURS=YOURS")
]
JudgesFile = Annotated[Path | None, Option("--judges-file", help="One more judges.toml.", metavar="FILE")]


def column_names(pairs: list[str] | None) -> dict[str, str]:
    if any("=" not in pair for pair in pairs or []):
        raise BadParameter("write it as OURS=YOURS, such as user_id=Student", param_hint="--column")
    return dict(pair.split("=", 1) for pair in pairs or [])


def _judge_options(
    judge: Annotated[list[str] | None, Option(help="An entry of judges.toml; repeatable.", metavar="NAME")] = None,
    model: Annotated[str | None, Option(help="The model to ask.", metavar="M")] = None,
    base_url: Annotated[str | None, Option(help="An OpenAI-protocol endpoint.", metavar="URL")] = None,
    api_key_env: Annotated[str | None, Option(help="The variable that holds its key.", metavar="VAR")] = None,
    file: JudgesFile = None,
    via: Annotated[str | None, Option(help="endpoint, batch, jsonl, local or recorded.", metavar="HOW")] = None,
    top_k: Annotated[int | None, Option(help="Log-probabilities per token; 0 for none.", metavar="K")] = None,
    max_cost: Annotated[float | None, Option(help="Hard cap in dollars, per judge.", metavar="DOLLARS")] = None,
    max_calls: Annotated[int | None, Option(help="Hard cap on calls, per judge.", metavar="CALLS")] = None,
    max_total_tokens: Annotated[int | None, Option(help="Hard cap on tokens, per judge.", metavar="TOKENS")] = None,
    dry_run: Annotated[bool | None, Option("--dry-run", help="Show calls, tokens and cost; send nothing.")] = None,
) -> None:
    """Only the signature is used."""


def _encoding_option(
    encoding: Annotated[
        str | None, Option(help="Of text files that are not Unicode, such as windows-1251.", metavar="NAME")
    ] = None,
) -> None:
    """Only the signature is used."""


def _declare(wrapper: Callable[..., None], command: Callable[..., None], options: Callable[..., None]) -> None:
    """Tell typer that the wrapper takes the command's parameters, and those of `options`."""
    both = [*inspect.signature(command).parameters.values(), *inspect.signature(options).parameters.values()]
    declared = [parameter for parameter in both if parameter.kind is not parameter.VAR_KEYWORD]
    wrapper.__signature__ = inspect.Signature(declared)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in declared}


def with_encoding(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command --encoding, which holds for every text file that it reads."""

    @functools.wraps(command)
    def wrapper(encoding: str | None, **given: Any) -> None:
        with variable_set(ENCODING, encoding) if encoding else nullcontext():
            command(**given)

    _declare(wrapper, command, _encoding_option)
    return wrapper


def with_judge_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the judge options. It takes `**judging`: `judge` (names) and `judge_settings`."""
    options = inspect.signature(_judge_options).parameters

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        settings = {name: value for name in options if (value := given.pop(name)) is not None}
        settings = {name: str(value) if isinstance(value, Path) else value for name, value in settings.items()}
        command(**given, judge=settings.pop("judge", None), judge_settings=settings)

    _declare(wrapper, command, _judge_options)
    return wrapper
