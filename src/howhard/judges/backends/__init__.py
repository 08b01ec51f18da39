"""The ways to reach a judge. A judge's `via` names one, and this table holds all that differs between them.

Each has a module here with `send(judge, store, requests, total)`. That stores the replies and returns their
draws by key, or raises `Pending` if the answers take hours. `requests` are the unanswered ones among `total`.
"""

from typing import NamedTuple

AT_ITS_URL = "{model} at {url} {tuning}"


class Backend(NamedTuple):
    module: str | None  # None if nobody can be asked
    identity: str = AT_ITS_URL  # the judge's name in the store
    waits: bool = False  # a round of requests takes hours
    has_logprobs: bool = True
    collects_batches: bool = False  # the Batch API may hold replies for it

    @property
    def is_server(self) -> bool:
        """Whether the model is behind a URL, where it can fail, change and cost money."""
        return self.module is not None and self.identity == AT_ITS_URL


BACKENDS = {
    "endpoint": Backend("endpoint", collects_batches=True),
    "batch": Backend("batch", waits=True, collects_batches=True),
    "jsonl": Backend("jsonl", waits=True),
    "sheets": Backend("sheets", "{model} via sheets", waits=True, has_logprobs=False),
    "local": Backend("local", "{model} in {precision}"),
    "script": Backend("script", "{model} via script"),
    "recorded": Backend(None),
}
