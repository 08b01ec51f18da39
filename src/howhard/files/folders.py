"""Output folders that take a whole set of results or none, and keep whatever else they hold."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from howhard.errors import InputError


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `out` if the block succeeds."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".running-", dir=out)
    except OSError as error:
        raise InputError(f"{out} cannot be the output folder: {error.strerror}.") from None
    with scratch:
        folder = Path(scratch.name)
        yield folder
        for path in sorted(folder.rglob("*")):
            target = out / path.relative_to(folder)
            if path.is_dir():
                target.mkdir(exist_ok=True)
            else:
                path.replace(target)
