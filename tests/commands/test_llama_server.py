"""Notebooks 03 and 08 against a real llama-server, which must be on the PATH.

The model is far too small to judge well. What is tested is that its replies arrive, are read rightly, and are kept.
"""

import socket
import subprocess
import time
from contextlib import suppress

import httpx2
import pandas as pd
import pytest

from howhard.agreement.elicitation import decode_replies, design, elicit_all, requests_for
from howhard.judges.config import choose_judges
from howhard.pipeline import NOTEBOOKS, execute
from howhard.study.runs import open_run

pytestmark = pytest.mark.llama
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SUMS = ["1 + 1", "3 + 4", "12 + 9", "47 + 38", "256 + 487", "4786 + 3957"]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """The judge's settings, while its server runs."""
    from gguf_file import write_gguf

    write_gguf(MODEL, weights := tmp_path_factory.mktemp("model") / "smollm2-135m.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", weights, "--port", str(port), "--jinja", "-ctk", "f32", "-ctv", "f32"]
    with subprocess.Popen([*command, "--threads", "1"]) as server:
        try:
            for _ in range(600):
                assert server.poll() is None, "llama-server stopped"
                with suppress(httpx2.TransportError):
                    if httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.2)
            # It takes the likeliest token: by chance, so small a model could give too few usable answers.
            greedy = {"open_brackets": True, "extra_body": {"top_k": 1}}
            yield {"model": MODEL, "base_url": f"http://127.0.0.1:{port}/v1", **greedy}
        finally:
            server.kill()
            weights.unlink()


@pytest.fixture
def items(tmp_path):
    table = pd.DataFrame({"item_id": list("abcdef"), "text": SUMS, "difficulty": [-2, -1.5, -0.5, 0.5, 1, 2]})
    table.to_csv(tmp_path / "items.csv", index=False)
    return tmp_path / "items.csv"


def run(number, folder, **parameters):
    execute(next(NOTEBOOKS.glob(f"{number:02}_*.ipynb")), folder, parameters | {"out": str(folder)})


def test_notebook_03_gets_the_probabilities_that_the_model_gives_in_this_process(settings, items, tmp_path):
    (study := tmp_path / "study.toml").write_text('[data]\nitems = "items.csv"\n[sample]\nstrata = 2')
    for number in (1, 2, 3):
        run(number, tmp_path, study=str(study), judge="llama-cpp", judge_settings=settings)
    folder = open_run(study, tmp_path)
    sample, served = folder.read("sample"), decode_replies(folder.read_judges("replies"))
    questions = design(sample, folder.study.seed)
    local = choose_judges("local", {"model": MODEL})
    expected = decode_replies(elicit_all(local, questions, requests_for(questions, sample, folder.study)))

    # The soft value of a pair does not depend on which token was drawn.
    gaps = (served.soft - expected.soft).abs()[served.format == "pairwise"].dropna()
    assert len(served) == len(questions) and len(gaps) >= 6
    assert gaps.max() < 0.01
    assert served.soft[served.format == "absolute"].count() >= 2


def test_notebook_08_rates_every_item_and_gives_the_same_again_from_the_store(settings, items, tmp_path):
    options = {"items": str(items), "judge": "llama-cpp", "screen": False, "format": "pairwise"}
    run(8, tmp_path, judge_settings=settings, **options)
    ratings = pd.read_csv(tmp_path / "ratings" / "ratings.csv")
    assert ratings.score.count() == len(SUMS) and ratings.score.nunique() > 1
    run(8, tmp_path, judge_settings=settings | {"max_calls": 0}, **options)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "ratings" / "ratings.csv"), ratings)
