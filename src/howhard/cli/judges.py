"""Commands about judges and their replies."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from howhard.cli.options import JudgesFile


def list_judges(file: JudgesFile = None) -> None:
    """List the judges that can be named."""
    from howhard.judges.config import read_entries

    for name, entry in read_entries([file] if file else []).items():
        model = entry.get("model", "(add --model)")
        print(f"{name:16} {entry.get('via', 'endpoint'):9} {model} {entry.get('base_url', '')}".rstrip())


def import_answers(files: Annotated[list[Path], Argument(metavar="FILE...")]) -> None:
    """Store the answers in filled sheets or batch result files."""
    from howhard.judges.backends.importing import import_files

    print(import_files(files))


def record(judge: str, name: str, file: JudgesFile = None) -> None:
    """Copy a judge's stored replies to the recording NAME, to commit and share."""
    from howhard.judges import config, store

    path, count = store.record(config.choose_judges(judge, {}, [file] if file else [])[0], name)
    print(f"{count:,} new replies in {path}")
