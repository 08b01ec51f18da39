"""The simulated judge answers every kind of prompt, and a trial leaves the study's own plans alone."""

import pandas as pd
import papermill
import pytest

from howhard.errors import InputError
from howhard.explain.discovery import discover
from howhard.explain.evaluation import planted_factors
from howhard.explain.judge_predictors import few_shot_scores
from howhard.explain.simulated import as_searched, study_and_judge
from howhard.explain.stages import write_matched
from howhard.pipeline import NOTEBOOKS
from howhard.rating.formats import FORMATS
from howhard.rating.job import EXAMPLE, items_to_rate
from howhard.rating.judging import Asking, judge_items
from howhard.study.runs import open_run
from howhard.study.simulated import example_judge


def test_another_seed_and_budget_find_the_planted_factors_and_the_way_back_is_open(tmp_path):
    run = open_run("example", tmp_path)
    plans = {path: path.read_bytes() for path in run.study.plans.rglob("*.json")}
    study, judge = study_and_judge(run, None, {}, seed=1, rounds=3)
    assert judge.name == "simulated" and "not a model" in judge.note

    found = discover(study, judge)
    assert found.rounds["round"].max() == 3
    assert list(planted_factors(study.data.truth, found.matches).correlation > 0.7) == [True] * 5
    assert few_shot_scores(judge, study, found.items)[1].corr(found.difficulty) > 0.7

    found.items["trial_seed"] = 1
    write_matched(run, judge, found)
    later, same = as_searched(run, None, {})
    assert (later.seed, same.id) == (1, judge.id)

    study, judge = study_and_judge(run, None, {})
    assert study is run.study and judge.name == "model-labelled"
    assert plans == {path: path.read_bytes() for path in run.study.plans.rglob("*.json")}


def test_it_stands_in_neither_for_a_live_judge_nor_where_nothing_was_planted(tmp_path):
    live = {"model": "m", "base_url": "http://127.0.0.1:9"}  # never called
    assert study_and_judge(open_run("example", tmp_path), None, live, seed=1)[1].name == "m"

    items = pd.DataFrame({"item_id": list("abc"), "text": list("abc"), "difficulty": [-1, 0, 1]})
    items.to_csv(tmp_path / "items.csv", index=False)
    (tmp_path / "own.toml").write_text('[data]\nitems = "items.csv"')
    with pytest.raises(InputError, match="needs planted factors"):
        study_and_judge(open_run(tmp_path / "own.toml", tmp_path), "simulated", {})


@pytest.mark.parametrize("format", FORMATS)
def test_it_passes_the_screen_and_follows_the_known_difficulties_in_each_format(format):
    items = items_to_rate(EXAMPLE)[0].dropna(subset="difficulty")
    judged = judge_items(items, [example_judge(items, 1)], Asking(format, seed=1))
    both = judged.scores.merge(items, on="item_id")
    assert judged.screen.passed.all() and both.score.corr(both.difficulty) > 0.6


@pytest.mark.parametrize(
    ("number", "names"),
    [(7, {"seed", "per_stratum"}), (8, {"seed", "budget", "format"}), (9, {"seed", "rounds"})],
)
def test_papermill_can_set_what_the_notebooks_invite_to_try(number, names):
    assert names <= set(papermill.inspect_notebook(next(NOTEBOOKS.glob(f"{number:02}_*.ipynb"))))
