"""A Hugging Face chat model in this process (the `local` extra).

Prompts that share a start share its computation: a chunk of prompts is merged into a tree of tokens,
and the tree goes through the model as one sequence in which each token sees only its ancestors.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
import transformers

from howhard.errors import JudgeError
from howhard.judges.backends.live import Keep, call_live
from howhard.judges.backends.providers import Failure, Kind
from howhard.judges.config import Judge
from howhard.judges.draws import NEEDS_SIGHT, Draw
from howhard.judges.request import Reply, Request, make_reply
from howhard.judges.spending import announce, book, estimate
from howhard.judges.store import Store

CHUNK = 1024  # new tokens in a tree: enough to use the processor well, few enough that attention stays cheap


@dataclass
class Dialogue:
    key: str
    request: Request
    prompt: list[int]
    path: list[int] = field(default_factory=list)  # its tokens' places in the tree
    drawn: list[int] = field(default_factory=list)
    logprobs: list[dict[str, Any]] = field(default_factory=list)


class Tree:
    """Tokens whose keys and values are cached, and new ones that wait for the next pass."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.cache = transformers.DynamicCache()
        self.tokens: list[int] = []
        self.paths: list[list[int]] = []  # for each token, its ancestors and itself

    def add(self, path: list[int], tokens: list[int]) -> list[int]:
        for token in tokens:
            path = [*path, len(self.tokens)]
            self.tokens.append(token)
            self.paths.append(path)
        return path

    def prune(self, size: int) -> None:
        """Keep the first `size` tokens."""
        if surplus := self.cache.get_seq_length() - size:
            self.cache.crop(-surplus)
        del self.tokens[size:], self.paths[size:]

    def next_logits(self, leaves: list[int]) -> Any:
        done = self.cache.get_seq_length()
        sees = np.zeros((len(self.tokens) - done, len(self.tokens)), dtype=bool)
        for row, path in enumerate(self.paths[done:]):
            sees[row, path] = True
        tensor = partial(torch.as_tensor, device=self.model.device)
        return self.model(
            input_ids=tensor([self.tokens[done:]]),
            position_ids=tensor([[len(path) - 1 for path in self.paths[done:]]]),
            attention_mask=tensor(sees)[None, None],
            cache=self.cache,
            logits_to_keep=tensor([leaf - done for leaf in leaves]),
        ).logits[0]


def _linear(weight: Any, bias: Any, x: Any) -> Any:
    x = x.to(weight.dtype)
    if weight.is_mkldnn:
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "").float()
    return torch.nn.functional.linear(x, weight, bias).float()


@lru_cache(maxsize=1)
def load(name: str, precision: str) -> tuple[Any, Any]:
    """The model and its tokeniser. `precision` is that of the inner matrix products; all else is float32."""
    transformers.logging.disable_progress_bar()
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32, attn_implementation="sdpa")
    except (OSError, ValueError) as error:
        raise JudgeError(f"Cannot load the model {name!r}: {error}") from None
    if torch.cuda.is_available():
        model.cuda()
    # On AMD processors oneDNN multiplies twice as fast as the default BLAS.
    onednn = model.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    onednn &= precision == "float32" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            dtype = torch.float32 if layer is model.get_output_embeddings() else getattr(torch, precision)
            weight, bias = (None if part is None else part.detach().to(dtype) for part in (layer.weight, layer.bias))
            weight = torch.ops.mkldnn._reorder_linear_weight(weight, CHUNK) if onednn else weight
            layer.forward, layer.weight = partial(_linear, weight, bias), None
    return model, tokenizer


def prompt_tokens(tokenizer: Any, request: Request) -> list[int]:
    turns = [message for message in request.messages if message["role"] != "assistant"]
    for turn in turns:
        for marker in tokenizer.all_special_tokens:  # in an item, such a marker is text and must not end the turn
            turn["content"] = turn["content"].replace(marker, f"{marker[0]}\u200b{marker[1:]}")
    text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True, enable_thinking=False)
    return tokenizer.encode(text + request.prefill, add_special_tokens=False)


def _shared(a: list[int], b: list[int]) -> int:
    return next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _chunks(dialogues: list[Dialogue]) -> Iterator[list[Dialogue]]:
    """Neighbours in sorted order share the most."""
    chunk: list[Dialogue] = []
    size = 0
    for dialogue in sorted(dialogues, key=lambda d: d.prompt):
        if size > CHUNK:
            yield chunk
            chunk, size = [], 0
        size += len(dialogue.prompt) - _shared(dialogue.prompt, chunk[-1].prompt if chunk else [])
        size += 1 + dialogue.request.max_tokens // 8
        chunk.append(dialogue)
    yield chunk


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
    tree, trunk = Tree(model), list[int]()
    for chunk in _chunks(dialogues):
        # The first prompt of the last chunk lies in order at the start of the cache: keep what all share.
        kept = min((_shared(trunk, d.prompt[:-1]) for d in chunk), default=0)
        tree.prune(kept)
        previous, path = trunk[:kept], list(range(kept))
        for dialogue in chunk:
            shared = _shared(previous, dialogue.prompt)
            previous, dialogue.path = dialogue.prompt, tree.add(path[:shared], dialogue.prompt[shared:])
            path = dialogue.path
        trunk = chunk[0].prompt if chunk else []
        while chunk:
            logprobs = tree.next_logits([d.path[-1] for d in chunk]).log_softmax(-1).cpu()
            unfinished = []
            for dialogue, row in zip(chunk, logprobs, strict=True):
                _draw(dialogue, row, tokenizer, judge.top_k)
                if reply := _reply(dialogue, model, tokenizer):
                    keep(dialogue.key, reply)
                else:
                    dialogue.path = tree.add(dialogue.path, dialogue.drawn[-1:])
                    unfinished.append(dialogue)
            chunk = unfinished


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    if any(request.pictures for request in requests.values()):
        raise JudgeError(f"{judge.name}: a model in this process reads text only. {NEEDS_SIGHT}")
    announce(judge, requests.values())
    book(judge, len(requests), estimate(judge, list(requests.values())))
    return call_live(judge, store, requests, total, call_local, probe=False)
