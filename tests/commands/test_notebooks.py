"""The notebooks and commands as users run them: papermill, nbval and `howhard`."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from command_line import heed_ctrl_c
from loopback import error, serve

from howhard.judges.store import open_store
from howhard.paths import BUNDLED

KEY = "sk-scripted-0123456789"
HOSTILE = "<script>alert(1)</script> $\\frac{ =SUM(A1) {{ 7*7 }} [[1]] 三"


def call(program, *arguments, cwd, **environment):
    folder = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"} | environment
    command = [folder / program, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def notebook(number, root=BUNDLED):
    return next((root / "notebooks").glob(f"{number:02}_*.ipynb"))


def papermill(number, *parameters, cwd):
    return call("papermill", notebook(number), cwd / f"executed-{number}.ipynb", *parameters, cwd=cwd)


def nbval(root, number):
    return call(
        "pytest", "-q", "--nbval", "--nbval-current-env", "-p", "no:cacheprovider", notebook(number, root), cwd=root
    )


def edit(path, old, new):
    book = nbformat.read(path, as_version=4)
    cell = next(cell for cell in book.cells if cell.cell_type == "code" and old in cell.source)
    cell.source = cell.source.replace(old, new)
    nbformat.write(book, path)


def test_plain_papermill_from_the_root_then_nbval_from_the_notebooks_folder(tmp_path):
    shutil.copytree(BUNDLED / "notebooks", tmp_path / "notebooks")
    assert "Run 01_calibration.ipynb" in papermill(3, cwd=tmp_path).stderr
    assert "no parameter 'jugde'. Did you mean 'judge'?" in papermill(3, "-p", "jugde", "x", cwd=tmp_path).stderr
    for number, *parameters in [
        [1],
        [2],
        [3, "-p", "judge", "smollm2-1.7b"],
        [3, "-p", "judge", "model-labelled"],
        [4],
    ]:
        assert papermill(number, *parameters, cwd=tmp_path).returncode == 0

    scores = notebook(5, tmp_path)
    edit(scores, "run = open_run", "import howhard.report.style\nhowhard.report.style.DPI = 40\nrun = open_run")
    assert (other_size := nbval(tmp_path, 5)).returncode == 0, other_size.stdout
    flip = "import choix\nfit = choix.ilsr_pairwise_dense\nchoix.ilsr_pairwise_dense = lambda *a, **k: -fit(*a, **k)\n"
    edit(scores, "run = open_run", flip + "run = open_run")
    assert "Cell outputs differ" in nbval(tmp_path, 5).stdout


@pytest.fixture
def own_study(tmp_path):
    """Known difficulties, and text that tries to be markup."""
    items = pd.DataFrame({"item_id": [f"={n:03}" for n in range(10)], "domain": "<b>$x^{$</b>"})
    items = items.assign(text=[f"{3**n} {HOSTILE}" for n in range(10)], difficulty=[n / 3 - 1 for n in range(10)])
    items.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "study.toml").write_text('resamples = 200\n[data]\nitems = "items.csv"')
    return tmp_path


def test_one_command_compares_three_models_and_keeps_text_and_keys_in_their_place(own_study):
    with serve() as server:
        entry = f'base_url = "{server.url}"\napi_key_env = "MY_KEY"\n'
        (own_study / "judges.toml").write_text("".join(f'[{name}]\nmodel = "{name}"\n{entry}' for name in "abc"))
        command = ["run", "study.toml", "--judge", "a", "--judge", "b", "--judge", "c", "--out", "out"]
        dry = call("howhard", *command, "--dry-run", cwd=own_study)
        assert (dry.returncode, dry.stdout.count("72 calls"), server.calls) == (0, 3, [])
        done = call("howhard", *command, cwd=own_study, MY_KEY=KEY)
        assert (done.returncode, len(server.calls)) == (0, 3 * 72), done.stderr

        table = pd.read_csv(own_study / "out" / "correlations.csv")
        assert ",".join(table.columns).startswith("judge,domain,format,decision,shots,rho,low,high,n_items")
        assert list(table.judge.value_counts()) == [8, 8, 8]
        assert table.query("format == 'pairwise'").rho.min() == 1
        report = (own_study / "out" / "report.html").read_text()
        assert "&lt;script&gt;" in report and "<script" not in report and "<b>" not in report
        assert 'src="http' not in report and "<math" in report
        assert not [path for path in own_study.rglob("*.*") if path.is_file() and KEY.encode() in path.read_bytes()]

        server.script = lambda body, **_: error(401, message=KEY)
        failed = call("howhard", *command[:4], "--model", "other", "--out", "out", cwd=own_study, MY_KEY=KEY)
    assert failed.returncode == 1
    assert (
        "the key is missing, wrong" in failed.stderr and "Traceback" not in failed.stderr and KEY not in failed.stderr
    )
    assert (own_study / "out" / "report.html").read_text() == report


def test_ctrl_c_stores_the_calls_in_flight(own_study):
    with serve(latency=2) as server:
        command = [Path(sys.executable).with_name("howhard"), "run", "study.toml", "--out", "{out}"]
        run = subprocess.Popen(
            [*command, "--model", "m", "--base-url", server.url], cwd=own_study, preexec_fn=heed_ctrl_c
        )
        while len(server.calls) < 72 and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) != 0
    with open_store() as store:
        assert store.sql("SELECT count(*) FROM replies") == [(72,)]


def test_calibrate_drops_nothing_and_names_a_wrong_code(tmp_path):
    rows = [f"{user};00{item};{int(user % 4 > item or user % 7 == item)}" for user in range(40) for item in range(3)]
    (tmp_path / "log.csv").write_text("\n".join(["Pupil;item_id;correct", *rows, "0;rare;1"]))
    command = ["calibrate", "log.csv", "--out", "out", "--column", "user_id=Pupil"]
    assert "everyone or no one solved rare" in call("howhard", *command, cwd=tmp_path).stdout
    table = pd.read_csv(tmp_path / "out" / "difficulties.csv", dtype={"item_id": str})
    assert ",".join(table.columns) == "domain,item_id,difficulty,se,p_correct,n,discrimination,infit,outfit,flag"
    assert list(table.item_id) == ["000", "001", "002", "rare"]
    assert table.difficulty[:3].is_monotonic_increasing

    (tmp_path / "log.csv").write_text("Pupil;item_id;correct\na;x;1\nb;x;2")
    failed = call("howhard", *command, cwd=tmp_path)
    assert failed.returncode == 1 and failed.stderr.startswith("Error: log.csv, row 3, column 'correct'")


def test_help_imports_nothing_heavy():
    code = "import sys, howhard.cli; print(sorted({'numpy', 'pandas', 'openai', 'torch'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize("path", sorted((BUNDLED / "notebooks").glob("*.ipynb")), ids=lambda path: path.stem)
def test_committed_notebooks_are_executed_since_nbval_compares_nothing_otherwise(path):
    code = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert code[0].metadata.tags == ["parameters"]
    assert not [output for cell in code for output in cell.outputs if output.get("name") == "stderr"]
