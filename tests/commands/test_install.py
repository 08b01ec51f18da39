"""Installed outside the checkout, from a wheel and from git, the commands that the docs show all work."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Commands that need a key, a person or the checkout. The loopback server and `make` cover those.
NOT_HERE = re.compile(r"--model|--judge (gpt|openai|NAME|my-)|--via|howhard (import|record)|API_KEY")


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)]


def documented_commands():
    lines = [line for block in blocks("sh") for line in block.replace("\\\n", " ").splitlines()]
    commands = [line.split("  #")[0].strip() for line in lines if line.startswith(("howhard ", "papermill "))]
    # `init` first, since other commands work in the folder that it makes.
    return sorted(dict.fromkeys(c for c in commands if not NOT_HERE.search(c)), key=lambda c: " init " not in c)


def shell(command, folder, python):
    environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    environment["JUPYTER_PATH"] = str(folder / "jupyter")
    done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def test_from_a_wheel_and_from_git(tmp_path):
    python, work = tmp_path / "env" / "bin" / "python", tmp_path / "work"
    work.mkdir()
    shell(f"{sys.executable} -m venv ../env", work, python)
    shell(f"pip wheel -q --no-deps -w ../dist {ROOT}", work, python)
    shell(f"pip install -q -c {ROOT}/constraints.txt ../dist/howhard-*.whl", work, python)
    assert str(ROOT) not in shell("python -c 'import howhard.paths as p; print(p.BUNDLED)'", work, python)

    commands = documented_commands()
    assert {"init", "run", "calibrate", "rate", "explain", "edit"} <= {command.split()[1] for command in commands}
    for command in commands:
        shell(command, work, python)
    for number, block in enumerate(blocks("python")):
        if not re.search("my-model|MODEL|my_", block):
            (work / f"snippet{number}.py").write_text(block)
            shell(f"python snippet{number}.py", work, python)

    # Another kernel named python3 must not take the notebooks over.
    decoy = work / "jupyter" / "kernels" / "python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text('{"argv": ["false"], "display_name": "other", "language": "python"}')
    shell(f"pip install -q --force-reinstall --no-deps git+{ROOT.as_uri()}", work, python)
    shell("howhard init again && howhard run again/study.toml --out again/out", work, python)
    assert (work / "again" / "out" / "correlations.csv").read_text().count("model-labelled") == 8
