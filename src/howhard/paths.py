"""Where the bundled files, the user's store and cache, and the results are."""

import os
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path, user_data_path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries data/, figures/, notebooks/ and prompts/ inside the package; a checkout has them at its root.
BUNDLED = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]
OUTBOX = Path("requests")


def cache_dir() -> Path:
    """The folder of downloads and of all else that can be made again, which `HOWHARD_CACHE` moves."""
    return Path(os.environ.get("HOWHARD_CACHE") or user_cache_path("howhard")).expanduser()


def data_dir() -> Path:
    """The folder of the reply store. Replies are paid for, so they lie where no cleaner of caches looks."""
    return Path(os.environ.get("HOWHARD_CACHE") or user_data_path("howhard")).expanduser()


def name_of(path: Path) -> str:
    """A file's name without its ending: `test.grade3` for test.grade3.csv.gz."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def default_folder(name: str) -> Path:
    """runs/NAME, beside the notebooks folder whether the kernel starts in it (Jupyter) or above it (papermill)."""
    return (Path("..") if Path.cwd().name == "notebooks" else Path()) / "runs" / name


def with_outbox(judge_settings: dict[str, Any], out: Path) -> dict[str, Any]:
    """The settings, with sheets and batch files going to the output folder unless they name another place."""
    return {"outbox": str(out / OUTBOX)} | judge_settings
