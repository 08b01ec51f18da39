"""Recordings whose replies are patches to their prompts."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.patches import patched, restored
from howhard.judges.recordings import add_to_recording
from howhard.judges.replies import make_reply, text_of
from howhard.judges.request import Request

PIECES = ["Ada has twelve apples. ", "How many are left?", "\n", '"3 \N{MULTIPLICATION SIGN} 4"', "{", "x"]
TEXTS = st.lists(st.sampled_from(PIECES)).map("".join)


@settings(derandomize=True, max_examples=50)
@given(TEXTS, TEXTS)
def test_a_patch_gives_back_the_reply(prompt, text):
    request = Request("", prompt)
    assert text_of(json.loads(restored(patched(make_reply(text, "m"), request), request))) == text


def test_a_recording_replays_a_rewrite_without_holding_the_item(tmp_path):
    request = Request("", "Rewrite: Ada has twelve apples. She eats three of them. How many are left?")
    rewrite = "She eats three of them. Ada has twelve pears. How many are left?"
    judge = Judge(name="writer", model="m", via="recorded", identity="writer", recordings=tmp_path)
    patch = patched(make_reply(rewrite, "m"), request)
    add_to_recording(judge, "edits", {request.key(judge.id): patch})
    assert answers(judge, [request]) == [rewrite]
    assert "pears" in patch and not any(word in patch for word in ("Ada", "eats", "left"))
