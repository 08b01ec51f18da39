"""How hard is a new test item, and why? Larger `difficulty` or `score` always means harder."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `howhard --help` does not wait for SciPy.
_HOMES = {
    "bootstrap_spearman": "stats.bootstrap",
    "decode": "judges.decoding",
    "edit_item": "editing.item",
    "fit_bradley_terry": "stats.bradley_terry",
    "fit_rasch": "stats.rasch",
    "rate": "rating.job",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'howhard' has no attribute {name!r}")
    return getattr(import_module(f"howhard.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
