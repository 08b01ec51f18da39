"""The OpenAI Batch API, and its JSON Lines files, which vLLM also runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from howhard.errors import InputError, JudgeError, Pending
from howhard.judges.backends.live import MOST_FAILED, PROBE, call_live, probe_first
from howhard.judges.backends.protocol import Failure, interpret, open_client, redact, request_body
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.request import Request, has_probabilities
from howhard.judges.spending import announce
from howhard.judges.store import SentRequest, Store

URL = "/v1/chat/completions"
MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
RUNNING = {"validating", "in_progress", "finalizing", "cancelling"}


@dataclass
class Results:
    """The requests of a results file, by key. Those that it does not mention are simply still open."""

    stored: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    unscored: int = 0  # stored replies without log-probabilities

    def __str__(self) -> str:
        causes = "".join(f"\n  {cause}" for cause in list(dict.fromkeys(self.failed.values()))[:5])
        hard = f" ({self.unscored:,} without log-probabilities, which answer only top_k = 0)" if self.unscored else ""
        return f"{len(self.stored):,} replies stored{hard}, {len(self.failed):,} failed and stay open.{causes}"


def batch_files(judge: Judge, store: Store, requests: dict[str, Request]) -> Iterator[tuple[list[str], str]]:
    """The keys and the text of each input file, within the API's limits."""
    store.note_sent(SentRequest(key, key, judge.id, judge.model, "") for key in requests)
    lines: dict[str, str] = {}
    size = 0
    for key, request in requests.items():
        line = json.dumps({"custom_id": key, "method": "POST", "url": URL, "body": request_body(judge, request)}) + "\n"
        if lines and (len(lines) == MOST_REQUESTS or size + len(line) > MOST_BYTES):
            yield list(lines), "".join(lines.values())
            lines, size = {}, 0
        lines[key], size = line, size + len(line)
    if lines:
        yield list(lines), "".join(lines.values())


def store_results(store: Store, text: str, source: object) -> Results:
    """Store the replies of an output or error file. Its lines come in any order."""
    results, problems = Results(), []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            result = json.loads(line)
            sent, response = store.sent_request(result["custom_id"]), result["response"] or {}
            # The fault is in `error`, or in the response's body while `error` is null.
            body = response.get("body") or {"error": result.get("error")}
        except (ValueError, KeyError, TypeError, AttributeError):
            problems.append(f"line {number} is not a batch result with custom_id and response")
            continue
        if sent is None:
            problems.append(f"line {number} answers a request that did not go out from the store {store.path}")
        elif isinstance(outcome := interpret(response.get("status_code", 0), body), Failure):
            results.failed[sent.key] = outcome.cause.removeprefix("HTTP 0: ")
        else:
            store.put(sent.judge, sent.key, outcome)
            results.stored.add(sent.key)
            results.unscored += not has_probabilities(outcome)
    if problems:
        raise InputError("\n".join([f"{source}: {results} {len(problems):,} lines not taken:", *problems[:10]]))
    return results


@contextmanager
def _api(judge: Judge) -> Iterator[Any]:
    import openai

    try:
        with open_client(judge) as client:
            yield client
    except openai.APIError as error:
        raise JudgeError(redact(judge, f"{judge.name}: the Batch API failed: {error}")) from None


def submit(judge: Judge, store: Store, requests: dict[str, Request]) -> Pending:
    with _api(judge) as client:
        for keys, text in batch_files(judge, store, requests):
            file = client.files.create(file=("requests.jsonl", text.encode()), purpose="batch")
            # Noted before the batch exists: a run killed in between finds it by its file, and does not pay twice.
            store.sql("INSERT INTO batches VALUES (?, ?, ?)", file.id, judge.id, json.dumps(keys))
            client.batches.create(input_file_id=file.id, endpoint=URL, completion_window="24h")
    return Pending(f"{judge.name}: {len(requests):,} requests are submitted. Repeat this command to collect them.")


def collect(judge: Judge, store: Store) -> set[str]:
    """Store what the judge's finished batches answered. Returns the keys that are still under way."""
    submitted = dict(store.sql("SELECT file, keys FROM batches WHERE judge = ?", judge.id))
    running: set[str] = set()
    if not submitted:
        return running
    with _api(judge) as client:
        for batch in client.batches.list(limit=100):
            if (keys := submitted.pop(batch.input_file_id, None)) and batch.status in RUNNING:
                running.update(json.loads(keys))
            elif keys:
                files = [
                    client.files.content(file).text for file in (batch.output_file_id, batch.error_file_id) if file
                ]
                results = store_results(store, redact(judge, "\n".join(files)), f"batch {batch.id}")
                store.sql("DELETE FROM batches WHERE file = ?", batch.input_file_id)
                if not results.stored:  # `completed` is no sign of success
                    errors = " ".join(str(error.message) for error in (batch.errors and batch.errors.data) or [])
                    cause = f"{judge.name}: batch {batch.id} ended as {batch.status}: {results} {errors}".strip()
                    raise JudgeError(redact(judge, f"{cause}\nRepeating this command submits its requests again."))
            if not submitted:
                break
    for file in submitted:  # uploaded, but no batch was ever made of it
        store.sql("DELETE FROM batches WHERE file = ?", file)
    return running


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    from howhard.judges.backends.endpoint import call_endpoint  # slow to import

    announce(judge, requests.values())
    # Leftovers and further draws go live: each round of them would wait a day for a batch of its own.
    if sum(request.draw == 0 for request in requests.values()) <= max(PROBE, MOST_FAILED * total):
        return call_live(judge, store, requests, total, call_endpoint)
    # Nothing can stop a batch halfway, so a few live calls probe the settings first.
    probed = call_live(judge, store, dict(islice(probe_first(requests), PROBE)), PROBE, call_endpoint)
    raise submit(judge, store, {key: request for key, request in requests.items() if key not in probed})
