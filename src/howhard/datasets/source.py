"""What a data set holds, and how its files are fetched and checked."""

import hashlib
import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from howhard.environment import certificates
from howhard.errors import HowhardError, InputError
from howhard.paths import BUNDLED, cache_dir

GITHUB = "https://github.com/"


@dataclass(frozen=True)
class Dataset:
    """`items` has item_id, domain, text, and answer or difficulty where known.

    `responses` is a long log in the order answered (user_id, session_id where there is one, item_id,
    domain, correct), or None if the source gives none. `credit` names the authors and the licences.
    """

    items: pd.DataFrame
    responses: pd.DataFrame | None
    credit: str
    notes: list[str] = field(default_factory=list)  # on what was left out of a user's files


def fetch(address: str, sha256: str | None) -> Path:
    """A local copy of `GITHUB + address`, from the folder `HOWHARD_DATA_MIRROR` if that is set.

    GitHub's archives are not byte-stable, so they have no `sha256`: pass their table to `check_table`.
    """
    with warnings.catch_warnings(action="ignore"):  # in a notebook it asks for widgets, which it does not need
        import pooch

    if mirror := os.environ.get("HOWHARD_DATA_MIRROR"):
        path = Path(mirror).expanduser() / address
        if not path.is_file():
            raise InputError(f"{path} is missing. Add it, or unset HOWHARD_DATA_MIRROR to download it.")
        if sha256 and pooch.file_hash(path) != sha256:
            raise InputError(f"{path} differs from {GITHUB}{address}: its SHA-256 should be {sha256}.")
        return path
    path = cache_dir() / "downloads" / address
    pooch.get_logger().setLevel("WARNING")  # a notebook's output must not depend on what is cached
    download = pooch.HTTPDownloader(verify=certificates("REQUESTS_CA_BUNDLE") or True)
    try:
        return Path(pooch.retrieve(GITHUB + address, sha256, path.name, path.parent, downloader=download))
    except (OSError, ValueError) as error:  # no connection; another hash
        raise HowhardError(
            f"Could not download {GITHUB}{address}: {error}\nTry again, or set HOWHARD_DATA_MIRROR to a "
            f"folder that holds {address}."
        ) from error


def pinned(name: str) -> Path:
    """A checked local copy of the file in data/downloads.txt whose address ends with this name."""
    lines = (BUNDLED / "data" / "downloads.txt").read_text(encoding="utf-8").splitlines()[1:]
    return next(fetch(address, sha256) for address, sha256 in map(str.split, lines) if address.endswith(f"/{name}"))


def check_table(table: pd.DataFrame, sha256: str, archive: Path) -> None:
    """Refuse an archive whose parsed table is not the pinned one."""
    if hashlib.sha256(table.to_csv(index=False, lineterminator="\n").encode()).hexdigest() != sha256:
        raise InputError(f"{archive} does not hold the pinned data. Delete it and run the command again.")
