"""Replies as patches to their prompts, so that a recording can be shared without the items that they repeat."""

import json
from difflib import SequenceMatcher

from howhard.judges.replies import Reply, choice_of, text_of
from howhard.judges.request import Request

SHORTEST = 12  # characters; a shorter match with the prompt is a word or two
Patch = list[str | list[int]]  # new text, or the start and end of a piece of the prompt


def _pieces(text: str, prompt: str) -> Patch:
    """The text, with a reference in the place of everything that it shares with the prompt."""
    start, at, size = SequenceMatcher(None, prompt, text, autojunk=False).find_longest_match()
    if size < SHORTEST:
        return [text] if text else []
    return [*_pieces(text[:at], prompt), [start, start + size], *_pieces(text[at + size :], prompt)]


def patched(reply: Reply, request: Request) -> str:
    """The reply as JSON text that only the holder of the request can read whole."""
    emptied = choice_of(reply) | {"message": {"role": "assistant", "content": None}}
    return json.dumps({"patch": _pieces(text_of(reply), request.user)} | reply | {"choices": [emptied]})


def restored(text: str, request: Request) -> str:
    """A recorded reply's JSON text, with its patch applied if it has one."""
    if not text.startswith('{"patch"'):
        return text
    reply = json.loads(text)
    pieces = [piece if isinstance(piece, str) else request.user[slice(*piece)] for piece in reply.pop("patch")]
    choice_of(reply)["message"]["content"] = "".join(pieces)
    return json.dumps(reply)
