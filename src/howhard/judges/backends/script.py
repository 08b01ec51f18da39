"""A judge that is a Python function, for tests and simulations."""

from howhard.judges.backends.live import Keep, call_live
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.replies import make_reply
from howhard.judges.request import Request
from howhard.judges.spending import Tokens, check_cap
from howhard.judges.store import Store


def _call_script(judge: Judge, requests: dict[str, Request], keep: Keep) -> None:
    for key, request in requests.items():
        answer = judge.script(request)  # type: ignore[misc]
        keep(key, make_reply(answer, judge.model) if isinstance(answer, str) else answer)


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    check_cap(judge, len(requests), Tokens(0, 0))
    return call_live(judge, store, requests, total, _call_script)
