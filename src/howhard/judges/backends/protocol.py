"""The OpenAI protocol as providers really speak it: the request's body, the key and the client."""

import base64
import os
import re
import ssl
from typing import TYPE_CHECKING, Any

from howhard.environment import certificates
from howhard.errors import JudgeError
from howhard.files.pictures import MARK
from howhard.judges.config import Judge
from howhard.judges.request import Request
from howhard.judges.spending import meter_of

if TYPE_CHECKING:
    import openai

# How each server is told to continue the last message: fields for that message, and for the body.
PREFILL: dict[str, tuple[dict[str, bool], dict[str, bool]]] = {
    "assistant": ({}, {}),
    "vllm": ({}, {"continue_final_message": True, "add_generation_prompt": False}),
    "deepseek": ({"prefix": True}, {}),
    "dashscope": ({"partial": True}, {}),
}
PLAIN_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-type", "content-length", "user-agent"}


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
    if not meter_of(judge).takes_temperature:
        del body["temperature"]
    if judge.thinking_switch:  # a reply that is begun cannot start with thinking
        body["chat_template_kwargs"] = {"enable_thinking": judge.thinking_tokens > 0 and not request.prefill}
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


def _spellings(character: str) -> str:
    """A pattern for a character of a key: as it is, or escaped as in JSON, a URL or HTML."""
    if character.isalnum():
        return character
    code = ord(character)
    return rf"(?:\\*{re.escape(character)}|(?i:\\+u{code:04x}|%{code:02x}|&#x0*{code:x};|&#0*{code};|&[a-z]+;))"


def redact(judge: Judge, text: str) -> str:
    """Servers echo keys. Placeholders such as `1` or `EMPTY` are no secret, and may be part of an answer."""
    key = api_key(judge)
    return re.sub("".join(map(_spellings, key)), "[key]", text) if len(key) >= 8 else text


def open_client(judge: Judge) -> "openai.OpenAI":
    import httpx2
    import openai  # slow to import, and a replay never needs it

    key = api_key(judge)

    def only_our_headers(request: Any) -> None:
        # The SDK adds credentials from OPENAI_* variables, whatever the host.
        for header in set(request.headers) - PLAIN_HEADERS - {"transfer-encoding"}:
            del request.headers[header]
        if key:
            request.headers["Authorization"] = f"Bearer {key}"

    trusted = certificates() if judge.base_url.startswith("https") else None
    try:
        http = openai.DefaultHttpxClient(
            follow_redirects=False,
            event_hooks={"request": [only_our_headers]},
            trust_env=not judge.on_this_machine,  # prompts for this machine never go to a proxy
            verify=ssl.create_default_context(cafile=trusted) if trusted else True,
        )
    except OSError as error:
        raise JudgeError(f"{judge.name}: the certificates in {certificates()} cannot be read ({error}).") from None
    except (ValueError, httpx2.InvalidURL):  # their message may show the proxy's password
        raise JudgeError(
            f"{judge.name}: HTTP_PROXY, HTTPS_PROXY or ALL_PROXY cannot be used. Write a proxy as "
            "http://HOST:PORT or socks5://HOST:PORT."
        ) from None
    return openai.OpenAI(
        api_key="set by the hook", base_url=judge.base_url, timeout=judge.timeout, max_retries=0, http_client=http
    )
