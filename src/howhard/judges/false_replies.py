"""Replies that look like answers and are none: a notice of an outage, or the answer to half a prompt."""

import re

from howhard.judges.replies import Reply, text_of, usage_of
from howhard.judges.request import Request

_OUTAGE = re.compile(
    r"(server|service|system|model)s? (is |are )?(currently |temporarily |too )?(busy|overloaded|unavailable)"
    r"|try again later|too many requests|rate limit (exceeded|reached)|服务器?繁忙|系统繁忙",
    re.IGNORECASE,
)
# Tokenisers take a token for at most three digits, three Chinese, Japanese or Korean signs, or one word.
_PIECE = re.compile(r"\d{1,3}|[\u3040-\u9fff\uac00-\ud7af]{1,3}|[^\s\d]+")
SMALLEST_CONTEXT = 500  # a lower count is a server's way of counting, and no cut


def outage(reply: Reply) -> str:
    """What is wrong with a reply whose whole text is a notice such as "The service is busy", or ""."""
    text = text_of(reply).strip()
    is_notice = len(text) < 200 and "\n" not in text and "[[" not in text and _OUTAGE.search(text)
    return f"the server answered {text!r}" if is_notice else ""


def cut_prompt(request: Request, reply: Reply) -> str:
    """What is wrong with a reply that counts fewer prompt tokens than any tokeniser would make, or ""."""
    read, _ = usage_of(reply) or (0, 0)
    if read < SMALLEST_CONTEXT or reply["usage"].get("cache_read_input_tokens"):  # those may not be in the count
        return ""
    least = len(_PIECE.findall(f"{request.system} {request.user}"))
    if read >= 0.9 * least:
        return ""
    return (
        f"the server cut a prompt of over {least:,} tokens to {read:,}: give the model a longer context "
        "(in Ollama, OLLAMA_CONTEXT_LENGTH)"
    )
