"""A student with no key changes the sample, makes mistakes, and gets back."""

import nbformat
import pandas as pd
import pytest

from howhard.errors import InputError, JudgeError
from howhard.pipeline import NOTEBOOKS, execute
from howhard.study.runs import open_run
from howhard.study.settings import load_study
from howhard.study.simulated import trial_study
from howhard.study.stages import require_stage
from howhard.study.starter import write_starter


def test_another_sample_goes_to_the_simulated_judge_and_the_way_back_is_open(tmp_path):
    write_starter(tmp_path)
    study, out = tmp_path / "study.toml", tmp_path / "out"
    out.mkdir()

    def run(*numbers, **parameters):
        for number in numbers:
            (path,) = NOTEBOOKS.glob(f"{number:02}_*.ipynb")
            execute(path, out, {"study": str(study), "out": str(out)} | parameters)

    run(1, 2, 3)
    plan = load_study(study).plan("sample").read_bytes()
    run(2, seed=1, per_stratum=8)
    with pytest.raises(JudgeError, match="--judge"):
        run(3, judge="model-labelled")
    cells = nbformat.read(out / "executed" / "03_elicitation.ipynb", as_version=4).cells
    (error,) = [output for cell in cells for output in cell.get("outputs", []) if output.output_type == "error"]
    assert len(error.traceback) == 1 and "the parameter `judge`" in error.traceback[0]

    run(3, 4, 5, 6)
    table = pd.read_csv(out / "correlations.csv")
    assert (set(table.judge), set(table.n_items), len(table)) == ({"simulated"}, {32}, 8)
    assert table.rho.between(0.3, 0.99).all()

    run(2, 3)
    assert set(open_run(study, out).read_judges("replies").judge) == set(load_study(study).judges)
    assert load_study(study).plan("sample").read_bytes() == plan


def test_the_first_notebook_that_is_still_needed_is_named(tmp_path):
    run = open_run("example", tmp_path)
    with pytest.raises(InputError, match="Run 01_calibration"):
        require_stage(run, "judgements")
    run.write("bank", pd.DataFrame({"item_id": ["a"]}))
    with pytest.raises(InputError, match="Run 02_sampling"):
        require_stage(run, "judgements")
    with pytest.raises(InputError, match="Run 09_hypotheses"):
        require_stage(run, "matched")


def test_a_wrong_size_is_refused_by_its_name(tmp_path):
    with pytest.raises(InputError, match="`per_stratum` must be"):
        trial_study(open_run("example", tmp_path), per_stratum=0)
