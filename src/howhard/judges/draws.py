"""A request with what came of it, and the signs that a judge's replies are of no use."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from howhard.errors import JudgeError, NoProbabilities
from howhard.judges.config import Judge
from howhard.judges.prompts import phrase
from howhard.judges.replies import (
    Reply,
    answer_of,
    choice_of,
    has_probabilities,
    is_cut_off,
    is_refusal,
    text_of,
    tokens_of,
    usage_of,
)
from howhard.judges.request import Request
from howhard.judges.store import open_store

NEEDS_SIGHT = "These items have pictures, and are never judged on their words alone. Name a model that can see."


class Draw(NamedTuple):
    """The reply is kept as text: parsed, a study's top lists would take gigabytes."""

    request: Request
    raw: str | None = None  # None if the call failed
    value: Any = None  # the parsed answer, or None
    scored: bool = False  # it has usable log-probabilities
    usage: tuple[int, int] | None = None
    seconds: float | None = None
    asked_for_logprobs: bool = False  # when the reply was obtained, which may be in another run
    model: str = ""  # the model that answered, as the reply names it

    @property
    def reply(self) -> Reply | None:
        return None if self.raw is None else from_json(self.raw)

    @property
    def unusable(self) -> bool:
        """Whether a reply came that holds no answer. A failed call has no reply, and the next run repeats it."""
        return self.raw is not None and self.value is None


def drawn(request: Request, raw: str) -> Draw:
    """The draw of a stored reply. One that is damaged counts as never given."""
    try:
        reply = from_json(raw)
    except ValueError:
        return Draw(request)
    answer = answer_of(reply, request.prefill)
    if request.tasks and is_cut_off(reply):
        answer = answer.rpartition("\n")[0]  # the last line may end in half a number
    notes = reply.get("seconds"), reply.get("asked_for_logprobs", False), str(reply.get("model") or "")
    return Draw(request, raw, request.parse(answer), has_probabilities(reply), usage_of(reply), *notes)


def lacks_probabilities(judge: Judge, draw: Draw) -> bool:
    return not draw.scored and draw.request.logprobs and draw.value is not None and judge.has_logprobs


def check_probabilities(judge: Judge, draws: Sequence[Draw]) -> None:
    """Stop if most answers that were asked for with log-probabilities came without."""
    wanted = [draw for draw in draws if draw.value is not None and draw.request.logprobs]
    if 2 * len(lacking := [draw for draw in wanted if lacks_probabilities(judge, draw)]) > len(wanted):
        what = "usable log-probabilities (all 0 or -9999, or no top lists)"
        what = what if tokens_of(lacking[0].reply or {}) else "log-probabilities"
        raise NoProbabilities(
            f"{judge.name}: the server gives no {what}. Set top_k = 0 (--top-k 0) for hard answers alone, "
            "and absolute_draws or pairwise_draws for sampled soft ones.",
            judge.name,
        )


def check_sight(judge: Judge, request: Request, reply: Reply) -> None:
    """Stop if the judge says that it got no pictures: some servers drop them without an error."""
    if request.pictures and answer_of(reply).strip(" *.\n").upper() == phrase("no_pictures"):
        raise JudgeError(f"{judge.name} says that it cannot see the pictures. {NEEDS_SIGHT}")


def check_usable(judge: Judge, draws: Sequence[Draw], most: float) -> None:
    """Stop if more than the share `most` of the draws hold no answer.

    That many point to the server or a setting, so they are set aside for the next run to ask again.
    """
    missing = [draw for draw in draws if draw.value is None]
    if len(missing) <= most * len(draws):
        return
    reply = next((draw.reply for draw in missing if draw.raw), None) or {}
    finish = choice_of(reply).get("finish_reason")
    advice = " A model that thinks first needs that switched off, or thinking_tokens." if is_cut_off(reply) else ""
    if judge.backend.is_server:
        with open_store() as store:
            store.set_aside(draw.request.key(judge.id) for draw in missing if not is_refusal(draw.reply or {}))
        advice += " The next run asks again for all but refusals."
    raise JudgeError(
        f"{judge.name}: {len(missing):,} of {len(draws):,} requests have no usable answer. One reply was "
        f"{text_of(reply)[:200] or reply.get('blocked', '')!r} (finish reason {finish}).{advice}"
    )
