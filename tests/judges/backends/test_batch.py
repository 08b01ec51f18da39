import json
import re

import pytest
from asked import judge_at, pairs
from command_line import howhard
from loopback import error, sensible, serve

from howhard.errors import InputError, JudgeError, Pending
from howhard.judges.asking import answers, ask
from howhard.judges.backends import batch
from howhard.judges.backends.importing import import_files
from howhard.judges.replies import make_reply
from howhard.judges.spending import estimated_tokens
from howhard.judges.store import open_store

URL = "http://127.0.0.1:1/v1"  # never called: a file of requests opens no connection


def exported(judge, requests):
    for path in judge.outbox.rglob("*.jsonl"):
        path.unlink()
    with pytest.raises(Pending, match="howhard import"):
        ask(judge, requests)
    return [[json.loads(line) for line in path.read_text().splitlines()] for path in judge.outbox.rglob("*.jsonl")]


def answered(line):
    return {
        "custom_id": line["custom_id"],
        "response": {"status_code": 200, "body": sensible(line["body"]) | {"model": line["body"]["model"]}},
        "error": None,
    }


def jsonl(results):
    return "".join(json.dumps(result) + "\n" for result in results)


def test_results_attach_by_id_and_only_the_rest_is_sent_again(tmp_path):
    judge = judge_at(URL, via="jsonl", outbox=tmp_path / "out")
    ((a, b, c, d),) = exported(judge, pairs(4))
    refused = {"status_code": 400, "body": {"error": {"message": "bad parameter"}}}
    results = [
        answered(c),
        {"custom_id": a["custom_id"], "response": refused, "error": None},
        {"custom_id": b["custom_id"], "response": None, "error": {"code": "batch_expired", "message": "too late"}},
    ]
    with open_store() as store:
        found = batch.store_results(store, jsonl(results), "results")
    assert found.stored == {c["custom_id"]}
    assert found.failed == {a["custom_id"]: "HTTP 400: bad parameter", b["custom_id"]: "too late"}
    assert answers(judge, pairs(4)[2:3]) == [0]
    assert exported(judge, pairs(4)) == [[a, b, d]]


def test_batch_and_live_requests_are_identical(tmp_path):
    with serve() as server:
        ((line,),) = exported(judge_at(server.url, via="jsonl", outbox=tmp_path), pairs(1))
        answers(judge_at(server.url), pairs(1))
    assert server.calls == [line["body"]]


@pytest.mark.parametrize(("limit", "value"), [("MOST_REQUESTS", 3), ("MOST_BYTES", 3000)])
def test_files_stay_within_the_limits(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(batch, limit, value)
    files = exported(judge_at(URL, via="jsonl", outbox=tmp_path), pairs(7))
    assert sorted(map(len, files)) == [1, 3, 3]


def test_a_torn_line_is_named_and_the_others_are_kept(tmp_path):
    judge = judge_at(URL, via="jsonl", outbox=tmp_path / "out")
    ((a, b),) = exported(judge, pairs(2))
    (tmp_path / "results.jsonl").write_text(jsonl([answered(a), answered(b)])[:-50])
    with pytest.raises(InputError, match=r"(?s)results.jsonl: 1 replies stored.*line 2"):
        import_files([tmp_path / "results.jsonl"])
    assert exported(judge, pairs(2)) == [[b]]


class BatchApi:
    """The Files and Batches routes, scripted."""

    def __init__(self):
        self.files, self.batches, self.lose_answer = {}, [], False

    def __call__(self, body, path, **_):
        if path.endswith("/files"):
            name = f"file{len(self.files)}"
            self.files[name] = [json.loads(line) for line in re.findall(rb'\{"custom_id.*', body)]
            return {"id": name}
        if "/files/" in path:
            name = path.removesuffix("/content").rpartition("/")[2]
            if name not in self.files:
                return error(404, message="No such File object")
            return (200, jsonl(self.files[name]), {}) if path.endswith("/content") else {"id": name}
        if "/batches" in path and body:
            self.batches.append({"id": f"b{len(self.batches)}", "status": "in_progress"} | body)
            return error(502) if self.lose_answer else self.batches[-1]
        return {"data": self.batches, "has_more": False} if "/batches" in path else None

    def finish(self, result, status="completed", file="output_file_id"):
        last = self.batches[-1]
        self.files["results"] = [result(line) for line in reversed(self.files[last["input_file_id"]])]
        last |= {"status": status, file: "results"}


@pytest.mark.parametrize("lose_answer", [False, True])
def test_a_batch_is_submitted_once_then_collected(lose_answer):
    api = BatchApi()
    api.lose_answer = lose_answer
    with serve(api) as server:
        with pytest.raises(JudgeError if lose_answer else Pending):
            ask(judge_at(server.url, via="batch"), pairs(50))
        for via in ("batch", "endpoint"):
            with pytest.raises(Pending, match="30 requests are in a batch that is still running"):
                ask(judge_at(server.url, via=via), pairs(50))
        api.finish(answered)
        got = answers(judge_at(server.url, via="batch"), pairs(50))
    assert got == [float((n + 1) * 2 > 64) for n in range(50)]
    assert len(api.batches) == 1


def test_a_completed_batch_in_which_every_line_failed_is_an_error():
    refused = {"status_code": 400, "body": {"error": {"message": "bad parameter"}}}
    with serve(api := BatchApi()) as server:
        with pytest.raises(Pending):
            ask(judge_at(server.url, via="batch"), pairs(50))
        api.finish(lambda line: {"custom_id": line["custom_id"], "response": refused}, file="error_file_id")
        with pytest.raises(JudgeError, match="bad parameter"):
            ask(judge_at(server.url, via="batch"), pairs(50))


def test_a_failed_probe_holds_the_batch_back_every_time():
    api = BatchApi()
    with serve(lambda body, **call: api(body, **call) or make_reply("It depends.", "m")) as server:
        for _ in range(2):
            with pytest.raises(JudgeError, match="no usable answer"):
                ask(judge_at(server.url, via="batch"), pairs(100))
    assert not api.batches


def submitted(server, count=50, **settings):
    with pytest.raises(Pending, match="submit"):
        ask(judge_at(server.url, via="batch", **settings), pairs(count))


def test_a_deleted_result_file_blocks_no_run():
    with serve(api := BatchApi()) as server:
        submitted(server)
        api.finish(answered)
        del api.files["results"]
        assert None not in answers(judge_at(server.url), pairs(50))


@pytest.mark.parametrize("message", ["Enqueued token limit reached. Limit: 9,000 enqueued tokens.", "Queue full."])
def test_batches_shrink_until_the_queue_takes_them(message):
    room = 9000 // estimated_tokens(pairs(1)[0])
    with serve(api := BatchApi()) as server:
        for _ in range(20):
            try:
                got = answers(judge_at(server.url, via="batch"), pairs(300))
                break
            except Pending:
                last = api.batches[-1]
                if len(api.files[last["input_file_id"]]) <= room:
                    api.finish(answered)
                else:
                    last |= {
                        "status": "failed",
                        "errors": {"data": [{"code": "token_limit_exceeded", "message": message}]},
                    }
    assert None not in got
    assert {batch["status"] for batch in api.batches} == {"failed", "completed"}


@pytest.mark.parametrize("lose_answer", [False, True])
def test_a_run_with_another_projects_key_forgets_no_batch(lose_answer):
    api = BatchApi()
    api.lose_answer = lose_answer
    with serve(api) as server:
        with pytest.raises((Pending, JudgeError)):
            ask(judge_at(server.url, via="batch"), pairs(50))
        server.script = other_project = BatchApi()
        assert answers(judge_at(server.url), pairs(1, "{} + 2")) == [0]
        with pytest.raises(JudgeError, match=r"30 of these requests are in a batch .* this key cannot see"):
            ask(judge_at(server.url, via="batch"), pairs(50))
        server.script = api
        api.finish(answered)
        assert None not in answers(judge_at(server.url, via="batch"), pairs(50))
    assert (len(api.batches), other_project.batches) == (1, [])


def test_a_batch_that_no_key_can_see_can_be_given_up():
    with serve(BatchApi()) as server:
        submitted(server)
        server.script = BatchApi()
        assert howhard("forget", "m", "--batches") == 0
        assert None not in answers(judge_at(server.url), pairs(50))


def test_a_batch_is_priced_by_what_the_probe_was_billed():
    api, usage = BatchApi(), {"usage": {"prompt_tokens": 100, "completion_tokens": 2000}}
    prices = {"input_price": 10, "output_price": 10, "max_cost": 2}
    with serve(lambda body, **call: api(body, **call) or sensible(body) | usage) as server:
        with pytest.raises(JudgeError, match="max_cost"):
            ask(judge_at(server.url, via="batch", **prices), pairs(200))
        assert not api.batches
