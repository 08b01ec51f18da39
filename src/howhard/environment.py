"""Settings that travel in environment variables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

ENCODING = "HOWHARD_ENCODING"  # the variable that --encoding sets


def certificates(*variables: str) -> str | None:
    """The file of trusted certificates that the environment names, if any. `variables` are tried first.

    Each HTTP library reads a variable of its own, and here either serves both judges and downloads.
    """
    return next(filter(None, map(os.environ.get, [*variables, "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])), None)


@contextmanager
def variable_set(name: str, value: str) -> Iterator[None]:
    """Set an environment variable for a while. It reaches the notebooks that a command runs."""
    before, os.environ[name] = os.environ.get(name, ""), value
    try:
        yield
    finally:
        os.environ[name] = before
