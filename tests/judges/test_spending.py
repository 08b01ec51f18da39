"""The caps hold against what a scripted server bills."""

import pytest
from asked import judge_at, pairs
from loopback import sensible, serve

from howhard.errors import DryRun, JudgeError
from howhard.judges.asking import ask

BILLS = {
    "beyond the limit": {"prompt_tokens": 100, "completion_tokens": 1900},
    "thinking only in the total": {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 2000},
    "a prompt of the server's own": {"prompt_tokens": 1995, "completion_tokens": 5},
}


@pytest.mark.parametrize("usage", BILLS.values(), ids=BILLS)
def test_the_cap_holds_for_what_is_billed(usage):
    """Each call costs two cents."""
    with serve(lambda body, **_: sensible(body) | {"usage": usage}, latency=0.05) as server:
        with pytest.raises(JudgeError, match="max_cost"):
            ask(judge_at(server.url, concurrency=96, input_price=10, output_price=10, max_cost=0.7), pairs(200))
        assert 0.6 < 0.02 * len(server.calls) <= 0.7 + 1e-9


def test_a_judge_without_prices_is_capped_in_tokens_if_it_can_cost_money(monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-scripted-0123456789")
    with serve() as server:
        with pytest.raises(JudgeError, match="max_total_tokens = 5,000,000"):
            ask(judge_at(server.url, api_key_env="MY_KEY"), pairs(30_000))
        assert not server.calls
    for url, cap in [("https://judge.invalid/v1", r" \(cap 5,000,000 tokens\)"), (server.url, "")]:
        with pytest.raises(DryRun, match=rf"no prices set{cap}\.$"):
            ask(judge_at(url, dry_run=True), pairs(1))


def test_the_token_cap_counts_what_is_billed():
    with serve(lambda body, **_: sensible(body) | {"usage": BILLS["beyond the limit"]}) as server:
        with pytest.raises(JudgeError, match="max_total_tokens"):
            ask(judge_at(server.url, max_total_tokens=50_000), pairs(100))
        assert 20 < len(server.calls) <= 25
