"""What a response means. Providers word the same fault in many ways, and one table here sorts them."""

import json
import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

from howhard.judges.replies import Reply, choice_of, is_refusal, make_reply, text_of


class Kind(Enum):
    """The kinds of failure. Each value is how a message names it."""

    BLOCKED = "blocked by a content filter"  # stored as a refusal
    TOO_FAST = "the server is busy"  # tried again, with fewer calls at once
    PASSING = "the call failed"  # tried again
    NO_TEMPERATURE = "the model takes no temperature"  # tried again without one
    REJECTED = "the request was rejected"  # missing in this run
    NO_CREDIT = "the quota or credit is used up"  # this and the next two stop the run
    WRONG_KEY = "the key is missing, wrong or not allowed"
    UNKNOWN_MODEL = "the model or the URL is unknown"


# Each pattern is sought in "STATUS ERROR-AS-JSON", whatever the case, and the first that is found decides.
FORMS = [
    (Kind.BLOCKED, r"content_filter\b|content_policy_violation"),  # Azure, OpenAI
    (Kind.BLOCKED, r"flagged as potentially violating"),  # OpenAI's reasoning models
    (Kind.BLOCKED, r"prohibited_content"),  # Gemini
    (Kind.BLOCKED, r"blocked by content filtering"),  # Anthropic
    (Kind.BLOCKED, r"content exists risk"),  # DeepSeek
    (Kind.BLOCKED, r"blocked by guardrail"),  # Mistral
    (Kind.BLOCKED, r"data_?inspection_?failed"),  # Qwen
    (Kind.BLOCKED, r"^403 .*flagged_input"),  # OpenRouter
    (Kind.TOO_FAST, r"^402 .*in.flight"),  # OpenRouter holds back credit for each call that is under way
    (Kind.TOO_FAST, r"capacity exceeded"),  # Mistral
    (Kind.NO_CREDIT, r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded"),  # OpenAI
    (Kind.NO_CREDIT, r"credits are depleted|^429 .*quotaId\W+\w*PerDay"),  # Gemini
    (Kind.NO_CREDIT, r"credit balance is too low|specified API usage limits"),  # Anthropic
    (Kind.NO_CREDIT, r"arrearage|FreeTierOnly"),  # Qwen
    (Kind.NO_CREDIT, r"^402 |free-models-per-day|^403 .*key limit exceeded"),  # DeepSeek, OpenRouter
    (Kind.WRONG_KEY, r"^40[13] |API_KEY_INVALID|valid API key"),  # Gemini's is a 400
    (Kind.UNKNOWN_MODEL, r"^404 |model_not_found|model not exist|invalid_model"),  # DeepSeek's and Mistral's are 400
    (Kind.NO_TEMPERATURE, r"^4(00|22) (?=.*temperature).*(support|deprecated|allowed)"),  # reasoning models
    (Kind.TOO_FAST, r"^(408|429|503|504|524|529) "),  # 503 is a full queue on local servers, and 529 at Anthropic
    (Kind.PASSING, r"^(200|409|5\d\d) "),
]
BROKEN_OFF = {"error", "insufficient_system_resource", "aborted", "abort"}  # finish reasons


@dataclass(frozen=True)
class Failure:
    """A call that brought no reply. It is never stored, so the next run asks again."""

    kind: Kind
    detail: str
    status: int = 0  # 0 if no response came
    wait: float = 0.0  # the seconds that the server asks for
    billed: bool = False  # the model may have worked on it
    reply: Reply | None = None  # what came in place of an answer, which may say what it cost

    @property
    def passing(self) -> bool:
        """Whether another attempt may succeed."""
        return self.kind in (Kind.TOO_FAST, Kind.PASSING)

    @property
    def fatal(self) -> bool:
        """Whether every other call would fail too."""
        return self.kind in (Kind.NO_CREDIT, Kind.WRONG_KEY, Kind.UNKNOWN_MODEL)

    @property
    def cause(self) -> str:
        return f"{self.kind.value} ({self.detail})" if self.fatal else self.detail


def _is_completion(body: Any) -> bool:
    choices = body.get("choices") if isinstance(body, dict) else None
    return isinstance(choices, list) and bool(choices) and isinstance(choices[0], dict) and not body.get("error")


def _are_tokens(tokens: Any) -> bool:
    """Whether this is a list of tokens in the protocol's form, and their top lists are too."""
    return isinstance(tokens, list) and all(
        isinstance(token, dict)
        and isinstance(token.get("token"), str)
        and isinstance(token.get("logprob"), int | float | None)
        and (not token.get("top_logprobs") or _are_tokens(token["top_logprobs"]))
        for token in tokens
    )


def _in_usual_form(reply: Reply) -> Reply:
    """The reply with its text as one string, and without parts of a form that nothing can read."""
    choice = choice_of(reply)
    message = choice["message"] if isinstance(choice.get("message"), dict) else {}
    if isinstance(parts := message.get("content"), list):  # Mistral sends thinking and text as parts
        texts = [str(part.get("text", "")) for part in parts if isinstance(part, dict) and part.get("type") == "text"]
        message = message | {"content": "".join(texts), "parts": parts}
    logprobs = choice.get("logprobs")
    readable = isinstance(logprobs, dict) and _are_tokens(logprobs.get("content"))
    finish = str(choice.get("finish_reason") or "stop")
    finish = "length" if finish.lower() in ("model_length", "max_tokens") else finish
    usual = {"message": message, "logprobs": logprobs if readable else None, "finish_reason": finish}
    return reply | {"choices": [choice | usual]}


def _from_completion(body: Reply) -> Reply | Failure:
    reply = _in_usual_form(body)
    finish = choice_of(reply)["finish_reason"]
    if finish not in BROKEN_OFF and (text_of(reply) or is_refusal(reply) or finish == "length"):
        return reply
    detail = f"an empty or broken-off reply (finish reason {finish})"
    return Failure(Kind.PASSING, detail, 200, billed=True, reply=reply)


def interpret(status: int, body: Any, passing_codes: tuple[str, ...] = (), wait: float = 0.0) -> Reply | Failure:
    """A reply to store (a refusal is one), or the kind of failure. The SDK validates none of this.

    `wait` is how long the response's headers ask the client to wait.
    """
    if status == 200 and _is_completion(body):
        return _from_completion(body)
    body = body[0] if isinstance(body, list) and body else body  # Gemini wraps its errors in a list
    error = body.get("error", body) if isinstance(body, dict) else body
    error = error if isinstance(error, dict) else {"message": error}
    message = " ".join(str(error.get("message") or error.get("detail") or "no message").split())[:300]
    if status == 200 and isinstance(error.get("code"), int):  # OpenRouter puts errors in a 200
        status = error["code"]

    said = f"{status} {json.dumps(error)}"
    kind = next((kind for kind, form in FORMS if re.search(form, said, re.IGNORECASE)), Kind.REJECTED)
    if {str(error.get("code")), str(error.get("type"))} & set(passing_codes) or (status == 402 and wait):
        kind = Kind.TOO_FAST
    if kind is Kind.BLOCKED:
        return make_reply(None, "", "content_filter") | {"blocked": message}
    if delay := re.search(r'"retryDelay": "(\d+(?:\.\d+)?)s"', said):  # Gemini names its wait in the body
        wait = max(wait, float(delay[1]))
    place = {0: "", 200: "a 200 that is no chat completion: "}.get(status, f"HTTP {status}: ")
    # A gateway that gives up waiting does not stop the model behind it.
    return Failure(kind, place + message, status, wait, billed=status in (200, 504, 524))
