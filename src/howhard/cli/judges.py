"""Commands about judges and their replies."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from howhard.cli.options import JudgesFile


def list_judges(file: JudgesFile = None) -> None:
    """List the judges that can be named."""
    from howhard.judges.config import read_entries

    for name, entry in read_entries([file] if file else []).items():
        model = entry.get("model", "(add --model)")
        print(f"{name:16} {entry.get('via', 'endpoint'):9} {model} {entry.get('base_url', '')}".rstrip())


def import_answers(
    files: Annotated[list[Path], Argument(metavar="FILE...")],
    replace: Annotated[bool, Option("--replace", help="Let a corrected sheet replace earlier answers.")] = False,
) -> None:
    """Store the answers in filled sheets or batch result files."""
    from howhard.judges.backends.importing import import_files

    print(import_files(files, replace))


def record(judge: str, name: str, file: JudgesFile = None) -> None:
    """Copy a judge's stored replies to the recording NAME, to commit and share."""
    from howhard.judges import config, recordings

    path, count = recordings.record(config.choose_judges(judge, {}, [file] if file else [])[0], name)
    print(f"{count:,} new replies in {path}")


def forget(
    judge: Annotated[str | None, Argument(help="Its name, as a run shows it.", metavar="JUDGE")] = None,
    unusable: Annotated[bool, Option("--unusable", help="Only replies in which a run found no answer.")] = False,
    answered_by: Annotated[str | None, Option(help="Only replies that name this model.", metavar="M")] = None,
    undo: Annotated[bool, Option("--undo", help="Bring back the replies that were set aside last.")] = False,
    batches: Annotated[bool, Option("--batches", help="Keep the replies, but wait for no batch.")] = False,
    model: Annotated[str | None, Option(help="As in the run.", metavar="M")] = None,
    base_url: Annotated[str | None, Option(help="As in the run.", metavar="URL")] = None,
    file: JudgesFile = None,
) -> None:
    """Set a judge's stored replies aside, so that they are asked again."""
    from howhard.judges import forgetting

    given: dict[str, Any] = {"model": model, "base_url": base_url, "file": file}
    settings = {name: value for name, value in given.items() if value}
    print(forgetting.forget(judge, settings, answered_by, unusable, undo, batches))
