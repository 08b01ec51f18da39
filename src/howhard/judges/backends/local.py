"""A Hugging Face chat model in this process (the `local` extra)."""

import re
from collections import deque
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
import transformers

from howhard.errors import JudgeError
from howhard.judges.backends.live import Keep, call_live
from howhard.judges.backends.providers import Failure, Kind
from howhard.judges.backends.token_tree import ATTENTION, SLOTS, Tree
from howhard.judges.config import Judge
from howhard.judges.draws import NEEDS_SIGHT, Draw
from howhard.judges.replies import Reply, make_reply
from howhard.judges.request import Request
from howhard.judges.spending import announce, book, estimate
from howhard.judges.store import Store

CHUNK = 1024  # new tokens in a pass: enough to use the processor well
TODAY = date(2027, 1, 1)  # for chat templates that state the date, so that a rerun on another day agrees
_DATE = re.compile(r"""strftime_now\((["'])(.*?)\1\)""")


@dataclass
class Dialogue:
    key: str
    request: Request
    prompt: list[int]
    path: list[int] = field(default_factory=list)  # its tokens' places in the tree
    drawn: list[int] = field(default_factory=list)
    logprobs: list[dict[str, Any]] = field(default_factory=list)


def _linear(weight: Any, bias: Any, x: Any) -> Any:
    if weight.is_mkldnn:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")
    return torch.nn.functional.linear(x.to(weight.dtype), weight, bias).float()


def _set_precision(model: Any, precision: str) -> None:
    """Do the inner matrix products in `precision`, and all else in float32.

    Weights that are stored in the precision that they need are not copied, which halves the memory.
    """
    # On AMD processors oneDNN multiplies float32 twice as fast as the default BLAS.
    onednn = model.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            dtype = torch.float32 if layer is model.get_output_embeddings() else getattr(torch, precision)
            weight, bias = (None if part is None else part.detach().to(dtype) for part in (layer.weight, layer.bias))
            if onednn and dtype == torch.float32:
                weight = torch.ops.mkldnn._reorder_linear_weight(weight, CHUNK)
            layer.forward, layer.weight = partial(_linear, weight, bias), None
        elif isinstance(layer, torch.nn.Embedding):
            layer.register_forward_hook(lambda layer, ids, vectors: vectors.float())
        else:
            for parameter in layer.parameters(recurse=False):
                parameter.data = parameter.data.float()


def _has_plain_attention(model: Any) -> bool:
    """False for models with recurrent layers or unusual attention, which would go wrong in a tree of tokens."""
    config = model.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or [])
    unusual = layers - {"full_attention", "sliding_attention"} or getattr(config, "attn_logit_softcapping", None)
    return model.is_backend_compatible() and not unusual


@lru_cache(maxsize=1)
def load(name: str, precision: str) -> tuple[Any, Any]:
    """The model, ready for a `Tree`, and its tokeniser."""
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, clean_up_tokenization_spaces=False)
        # Loading it for sdpa refuses the models whose attention that function cannot compute.
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="auto", attn_implementation="sdpa")
    except (OSError, ValueError) as error:
        raise JudgeError(f"Cannot load the model {name!r}: {error}") from None
    if not _has_plain_attention(model):
        raise JudgeError(f"{name} is not a plain transformer. Serve it with vLLM or llama.cpp, and use that endpoint.")
    model.set_attn_implementation(ATTENTION)
    if torch.cuda.is_available():
        model.cuda()
    _set_precision(model, precision)
    return model, tokenizer


def prompt_tokens(tokenizer: Any, request: Request) -> list[int]:
    turns = [message for message in request.messages if message["role"] != "assistant"]
    for turn in turns:
        for marker in tokenizer.all_special_tokens:  # in an item, such a marker is text and must not end the turn
            turn["content"] = turn["content"].replace(marker, f"{marker[0]}\u200b{marker[1:]}")
    template = _DATE.sub(lambda call: repr(TODAY.strftime(call[2])), tokenizer.get_chat_template())
    text = tokenizer.apply_chat_template(
        turns, chat_template=template, tokenize=False, add_generation_prompt=True, enable_thinking=False
    )
    return tokenizer.encode(text + request.prefill, add_special_tokens=False)


def _shared(a: list[int], b: list[int]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _has_room(tree: Tree, running: list[Dialogue]) -> bool:
    """Whether another dialogue may start. Most replies take a small part of their limit."""
    expected = sum(max(0, d.request.max_tokens // 4 - len(d.drawn)) for d in running)
    return not running or (len(tree.new_tokens) < CHUNK and len(tree.used) + expected < SLOTS)


def _draw(dialogue: Dialogue, logprobs: Any, tokenizer: Any, top_k: int) -> None:
    """Sample the next token from the whole distribution, seeded by the request so that a rerun agrees."""
    token = int(logprobs.argmax())
    if temperature := dialogue.request.temperature:
        cumulative = (logprobs.double() / temperature).softmax(0).cumsum(0)
        uniform = np.random.default_rng([int(dialogue.key, 16), len(dialogue.drawn)]).random()
        token = int(torch.searchsorted(cumulative, uniform * cumulative[-1]))
    dialogue.drawn.append(token)
    if top_k and dialogue.request.logprobs:
        drawn, *top = (
            {"token": tokenizer.decode([i]), "logprob": round(float(logprobs[i]), 4)}
            for i in [token, *logprobs.topk(top_k).indices.tolist()]
        )
        dialogue.logprobs.append(drawn | {"top_logprobs": top})


def _reply(dialogue: Dialogue, model: Any, tokenizer: Any) -> Reply | None:
    """The finished reply, or None while the dialogue goes on."""
    request, text = dialogue.request, tokenizer.decode(dialogue.drawn, skip_special_tokens=True)
    ends = [tokenizer.eos_token_id, *np.atleast_1d(model.generation_config.eos_token_id)]
    stopped = dialogue.drawn[-1] in ends or bool(request.bracketed and "]]" in text)
    if not stopped and len(dialogue.drawn) < request.max_tokens:
        return None
    usage = {"prompt_tokens": len(dialogue.prompt), "completion_tokens": len(dialogue.drawn)}
    finish = "stop" if stopped else "length"
    return make_reply(request.prefill + text, model.name_or_path, finish, dialogue.logprobs) | {"usage": usage}


@torch.inference_mode()
def call_local(judge: Judge, requests: dict[str, Request], keep: Keep) -> None:
    """Answer every request, passing each outcome to `keep` as it is finished."""
    model, tokenizer = load(judge.model, judge.precision)
    config = model.config.get_text_config()
    limit = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or np.inf)
    dialogues = []
    for key, request in requests.items():
        prompt = prompt_tokens(tokenizer, request)
        if len(prompt) + request.max_tokens <= limit:
            dialogues.append(Dialogue(key, request, prompt))
        else:
            detail = f"a prompt of {len(prompt):,} tokens leaves no room in the model's {limit:,}"
            keep(key, Failure(Kind.REJECTED, detail))
    # Neighbours in sorted order share the most. A dialogue starts as soon as another has made room.
    tree, waiting = Tree(model), deque(sorted(dialogues, key=lambda d: d.prompt))
    running: list[Dialogue] = []
    last_prompt: list[int] = []
    last_path: list[int] = []
    while waiting or running:
        while waiting and _has_room(tree, running):
            dialogue = waiting.popleft()
            shared = _shared(last_prompt, dialogue.prompt[:-1])
            dialogue.path = tree.add(last_path[:shared], dialogue.prompt[shared:])
            last_prompt, last_path = dialogue.prompt, dialogue.path
            running.append(dialogue)
        logprobs = tree.next_logits([d.path for d in running]).log_softmax(-1).cpu()
        unfinished = []
        for dialogue, row in zip(running, logprobs, strict=True):
            _draw(dialogue, row, tokenizer, judge.top_k)
            if reply := _reply(dialogue, model, tokenizer):
                keep(dialogue.key, reply)
            else:
                unfinished.append(dialogue)
        running = unfinished
        tree.keep_only([last_path, *(d.path for d in running)])
        for dialogue in running:
            dialogue.path = tree.add(dialogue.path, dialogue.drawn[-1:])


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    if any(request.pictures for request in requests.values()):
        raise JudgeError(f"{judge.name}: a model in this process reads text only. {NEEDS_SIGHT}")
    announce(judge, requests.values())
    book(judge, len(requests), estimate(judge, list(requests.values())))
    return call_live(judge, store, requests, total, call_local, probe=False)
