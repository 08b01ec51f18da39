"""The OpenAI Batch API, and its JSON Lines files, which vLLM also runs."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, islice
from typing import Any

from howhard.errors import InputError, JudgeError, Pending
from howhard.judges.backends.live import MOST_FAILED, PROBE, call_live, probe_first
from howhard.judges.backends.protocol import open_client, redact, request_body
from howhard.judges.backends.providers import Failure, interpret
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.replies import has_probabilities
from howhard.judges.request import Request
from howhard.judges.spending import announce, book, check_cap, estimate, estimated_tokens
from howhard.judges.store import SentRequest, Store

URL = "/v1/chat/completions"
MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
RUNNING = {"validating", "in_progress", "finalizing", "cancelling"}
QUEUE_IS_FULL = "token_limit_exceeded"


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
            results.failed[sent.key] = outcome.cause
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


def _learn_queue_limit(judge: Judge, store: Store, requests: list[Request], message: str) -> None:
    """After a full queue, allow the tokens that the message names, or else half of those that did not fit."""
    tried = sum(map(estimated_tokens, requests))
    named = re.search(r"(?i)limit(?::| of) (\d[\d,]*)", message)
    limit = int(named[1].replace(",", "")) if named else tried
    store.note(f"queue {judge.id}", limit if limit < tried else tried // 2)
    print(f"{judge.name}: the provider's queue is full, so the requests go in smaller batches.", file=sys.stderr)


def _within_queue(judge: Judge, store: Store, requests: dict[str, Request]) -> dict[str, Request]:
    """The first of the requests, as many as the provider's queue is known to take."""
    if not (limit := store.noted(f"queue {judge.id}")):
        return requests
    fitting = sum(tokens <= int(limit) for tokens in accumulate(map(estimated_tokens, requests.values())))
    if fitting == len(requests):  # the last part; by the next job the limit may be another
        store.note(f"queue {judge.id}", "")
    return dict(islice(requests.items(), max(fitting, 1)))


def submit(judge: Judge, store: Store, requests: dict[str, Request]) -> Pending:
    """Start batches for the requests, or for as many as the queue takes."""
    import openai

    part = _within_queue(judge, store, requests)
    tokens = estimate(judge, list(part.values()))
    check_cap(judge, len(part), tokens)  # again, with what the probe was billed
    book(judge, len(part), tokens)
    with _api(judge) as client:
        for keys, text in batch_files(judge, store, part):
            file = client.files.create(file=("requests.jsonl", text.encode()), purpose="batch")
            # Noted before the batch exists: a run killed in between finds it by its file, and does not pay twice.
            store.sql("INSERT INTO batches VALUES (?, ?, ?)", file.id, judge.id, json.dumps(keys))
            try:
                batch = client.batches.create(input_file_id=file.id, endpoint=URL, completion_window="24h")
            except openai.APIStatusError as error:
                if QUEUE_IS_FULL not in str(error):
                    raise
                _drop(store, file.id)
                _learn_queue_limit(judge, store, [part[key] for key in keys], str(error))
                return Pending(f"{judge.name}: repeat this command to submit a smaller batch.")
            store.note(f"batch {file.id}", batch.id)
    rest = f" and to submit more of the other {len(requests) - len(part):,}" if len(part) < len(requests) else ""
    return Pending(f"{judge.name}: {len(part):,} requests are submitted. Repeat this command to collect them{rest}.")


def _drop(store: Store, file: str) -> None:
    """Wait no longer for the batch of this input file."""
    store.sql("DELETE FROM batches WHERE file = ?", file)


def _take_results(judge: Judge, store: Store, client: Any, batch: Any, ours: list[Request]) -> None:
    """Store what a finished batch answered. `ours` are those of its requests that this run needs."""
    import openai

    texts, expired = [], False
    for file in filter(None, (batch.output_file_id, batch.error_file_id)):
        try:
            texts.append(client.files.content(file).text)
        except openai.APIStatusError as error:
            if error.status_code not in (404, 410):
                raise
            expired = True
            print(f"{judge.name}: the provider has deleted {file}, a result of batch {batch.id}.", file=sys.stderr)
    try:
        results = store_results(store, redact(judge, "\n".join(texts)), f"batch {batch.id}")
    except InputError as error:  # the good lines are stored, and the others will never be better
        _drop(store, batch.input_file_id)
        raise JudgeError(f"{judge.name}: {error}\nRepeating this command asks their requests again.") from None
    _drop(store, batch.input_file_id)
    if results.stored or expired or not ours:  # `completed` is no sign of success
        return
    errors = " ".join(f"{error.code}: {error.message}" for error in (batch.errors and batch.errors.data) or [])
    if QUEUE_IS_FULL in errors:
        _learn_queue_limit(judge, store, ours, errors)
        return
    cause = f"{judge.name}: batch {batch.id} ended as {batch.status}: {results} {errors}".strip()
    raise JudgeError(redact(judge, f"{cause}\nRepeating this command submits its requests again."))


def _never_started(store: Store, client: Any, file: str) -> bool:
    """Whether an input file that no listed batch has was uploaded with this key, by a run that then stopped."""
    import openai

    try:
        return not store.noted(f"batch {file}") and bool(client.files.retrieve(file))
    except openai.APIStatusError:
        return False


def collect(judge: Judge, store: Store, requests: dict[str, Request]) -> set[str]:
    """Store what the judge's finished batches answered. Returns the keys that are still under way."""
    rows = store.sql("SELECT file, keys FROM batches WHERE judge = ?", judge.id)
    submitted = {file: json.loads(keys) for file, keys in rows}
    running: set[str] = set()
    if not submitted:
        return running
    with _api(judge) as client:
        for batch in client.batches.list(limit=100):
            if (keys := submitted.pop(batch.input_file_id, None)) and batch.status in RUNNING:
                running.update(keys)
            elif keys:
                _take_results(judge, store, client, batch, [requests[key] for key in keys if key in requests])
            if not submitted:
                break
        for file, keys in submitted.items():
            if _never_started(store, client, file):
                _drop(store, file)
            elif needed := requests.keys() & set(keys):
                raise JudgeError(
                    f"{judge.name}: {len(needed):,} of these requests are in a batch (input file {file}) that this key "
                    f"cannot see. Use the key that submitted it, or give it up: howhard forget {judge.name} --batches"
                )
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
