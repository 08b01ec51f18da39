"""Public data sets, downloaded from their sources at pinned commits, checked and cached."""

from howhard.datasets.benchmarks import load_bbh, load_gsm8k, load_winogrande
from howhard.datasets.children import load_children
from howhard.datasets.exams import load_enem, load_naep
from howhard.datasets.source import Dataset
from howhard.datasets.vocabulary import load_kvl
from howhard.errors import InputError

__all__ = ["NAMES", "Dataset", "load"]

_LOADERS = {
    "children": load_children,
    "gsm8k": load_gsm8k,
    "bbh": load_bbh,
    "winogrande": load_winogrande,
    "naep": load_naep,
    "enem": load_enem,
    "kvl": load_kvl,
}
NAMES = tuple(_LOADERS)


def load(name: str) -> Dataset:
    """The items, answers and credit of one data set in `NAMES`."""
    if name not in _LOADERS:
        raise InputError(f"There is no data set {name!r}. Choose one of: {', '.join(NAMES)}.")
    return _LOADERS[name]()
