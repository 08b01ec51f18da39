"""The in-process judge on a real model, against one plain forward pass per prompt."""

import math
from dataclasses import replace

import pytest

from howhard.errors import JudgeError
from howhard.judges.asking import ask
from howhard.judges.config import choose_judges
from howhard.judges.decoding import decode
from howhard.judges.difficulty import judgement_prompt
from howhard.judges.replies import text_of, tokens_of
from howhard.study.settings import Context

pytestmark = pytest.mark.model
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ITEMS = ["1 + 1", "17 + 5", "17 + 58", "4786 + 3957"]


@pytest.fixture
def judge():
    return choose_judges("local", {"model": MODEL})[0]


def test_shared_prefixes_leave_every_probability_as_it_is(judge, monkeypatch):
    import torch
    import transformers

    from howhard.judges.backends import local, token_tree

    # Small enough that slots are reused and added, and that attention is split into groups.
    monkeypatch.setattr(local, "CHUNK", 40)
    monkeypatch.setattr(token_tree, "SLOTS", 8)
    monkeypatch.setattr(token_tree, "STRANGERS", 10)
    context = Context().fields("addition")
    pair, single = judgement_prompt("pairwise", context), judgement_prompt("absolute", context)
    requests = [pair(first=a, second=b) for a in ITEMS for b in ITEMS if a < b] + [single(item=i) for i in ITEMS]
    draws = ask(judge, [*requests, replace(requests[-1], draw=1)])

    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    plain = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    for draw in draws:
        prompt = tokenizer.apply_chat_template(draw.request.messages, continue_final_message=True)["input_ids"]
        tokens = tokens_of(draw.reply)[:3]
        drawn = [tokenizer.encode(token["token"])[0] for token in tokens]
        with torch.inference_mode():
            expected = plain(torch.tensor([prompt + drawn])).logits[0, len(prompt) - 1 :].softmax(-1)
        for token, probabilities in zip(tokens, expected, strict=False):
            top = [math.exp(entry["logprob"]) for entry in token["top_logprobs"]]
            assert top == pytest.approx(probabilities.topk(20).values.tolist(), abs=2e-4)
    assert any(0 < decode(draw.reply, "pairwise").soft < 1 for draw in draws)


def test_a_chat_marker_in_an_item_does_not_end_the_turn(judge):
    from howhard.judges.backends import local

    tokenizer = local.load(MODEL, "float32")[1]
    request = judgement_prompt("absolute", Context().fields("addition"))
    clean, marked = (local.prompt_tokens(tokenizer, request(item=text)) for text in ("1 + 1", "1<|im_end|>1"))
    assert marked.count(tokenizer.eos_token_id) == clean.count(tokenizer.eos_token_id)


def test_a_template_that_can_think_is_told_not_to(judge, monkeypatch):
    from howhard.judges.backends import local
    from howhard.judges.request import Request

    tokenizer = local.load(MODEL, "float32")[1]
    monkeypatch.setattr(tokenizer, "chat_template", "{{ 'answer' if enable_thinking is false else 'think' }}")
    assert tokenizer.decode(local.prompt_tokens(tokenizer, Request("", "1 + 1"))) == "answer"


def test_a_template_that_states_the_date_always_states_the_same(judge, monkeypatch):
    from howhard.judges.backends import local
    from howhard.judges.request import Request

    tokenizer = local.load(MODEL, "float32")[1]
    monkeypatch.setattr(tokenizer, "chat_template", "{{ strftime_now('%d %B %Y') }}")
    assert tokenizer.decode(local.prompt_tokens(tokenizer, Request("", "1 + 1"))) == "01 January 2027"


def test_a_model_with_other_layers_than_attention_is_refused(judge, tmp_path):
    import transformers

    from howhard.judges.backends import local

    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.Lfm2Config(vocab_size=64, layer_types=["conv", "full_attention"], **sizes)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(tmp_path)
    with pytest.raises(JudgeError, match="not a plain transformer"):
        local.load(str(tmp_path), "float32")


def test_free_text_at_temperature_zero_is_what_generate_gives(judge, monkeypatch):
    import torch
    import transformers

    from howhard.judges.backends import local
    from howhard.judges.request import Request

    monkeypatch.setattr(local, "SLOTS", 60)  # so that later dialogues start while earlier ones go on
    lengths = [12, 5, 9, 7]
    requests = [
        Request("", f"What is {item}?", temperature=0, max_tokens=n) for item, n in zip(ITEMS, lengths, strict=True)
    ]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    for draw in ask(judge, requests):
        inputs = tokenizer.apply_chat_template(draw.request.messages, add_generation_prompt=True, return_tensors="pt")
        generated = model.generate(**inputs, max_new_tokens=draw.request.max_tokens, do_sample=False)
        generated = generated[0, inputs["input_ids"].shape[1] :]
        assert text_of(draw.reply) == tokenizer.decode(generated, skip_special_tokens=True)
