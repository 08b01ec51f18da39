"""The three ways to an answer: a live endpoint, a model in this process, and a recording.

The endpoint and the recorded replies are scripted. The error is the largest distance of a probability
from the one that the script, or `generate`, gives.
"""

import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.speed.jobs import OURS, Job
from howhard.agreement.elicitation import decode_replies, design, elicit_all, requests_for
from howhard.judges.asking import as_asked, ask
from howhard.judges.backends.protocol import open_client, request_body
from howhard.judges.config import choose_judges, scripted
from howhard.judges.decoding import decode
from howhard.judges.difficulty import judge_all
from howhard.judges.recordings import record, recorded
from howhard.study.settings import load_study
from tests.support.loopback import sensible, serve

STUDY = load_study("example")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
BATCH = 16  # prompts in one call of `generate`


@contextmanager
def empty_store():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HOWHARD_CACHE"] = folder
        yield Path(folder)


def sample(items, domains=("addition",)):
    numbers = np.random.default_rng(0).choice(np.arange(11, 999), (items + 2, 2), replace=False)
    one = pd.DataFrame({"item_id": map(str, range(items + 2)), "text": [f"{a} + {b}" for a, b in numbers]})
    one = one.assign(role=["example"] * 2 + ["judged"] * items, percent=50)
    return pd.concat([one.assign(domain=domain) for domain in domains])


def all_pairs(items):
    questions = design(sample(items), 0).query("format == 'pairwise' and shots == 'zero-shot'")
    return requests_for(questions, sample(items), STUDY)


def soft_values(judge, requests):
    with empty_store():
        return [one.soft for one in judge_all(judge, requests, ["pairwise"] * len(requests))]


def endpoint(small):
    with serve(latency=1) as server:
        requests = all_pairs(6 if small else 60)
        yield lambda: soft_values(choose_judges(None, {"model": "m", "base_url": server.url})[0], requests)


def sdk_loop(small):
    """The plain way to make many calls: the provider's client in as many threads as we use."""
    with serve(latency=1) as server:
        judge = choose_judges(None, {"model": "m", "base_url": server.url})[0]
        bodies = [request_body(judge, request) for request in all_pairs(6 if small else 60)]
        create = open_client(judge).chat.completions.create
        with ThreadPoolExecutor(judge.concurrency) as pool:
            yield lambda: list(pool.map(lambda body: decode(create(**body).model_dump(), "pairwise").soft, bodies))


def endpoint_error(values, small):
    requests = all_pairs(6 if small else 60)
    expected = [decode(sensible({"messages": r.messages, "logprobs": True}), "pairwise").soft for r in requests]
    return np.abs(np.subtract(values, expected)).max()


def _local_judge():
    return choose_judges("local", {"model": MODEL})[0]


def in_process(small):
    from howhard.judges.backends.local import load

    load(MODEL, "float32")
    requests = all_pairs(4 if small else 20)

    def first_tokens():
        with empty_store():
            draws = ask(_local_judge(), requests)
        tops = [draw.reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"] for draw in draws]
        return [np.exp(top[0]["logprob"]) for top in tops]

    yield first_tokens


@cache
def _plain_model():
    import torch
    import transformers

    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    return model, transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")


def _generate(requests):
    """For each, the probability of the likeliest first token, from one call that writes a digit and its brackets."""
    model, tokenizer = _plain_model()
    chats = [as_asked(_local_judge(), request).messages for request in requests]
    inputs = tokenizer.apply_chat_template(chats, continue_final_message=True, padding=True, return_tensors="pt")
    result = model.generate(**inputs, max_new_tokens=2, output_logits=True, return_dict_in_generate=True)
    return result.logits[0].softmax(-1).max(-1).values.tolist()


def generate(small):
    _plain_model()
    requests = all_pairs(4 if small else 20)
    yield lambda: [p for start in range(0, len(requests), BATCH) for p in _generate(requests[start : start + BATCH])]


def local_error(values, small):
    requests = all_pairs(4 if small else 20)
    return max(abs(values[i] - _generate([requests[i]])[0]) for i in range(0, len(requests), 10))


def _full_reply(request, top_k):
    """As an endpoint sends it: `top_k` candidates for every token, each with its bytes."""
    reply = sensible({"messages": request.messages, "logprobs": True})
    for token in reply["choices"][0]["logprobs"]["content"]:
        top = token["top_logprobs"]
        top += [{"token": f" x{i}", "logprob": -12 - i / 7} for i in range(top_k - len(top))]
        for entry in (token, *top):
            entry["bytes"] = list(entry["token"].encode())
    return reply


@contextmanager
def recordings(small):
    """Three judges with the top lists of the paper's three models."""
    items = sample(6 if small else 60, STUDY.domains)
    with empty_store() as folder:
        judges = [
            scripted(f"top{k}", lambda request, k=k: _full_reply(request, k), top_k=k, recordings=folder / str(k))
            for k in (10, 20, 5)
        ]
        for judge in judges:
            ask(judge, requests_for(design(items, 0), items, STUDY))
            record(judge, "study")
        yield items, judges


def replay(small):
    with recordings(small) as (items, judges):

        def replayed():
            questions = design(items, 0)
            return decode_replies(elicit_all(judges, questions, requests_for(questions, items, STUDY))).soft

        yield replayed


def parse_only(small):
    with recordings(small) as (_, judges):
        texts = [text for judge in judges for text in recorded(judge).values()]
    yield lambda: [float(len(json.loads(text))) for text in texts]


JOBS = [
    Job("endpoint", "1,770 pairs, 1 s latency", {OURS: endpoint, "SDK loop": sdk_loop}, endpoint_error, 1e-9, 60),
    Job(
        "in-process",
        "all pairs of 20 items, 135M model",
        {OURS: in_process, "batched generate": generate},
        local_error,
        1e-3,
        120,
    ),
    Job(
        "replay",
        "21,960 requests for each of three judges",
        {OURS: replay, "json, parsing only": parse_only},
        lambda values, small: np.isnan(values).mean(),
        0,
        60,
    ),
]
