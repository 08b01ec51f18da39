"""The parts of a chat reply that every reader needs, and replies made here."""

import math
import re
from typing import Any

Reply = dict[str, Any]  # an OpenAI chat completion
UNMEASURED = -9999.0  # what providers report for a token whose probability they did not keep
BRACKETS = re.compile(r"\[\[\s*([^\[\]]*?)\s*\]\]", re.ASCII)  # an answer, as in [[0.5]]
LONGEST_VERDICT = 300  # characters; a reply with [[x]] that goes on for longer is working something out
_THINKING_STARTS = re.compile(r"<(?:think|thinking|thought)>|\[THINK\]|<\|channel\|>analysis")
_THINKING_ENDS = re.compile(r"</(?:think|thinking|thought)>|\[/THINK\]|<\|channel\|>final<\|message\|>")
# Finish reasons of a blocked answer. All but the first two are Gemini's.
_BLOCKED = re.compile(r"content_filter|refusal|safety|recitation|blocklist|prohibited_content|spii", re.IGNORECASE)


def make_reply(
    text: str | None, model: str, finish_reason: str = "stop", tokens: list[dict[str, Any]] | None = None
) -> Reply:
    """A chat completion for an answer that did not come from an endpoint."""
    choice = {
        "message": {"role": "assistant", "content": text},
        "finish_reason": finish_reason,
        "logprobs": {"content": tokens} if tokens else None,
    }
    return {"model": model, "choices": [choice]}


def scripted_reply(*tokens: str | dict[str, float]) -> Reply:
    """A made-up reply for a worked case: each token is certain, or a top list whose first entry was drawn."""
    tops = [{token: 1.0} if isinstance(token, str) else token for token in tokens]
    lists = [[{"token": t, "logprob": math.log(p) if p else UNMEASURED} for t, p in top.items()] for top in tops]
    scored = [top[0] | {"top_logprobs": top} for top in lists]
    return make_reply("".join(next(iter(top)) for top in tops), "scripted", tokens=scored)


def choice_of(reply: Reply) -> dict[str, Any]:
    return (reply.get("choices") or [{}])[0]


def is_cut_off(reply: Reply) -> bool:
    """Whether the reply ends because it reached its limit of tokens."""
    return choice_of(reply).get("finish_reason") == "length"


def continued(prefill: str, text: str) -> str:
    """The whole answer: some servers repeat the prefill, others send only what follows it."""
    return text if text.lstrip().startswith(prefill) else prefill + text


def text_of(reply: Reply, prefill: str = "") -> str:
    text = (choice_of(reply).get("message") or {}).get("content")
    return continued(prefill, text) if isinstance(text, str) and text else ""


def answer_of(reply: Reply, prefill: str = "") -> str:
    """The reply's text without the model's thinking. Thinking that was never finished holds no answer."""
    *thoughts, after_thinking = _THINKING_ENDS.split(text_of(reply, prefill))
    # Some chat templates open the thinking in the prompt, so that the reply has no tag at all.
    if is_cut_off(reply) and not thoughts and len(after_thinking) > LONGEST_VERDICT and BRACKETS.search(after_thinking):
        return ""
    return _THINKING_STARTS.split(after_thinking)[0]


def tokens_of(reply: Reply) -> list[dict[str, Any]]:
    return (choice_of(reply).get("logprobs") or {}).get("content") or []


def is_refusal(reply: Reply) -> bool:
    choice = choice_of(reply)
    return bool(_BLOCKED.match(str(choice.get("finish_reason"))) or (choice.get("message") or {}).get("refusal"))


def usage_of(reply: Reply) -> tuple[int, int] | None:
    """The prompt and reply tokens that the judge reported, if it did. Thinking may show only in the total."""
    try:
        usage = reply["usage"]
        prompt, written, total = (int(usage.get(f"{part}_tokens") or 0) for part in ("prompt", "completion", "total"))
    except (KeyError, AttributeError, TypeError, ValueError):
        return None
    return (prompt, max(written, total - prompt)) if prompt > 0 else None


def has_probabilities(reply: Reply) -> bool:
    """False without log-probabilities, and for servers whose top lists are empty or all 0 and -9999."""
    lists = [token.get("top_logprobs") or [] for token in tokens_of(reply)]
    for top in lists:
        for entry in top:
            if UNMEASURED < (entry.get("logprob") or 0) < 0:
                return True
    # A model that is sure, behind a server that prunes light candidates, leaves one entry at 0.
    return bool(lists) and all(len(top) == 1 and top[0].get("logprob") == 0 for top in lists)
