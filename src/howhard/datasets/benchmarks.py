"""Benchmarks answered by many language models: GSM8K, BIG-Bench Hard and WinoGrande."""

import json
import random

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from howhard.datasets.source import Dataset, pinned

_GSM8K_CREDIT = """\
Questions: GSM8K (MIT); Cobbe et al. (2021), arXiv:2110.14168.
Answers of 150 models: TailoredBench (no licence stated); Beyond One-Size-Fits-All: Tailored Benchmarks for \
Efficient Evaluation, ACL 2025."""
_BBH_CREDIT = """\
Questions: BIG-Bench Hard (MIT); Suzgun et al. (2022), arXiv:2210.09261.
Answers of 78 models: PredictaBoard (GPL-3.0); Pacchiardi et al. (2025), arXiv:2502.14445."""
_WINOGRANDE_CREDIT = """\
Questions: WinoGrande (CC-BY); Sakaguchi et al. (2019), arXiv:1907.10641; as held by metabench \
(CC BY-NC-SA 4.0); Kipnis et al., ICLR 2025.
Item parameters: ATLAS (no licence stated); Li et al., Adaptive Testing for LLM Evaluation, ICML 2026."""

_BBH_TASKS = [
    *(f"logical_deduction_{count}_objects" for count in ("five", "seven", "three")),
    "penguins_in_a_table",
    *(f"tracking_shuffled_objects_{count}_objects" for count in ("five", "seven", "three")),
]
_BBH_STRIDES = (1, 2, 4, 8)


def load_gsm8k() -> Dataset:
    """1,319 word problems answered by 150 unnamed models. `answer` is the whole reference solution."""
    problems = pd.read_json(pinned("grade_school_math/data/test.jsonl"), lines=True, dtype=False)
    ids = [f"gsm8k-{line:04d}" for line in problems.index]
    items = pd.DataFrame({"item_id": ids, "domain": "gsm8k", "text": problems.question, "answer": problems.answer})
    models, rows = [], []
    for half in ("source", "target"):
        rows.append(np.load(pinned(f"{half}_model_alldata_acc_0.npy"), allow_pickle=False))
        models += [f"{half}-{row:02d}" for row in range(len(rows[-1]))]
    matrix = np.vstack(rows)[:, np.argsort(_shuffled(len(items)))]
    return Dataset(items, _long(matrix, models, items), _GSM8K_CREDIT)


def load_bbh() -> Dataset:
    """1,646 multiple-choice questions in seven tasks, answered by 78 models without chain of thought."""
    tasks, results = zip(*(_bbh_task(task) for task in _BBH_TASKS), strict=True)
    items = pd.concat(tasks, ignore_index=True)
    models = sorted(results[0].index)
    # A model's row lists a task's items as 0, k, 2k, ..., 1, k + 1, ..., and the header's k = 2 is wrong
    # for half of the models. Models favour certain letters, so under the true k the correct letter explains
    # the most variance in success: it has the largest between-group sum of squares.
    candidates = np.stack(
        [np.hstack([_unstride(table.loc[models].to_numpy(), k) for table in results]) for k in _BBH_STRIDES]
    )
    letter = pd.get_dummies(items.domain + items.answer).to_numpy(dtype=float)
    explained = ((candidates @ letter) ** 2 / letter.sum(axis=0)).sum(axis=-1)
    matrix = candidates[explained.argmax(axis=0), np.arange(len(models))]
    return Dataset(items, _long(matrix, models, items), _BBH_CREDIT)


def load_winogrande() -> Dataset:
    """1,045 two-option questions with a relative `difficulty` from ATLAS's fits; there are no responses."""
    questions = pd.read_parquet(pinned("winogrande-validation-00000-of-00001.parquet"))
    fits = pd.read_csv(pinned("irt_item_parameters_combined.csv"))
    rows = questions.iloc[_shuffled(len(questions))[fits.X.str.removeprefix("X").astype(int) - 1]]
    # Many slopes are negative, so -d / a1 is no difficulty. The population's pass rate gives one.
    ability = np.linspace(-6, 6, 241)
    pass_rate = softmax(-(ability**2) / 2) @ expit(np.outer(ability, fits.a1) + fits.d.to_numpy())
    items = pd.DataFrame(
        {
            "item_id": [f"winogrande-{row:04d}" for row in rows.index],
            "domain": "winogrande",
            "text": rows.sentence + "\nOptions:\n(A) " + rows.option1 + "\n(B) " + rows.option2,
            "answer": rows.answer.map({"1": "(A)", "2": "(B)"}),
            "difficulty": -logit(pass_rate),
        }
    )
    return Dataset(items.sort_values("item_id", ignore_index=True), None, _WINOGRANDE_CREDIT)


def _bbh_task(task: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A task's items, and each model's latest row of results as the source orders it."""
    questions, results = pinned(f"bbh/{task}.json"), pinned(f"Big-Bench-Hard__{task}_results.csv")
    examples = pd.DataFrame(json.loads(questions.read_bytes())["examples"])
    ids = [f"{task}-{position:03d}" for position in examples.index]
    items = pd.DataFrame({"item_id": ids, "domain": task, "text": examples.input, "answer": examples.target})
    runs = pd.read_csv(results, index_col=["model", "timestamp"]).sort_index()
    return items, runs.groupby("model").tail(1).droplevel("timestamp")


def _unstride(rows: np.ndarray, stride: int) -> np.ndarray:
    listed = np.argsort(np.arange(rows.shape[1]) % stride, kind="stable")
    return rows[:, np.argsort(listed)]


def _shuffled(n: int) -> np.ndarray:
    """The question at each position, after the seeded shuffle that the leaderboard applied."""
    order = list(range(n))
    random.Random(42).shuffle(order)
    return np.array(order)


def _long(matrix: np.ndarray, models: list[str], items: pd.DataFrame) -> pd.DataFrame:
    log = pd.DataFrame({"user_id": models}).merge(items[["item_id", "domain"]], how="cross")
    return log.assign(correct=matrix.astype(int).ravel())
