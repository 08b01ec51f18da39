"""Requests as Batch API files, which the user runs elsewhere, as with vLLM's `run-batch`."""

from howhard.errors import Pending
from howhard.files.plans import digest
from howhard.files.writer import write_text
from howhard.judges.backends.batch import batch_files
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.request import Request
from howhard.judges.spending import announce
from howhard.judges.store import Store


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    announce(judge, requests.values())
    paths = []
    for keys, text in batch_files(judge, store, requests):
        paths.append(judge.outbox / judge.name / f"batch-{digest(keys)}.jsonl")
        write_text(text, paths[-1])
    raise Pending(
        f"{judge.name}: {len(requests):,} requests are in {', '.join(map(str, paths))}. Run them as a batch, "
        "then `howhard import RESULTS.jsonl`, then repeat this command."
    )
