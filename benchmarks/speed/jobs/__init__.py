"""What is timed. To add a job, list it in `JOBS` in any module of this package."""

import importlib
import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

OURS = "howhard"

# A generator function of `small`. It imports its package and prepares its input, yields the call to time
# (which may be repeated), and then cleans up. An ImportError means "not installed".
Contender = Callable[[bool], Iterator[Callable[[], Any]]]


@dataclass(frozen=True)
class Job:
    name: str
    size: str  # of the full input, in words
    contenders: dict[str, Contender]  # OURS and its peers
    error: Callable[[Any, bool], float]  # of a timed call's result, given `small`
    tolerance: float  # a peer whose error is further above ours is less accurate, and is not ranked
    time_limit: int = 30  # seconds for one call


def all_jobs() -> dict[str, Job]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return {job.name: job for module in modules for job in getattr(module, "JOBS", [])}
