"""The five kinds of call, as requests to a judge and as values."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from howhard.judges.asking import MOST_UNUSABLE, ask
from howhard.judges.config import Judge
from howhard.judges.decoding import ANSWER, decode, parse_answer
from howhard.judges.difficulty import judgement_prompt
from howhard.judges.draws import Draw, check_usable
from howhard.judges.items import Item
from howhard.judges.lists import list_prompt
from howhard.judges.prompts import prompt
from howhard.judges.replies import BRACKETS, is_refusal
from howhard.judges.request import Request
from howhard.study.settings import Context

Kind = Literal["absolute", "fine", "pairwise", "ranking", "list"]
LETTERS = "ABCDEF"
TOGETHER = {"pairwise": 2, "ranking": len(LETTERS)}  # items in a comparison


class Call(NamedTuple):
    domain: str
    kind: Kind
    items: tuple[str, ...]  # in the order shown
    draw: int = 0


# A proportion correct; the probability that the first item is harder; places shown, hardest first; or, for a
# list, an `Estimate` or None for each item.
# None is an unusable reply, and a call that failed has no entry.
Answers = dict[Call, Any]
Answer = Callable[[Sequence[Call]], Answers]


def parse_ranking(text: str, letters: str) -> tuple[int, ...] | None:
    """The places of the items from hardest to easiest. None unless each letter stands exactly once."""
    found = BRACKETS.findall(text)
    # One bracket for all the letters, or one for each.
    for answer in (found[-1], "".join(found)) if found else ():
        named = re.sub(r"TASK|[\W_]", "", answer.upper())
        if sorted(named) == list(letters):
            return tuple(map(letters.index, named))
    return None


def _parse_fine(text: str) -> float | None:
    # Any earlier [[0.50]] quotes the instructions, as [[0.5]] does in the paper's prompt.
    return parse_answer(text.replace("[[0.50]]", "[[0.5]]"), "absolute")


def _template(
    kind: Kind, fields: Mapping[str, str], size: int, folder: Path | None
) -> tuple[Callable[..., Request], Sequence[str]]:
    """The maker of a kind's requests, and the names of its item fields."""
    if kind == "list":
        return list_prompt(fields, folder), []
    if kind == "fine":
        return prompt(kind, fields, folder, parse=_parse_fine, bracketed=ANSWER["absolute"]), ["item"]
    if kind == "ranking":
        letters = LETTERS[:size]
        each_once = "".join(f"(?=.*{letter})" for letter in letters) + f"(?:[{letters}][ ,;>]*){{{size}}}"
        parse = partial(parse_ranking, letters=letters)
        return prompt(
            kind, {**fields, "letters": letters}, folder, parse=parse, bracketed=each_once, max_tokens=32
        ), letters
    return judgement_prompt(kind, fields, (), folder), ["first", "second"] if kind == "pairwise" else ["item"]


def _value(call: Call, draw: Draw) -> Any:
    """The soft answer where there is one. A hard pairwise answer is 0 or 1, which the fit tells apart."""
    if draw.value is None or call.kind == "fine" or call.kind == "ranking" or call.kind == "list":
        return draw.value
    return decode(draw.reply or {}, call.kind, draw.request.prefill).best


@dataclass(frozen=True)
class Asker:
    """Puts calls about a bank's items to one judge. Each call is exactly one request."""

    judge: Judge
    items: Mapping[tuple[str, str], Item]  # by domain and id
    contexts: Mapping[str, Context]  # by domain
    prompts: Path | None = None
    sheet: str = ""  # a name under which calls of several kinds share a sheet
    rater: int = 0  # of a panel, whose members take turns with the draws

    def requests(self, calls: Sequence[Call]) -> list[Request]:
        templates = {
            (domain, kind, size): _template(kind, self.contexts[domain].fields(domain), size, self.prompts)
            for domain, kind, size in {(call.domain, call.kind, len(call.items)) for call in calls}
        }
        requests = []
        for domain, kind, ids, draw in calls:
            (make, names), items = templates[domain, kind, len(ids)], [self.items[domain, item] for item in ids]
            if kind == "list":
                request = make(items)
            else:
                request = make(**{name: item.with_key for name, item in zip(names, items, strict=True)})
            draw = draw * self.judge.panel_size + self.rater
            requests.append(replace(request, draw=draw, template=self.sheet or request.template))
        return requests

    def __call__(self, calls: Sequence[Call]) -> Answers:
        draws = dict(zip(calls, ask(self.judge, self.requests(calls)), strict=True))
        # One item can spoil a list, which is then split. So lists show a useless judge only once they are short.
        first = [draw for call, draw in draws.items() if call.draw == 0 and draw.raw and call.kind != "list"]
        short = [draw for call, draw in draws.items() if call.kind == "list" and draw.raw and len(call.items) <= 6]
        if sum(draw.unusable for draw in first) > 3:  # a last round may be only a call or two
            check_usable(self.judge, first, MOST_UNUSABLE)
        if len(short) >= 8 and all(draw.unusable and not is_refusal(draw.reply or {}) for draw in short):
            check_usable(self.judge, short, MOST_UNUSABLE)
        return {call: _value(call, draw) for call, draw in draws.items() if draw.raw}
