"""The OpenAI protocol as providers really speak it: the request's body, the client, and what a response means."""

import base64
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from howhard.errors import JudgeError
from howhard.files.pictures import MARK
from howhard.judges.config import Judge
from howhard.judges.request import Reply, Request, choice_of, is_refusal, make_reply, text_of

if TYPE_CHECKING:
    import openai

# How each server is told to continue the last message: fields for that message, and for the body.
PREFILL: dict[str, tuple[dict[str, bool], dict[str, bool]]] = {
    "assistant": ({}, {}),
    "vllm": ({}, {"continue_final_message": True, "add_generation_prompt": False}),
    "deepseek": ({"prefix": True}, {}),
    "dashscope": ({"partial": True}, {}),
}
QUOTA_CODES = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "Arrearage",
}
FILTER_CODES = {"content_filter", "data_inspection_failed"}
BROKEN_OFF = {"error", "insufficient_system_resource", "aborted"}
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}


@dataclass(frozen=True)
class Failure:
    """A call that brought no reply. It is never stored, so the next run asks again."""

    cause: str
    status: int = 0
    passing: bool = False  # worth another attempt now
    fatal: bool = False  # every other call would fail too
    wait: float = 0.0


def _with_pictures(request: Request) -> list[dict[str, Any]]:
    """The user's turn in parts, with each picture after the first place that names it.

    Only that turn can hold pictures, so those of the system part come first in it.
    """
    named_above = "".join(match[0] for match in MARK.finditer(request.system))
    text, parts = named_above + request.user, list[dict[str, Any]]()
    for path in request.pictures:
        before, mark, text = text.partition(f"[picture {path.stem}]")
        url = f"data:image/{path.suffix[1:]};base64,{base64.b64encode(path.read_bytes()).decode()}"
        parts += [{"type": "text", "text": before + mark}, {"type": "image_url", "image_url": {"url": url}}]
    return [*parts, {"type": "text", "text": text}] if text.strip() else parts


def request_body(judge: Judge, request: Request) -> dict[str, Any]:
    """What is sent, live and in a batch alike."""
    messages: list[dict[str, Any]] = list(request.messages)
    if request.pictures:
        next(message for message in messages if message["role"] == "user")["content"] = _with_pictures(request)
    body = {
        "model": judge.model,
        "messages": messages,
        "temperature": request.temperature,
        judge.token_limit_field: request.max_tokens + judge.thinking_tokens,
    }
    if request.logprobs and judge.has_logprobs:
        body |= {"logprobs": True, "top_logprobs": judge.top_k}
    if request.prefill:
        on_message, on_body = PREFILL[judge.prefill]
        messages[-1] |= on_message
        body |= on_body
    return body | judge.extra_body


def api_key(judge: Judge) -> str:
    """The key in the judge's own variable; a judge that names none sends none."""
    key = os.environ.get(judge.api_key_env, "").strip() if judge.api_key_env else ""
    if judge.api_key_env and not key:
        raise JudgeError(f"{judge.name}: the environment variable {judge.api_key_env} holds no key.")
    if not (key.isascii() and key.isprintable()):
        raise JudgeError(f"{judge.name}: {judge.api_key_env} holds a line break or a character that no key has.")
    return key


def redact(judge: Judge, text: str) -> str:
    """Servers echo keys. Placeholders such as `1` or `EMPTY` are no secret, and may be part of an answer."""
    key = api_key(judge)
    return text.replace(key, "[key]") if len(key) >= 8 else text


def open_client(judge: Judge) -> "openai.OpenAI":
    import openai  # slow to import, and a replay never needs it

    key = api_key(judge)

    def only_our_headers(request: Any) -> None:
        # The SDK adds credentials from OPENAI_* variables, whatever the host.
        for header in set(request.headers) - PLAIN_HEADERS - {"transfer-encoding"}:
            del request.headers[header]
        if key:
            request.headers["Authorization"] = f"Bearer {key}"

    http = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [only_our_headers]})
    return openai.OpenAI(
        api_key="set by the hook", base_url=judge.base_url, timeout=judge.timeout, max_retries=0, http_client=http
    )


def _is_completion(body: Any) -> bool:
    choices = body.get("choices") if isinstance(body, dict) else None
    return isinstance(choices, list) and bool(choices) and isinstance(choices[0], dict) and not body.get("error")


def interpret(status: int, body: Any, passing_codes: tuple[str, ...] = ()) -> Reply | Failure:
    """A reply to store (a refusal is one), or the kind of failure. The SDK validates none of this."""
    if status == 200 and _is_completion(body):
        finish = choice_of(body).get("finish_reason")
        if finish not in BROKEN_OFF and (text_of(body) or is_refusal(body) or finish == "length"):
            return body
        return Failure(f"an empty or broken-off reply (finish reason {finish})", status, passing=True)

    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its errors in a list
    error = body.get("error", body) if isinstance(body, dict) else body
    error = error if isinstance(error, dict) else {"message": error}
    code, message = error.get("code"), " ".join(str(error.get("message") or "no message").split())[:300]
    codes = {str(code), str(error.get("type"))} - set(passing_codes)
    status = code if status == 200 and isinstance(code, int) else status  # OpenRouter puts errors in a 200

    if codes & FILTER_CODES or (status == 403 and "flagged_input" in str(error.get("metadata"))):
        return make_reply(None, "", "content_filter") | {"blocked": message}
    if codes & QUOTA_CODES or status == 402:
        return Failure(f"the quota or credit is used up (HTTP {status}: {message})", status, fatal=True)
    if status in (401, 403):
        return Failure(f"the key is missing, wrong or not allowed (HTTP {status}: {message})", status, fatal=True)
    if status == 404 or "model_not_found" in codes:
        return Failure(f"the model or the URL is unknown (HTTP {status}: {message})", status, fatal=True)
    if status == 200:
        return Failure(f"a 200 that is no chat completion ({message})", status, passing=True)
    return Failure(f"HTTP {status}: {message}", status, passing=status in (408, 409, 429) or status >= 500)
