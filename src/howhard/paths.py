"""Where the bundled files and the user's cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries data/, figures/, notebooks/ and prompts/ inside the package; a checkout has them at its root.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]


def cache_dir() -> Path:
    """The folder of the reply store and the downloads, which `HOWHARD_CACHE` moves."""
    return Path(os.environ.get("HOWHARD_CACHE") or user_cache_path("howhard")).expanduser()
