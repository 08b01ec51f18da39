"""What holds for a command as a whole, across its notebooks. The judges are scripted."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from command_line import heed_ctrl_c, howhard
from loopback import serve

from howhard import pipeline
from howhard.errors import InputError
from howhard.explain.saved import read_hypotheses
from howhard.study.runs import open_run

ITEMS = pd.DataFrame({"item_id": range(8), "text": [f"Сколько будет {3**n} плюс 3?" for n in range(8)]})
OPEN = "from howhard.study.runs import open_run\nrun = open_run(study, out)\n"
PARAMETERS = "study = None\nout = None\njudge = None\njudge_settings = None"
ASK = """from howhard.judges.asking import ask
from howhard.judges.request import Request
ask(run.study.one_judge(judge, judge_settings), [Request("", f"{} {{n}}") for n in range(6)])"""
TABLE = 'from howhard.files.inputs import read_items\nrun.table("{}", read_items(run.study.data.items), main=True)'
FIGURE = '\nfrom howhard.report.style import panels\nrun.figure("headline", panels("A title")[0])'


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ITEMS.assign(difficulty=range(-4, 4)).to_csv("items.csv", index=False)
    Path("judges.toml").write_text('[idle]\nmodel = "idle"\nvia = "recorded"')
    Path("study.toml").write_text('judges = ["idle"]\n[data]\nitems = "items.csv"')


@pytest.fixture
def notebooks(tmp_path, monkeypatch):
    """Puts notebooks of one cell, by number, in the place of the paper's."""

    def write(cells):
        for number, cell in cells.items():
            new = nbformat.v4
            first = new.new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})
            book = new.new_notebook(cells=[new.new_markdown_cell("# Test"), first, new.new_code_cell(OPEN + cell)])
            book.metadata.kernelspec = {"name": "python3", "display_name": "Python", "language": "python"}
            nbformat.write(book, tmp_path / f"{number:02}_test.ipynb")

    monkeypatch.setattr(pipeline, "NOTEBOOKS", tmp_path)
    return write


def test_a_cap_holds_across_notebooks_and_the_report_names_the_model_that_answered(notebooks):
    notebooks({9: ASK.format("first"), 10: ASK.format("second")})
    with serve() as server:
        server.model = "m-2027"
        command = ["explain", "study.toml", "--model", "m", "--base-url", server.url, "--max-calls", 10]
        assert "max_calls = 10" in howhard(*command) and len(server.calls) == 6
        assert howhard(*command) == 0
    assert "Models that answered: m-2027." in Path("runs/study-explain/report.html").read_text(encoding="utf-8")


def test_each_job_and_the_control_have_a_folder_of_their_own(notebooks):
    weighted = TABLE.replace("items),", "items).assign(hypothesis='It is long.', weight=1)[:1],")
    notebooks({9: weighted.format("hypotheses")})
    assert howhard("explain", "study.toml") == howhard("explain", "study.toml", "--shuffle") == 0
    real, control = Path("runs/study-explain"), Path("runs/study-shuffled")
    assert len(read_hypotheses(real / "hypotheses.csv")) == 1
    with pytest.raises(InputError, match="control"):
        read_hypotheses(control / "hypotheses.csv")
    assert "shuffled difficulties" in (control / "report.html").read_text(encoding="utf-8")

    for command in (["run"], ["edit"], ["validate"], ["explain", "--shuffle"]):
        assert "holds results of `howhard explain`" in howhard(*command, "study.toml", "--out", real)
    for folder, shuffle in [(real, True), (control, False)]:  # as a notebook that is run by hand opens them
        with pytest.raises(InputError, match="another folder"):
            open_run("study.toml", folder, control=shuffle)


def test_results_are_published_only_on_request(notebooks):
    notebooks({1: TABLE.format("correlations") + FIGURE})
    assert "names no folder to publish to" in howhard("run", "study.toml", "--publish")
    Path("study.toml").write_text('publish = "public"\n' + Path("study.toml").read_text())
    assert not howhard("run", "study.toml")
    assert not Path("public").exists()
    assert not howhard("run", "study.toml", "--publish")
    assert Path("public/correlations.csv").read_bytes() == Path("runs/study/correlations.csv").read_bytes()
    assert Path("public/headline.png").exists()


def test_the_encoding_reaches_a_notebook_even_with_a_long_temporary_folder(notebooks, tmp_path, monkeypatch):
    (long := tmp_path / ("t" * 93)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(long))
    ITEMS.to_csv("items.csv", index=False, encoding="koi8-r")
    notebooks({1: TABLE.format("correlations")})
    assert howhard("run", "study.toml", "--encoding", "koi8-r") == 0
    assert pd.read_csv("runs/study/correlations.csv").text.tolist() == ITEMS.text.tolist()


def test_a_full_disk_in_a_notebook_is_an_error_without_a_traceback(notebooks):
    notebooks({1: "raise OSError(28, 'No space left on device')"})
    assert howhard("run", "study.toml").endswith("No space left on device")


def test_a_kernel_that_ends_after_its_last_cell_does_not_fail_the_run(notebooks):
    # The interrupt of the shutdown ends this kernel every time, and an ordinary one only by rare timing.
    fragile = "import signal\nget_ipython().kernel.post_handler_hook = lambda: signal.signal(2, signal.SIG_DFL)\n"
    notebooks({1: fragile + TABLE.format("correlations")})
    assert not howhard("run", "study.toml")
    assert Path("runs/study/correlations.csv").exists()


def test_ctrl_c_ends_a_run_without_a_traceback(notebooks):
    notebooks({1: ASK.format("first")})
    code = "import pathlib, howhard.cli, howhard.pipeline as p; p.NOTEBOOKS = pathlib.Path(); howhard.cli.main()"
    with serve(latency=2) as server:
        command = [sys.executable, "-c", code, "run", "study.toml", "--model", "m"]
        run = subprocess.Popen(
            [*command, "--base-url", server.url], stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed_ctrl_c
        )
        while not server.calls and run.poll() is None:
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGINT)
        said = run.communicate(timeout=120)[1].decode()
    assert run.returncode == 130 and "Traceback" not in said, said
    assert not list(Path("runs/study").iterdir())
