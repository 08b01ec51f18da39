"""Requests and judges that the tests of the judge seam share."""

from howhard.judges.config import choose_judges
from howhard.judges.difficulty import judgement_prompt
from howhard.study.settings import Context

CONTEXT = Context().fields("addition")


def pairs(count, text="{} + 1"):
    request = judgement_prompt("pairwise", CONTEXT)
    return [request(first=text.format(n), second="7 + 7") for n in range(count)]


def singles(count):
    request = judgement_prompt("absolute", CONTEXT)
    return [request(item=f"{n} + 1") for n in range(count)]


def judge_at(url, **settings):
    return choose_judges(None, {"model": "m", "base_url": url, "backoff": 0.002, "concurrency": 8} | settings)[0]


def sheet_judge(outbox, **settings):
    return choose_judges("sheets", {"model": "scripted panel", "outbox": outbox} | settings)[0]
