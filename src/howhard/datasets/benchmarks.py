"""Benchmarks answered by many language models: GSM8K, BIG-Bench Hard and WinoGrande."""

import json
import random

import numpy as np
import pandas as pd
from scipy.special import expit, logit, softmax

from howhard.datasets.source import Dataset, fetch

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

_GSM8K_ANSWERS = {
    "source": "9a60537e018a16890b3b5509cd1f6b24bebeca7adefe5c38bedce6bbfb05ec15",
    "target": "bd5ea2791906b4d8578c213929bbb383d0f88661fd729f5896b111b92a905f7f",
}
# SHA-256 of each task's questions and of its results.
_BBH_TASKS = {
    "logical_deduction_five_objects": (
        "d2df31394b903b7f0e085d42a69572a092987856eac076799017d70ef266fa8f",
        "4fde253604030d6fab76bf2960a09b3079742916df1127bddb3590c5591c7e65",
    ),
    "logical_deduction_seven_objects": (
        "2896c7e3482eea318dd37bcc370d24ec3cc91e8374c1784287b5dbd38a529e33",
        "57566cd35107f504bb961a78262415b891273e11bc327951a20e4c38299762f1",
    ),
    "logical_deduction_three_objects": (
        "e590fae72e3a6041fbd23bd8ff6b74baf44ca563f6ba40a041c55e7b867c1681",
        "9b66d196ea2b2403137aa6c0a679d6a82dedbf1da00602335f9710d4505d38c6",
    ),
    "penguins_in_a_table": (
        "bb87ee449698eee51215e025a453b1bcb2f5e6589c2063b2c79e68b8f0655228",
        "e925c0a9b622834b3e393fa2c3c661bed27cab2bfa461381eebdb826ad2919d1",
    ),
    "tracking_shuffled_objects_five_objects": (
        "2063a46a4fb484236ed4310523606543a3e1dd4a4dc34eda65d407910ece25a5",
        "db6d4d131251c27ddf23347322e4000bd469d9fcf3499476d7ad289b5c8336fd",
    ),
    "tracking_shuffled_objects_seven_objects": (
        "b59fd05b850c37cf57cb514ae1e6975c00b1638ade2291722056b2af3c54084d",
        "74a17074c5d0002e72d58cd4192f1786fff0dbad1799430c12e3376552bc6265",
    ),
    "tracking_shuffled_objects_three_objects": (
        "546cc7bf10c6a01a6a4c17ae28a4966485f21f29fd5d111f37858ec78e354f6b",
        "03e88d53e18e8b4479d722220328a9b16c5a0cb28bb589ddc358319fedc3c575",
    ),
}
_BBH_STRIDES = (1, 2, 4, 8)


def load_gsm8k() -> Dataset:
    """1,319 word problems answered by 150 unnamed models. `answer` is the whole reference solution."""
    path = fetch(
        "openai/grade-school-math/raw/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl",
        "3730d312f6e3440559ace48831e51066acaca737f6eabec99bccb9e4b3c39d14",
    )
    problems = pd.read_json(path, lines=True, dtype=False)
    ids = [f"gsm8k-{line:04d}" for line in problems.index]
    items = pd.DataFrame({"item_id": ids, "domain": "gsm8k", "text": problems.question, "answer": problems.answer})
    folder = "marvelcell/TailoredBench/raw/e33061ea6e20ffe7736f2ecd68cf5728e0f27b15/BenchmarkDatasets/gsm8k"
    models, rows = [], []
    for half, sha256 in _GSM8K_ANSWERS.items():
        rows.append(np.load(fetch(f"{folder}/{half}_model_alldata_acc_0.npy", sha256), allow_pickle=False))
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
    questions = pd.read_parquet(
        fetch(
            "adkipnis/metabench/raw/fe74e29972a01cf8bd600dde1a73e0045d07cabc/items/"
            "winogrande-validation-00000-of-00001.parquet",
            "f9d914d1818c0aba98cabdf8af2bc4bd943c462b9c5e7062647e05c2ce3315d1",
        )
    )
    fits = pd.read_csv(
        fetch(
            "Peiyu-Georgia-Li/ATLAS/raw/c0bc19b33aaa11703b8258377abb367533b8a824/experiments/winogrande_2pl/"
            "irt_item_parameters_combined.csv",
            "283e7881d46f0a5a7ee0827478f5ab6ccab85c7dcde2c27aec610ac3ee7f5533",
        )
    )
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
    questions_hash, results_hash = _BBH_TASKS[task]
    questions = fetch(
        f"suzgunmirac/BIG-Bench-Hard/raw/9ee07bd481feebf959a6b59d61ea57bdcf30964d/bbh/{task}.json", questions_hash
    )
    results = fetch(
        "Kinds-of-Intelligence-CFI/PredictaBoard/raw/e35844641ce7694ce4897c8ae3cef2fe53aeed6c/llm_data/"
        f"llm_performance_data/Big-Bench-Hard__{task}_results.csv",
        results_hash,
    )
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
