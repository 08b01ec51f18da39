"""Raw replies of a real llama-server (benchmarks/llama_server.py). Its text repeats the prefill; its tokens do not."""

import json
from pathlib import Path

import pytest

from howhard import decode

CASES = json.loads((Path(__file__).parent / "llama_server_replies.json").read_text())


@pytest.mark.parametrize("prefill", ["", "[["])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["format"])
def test_they_decode_to_what_the_in_process_judge_gave(case, prefill):
    assert decode(case["reply"], case["format"], prefill).soft == pytest.approx(case["in_process_soft"], abs=0.005)
