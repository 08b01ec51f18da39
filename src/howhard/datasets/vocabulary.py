"""The BEA 2026 shared task on the British Council's Knowledge-based Vocabulary Lists."""

import json
import math

import pandas as pd

from howhard.datasets.source import Dataset, pinned

_CREDIT = """\
Items and difficulties: British Council, BEA 2026 shared task (CC BY-NC 4.0).
Ratings of three hosted models: Team Sakura at BEA 2026, arXiv:2605.14257 (Apache-2.0)."""
LANGUAGES = ("es", "de", "cn")
HOSTED = {"deepseek-v3.2": "deepseek-v3.2--deepinfra", "gpt-4.1": "gpt-4.1", "gpt-5.2": "gpt-5.2"}


def _expected_digit(logprobs: str) -> float:
    """The mean of the ratings 1 to 5, each weighted by its probability."""
    first = json.loads(logprobs)[0]
    top = zip(first["top_tokens"], first["top_logprobs"], strict=True)
    chances = [(int(token), math.exp(logprob)) for token, logprob in top if token in ("1", "2", "3", "4", "5")]
    return sum(digit * chance for digit, chance in chances) / sum(chance for _, chance in chances)


def _hosted_ratings(model: str) -> pd.DataFrame:
    """One model's published ratings, by language and item id: as it wrote them, and from token probabilities."""
    names = [f"{part}/3s-difficulty--{HOSTED[model]}.csv.xz" for part in ("whole", "test")]
    replies = pd.concat(pd.read_csv(pinned(name), dtype=str) for name in names).set_index("item_id")
    tables = {}
    for language in LANGUAGES:
        ratings = {f"{model}_hard": pd.to_numeric(replies[f"{language}_prompting_output"], errors="coerce")}
        if model.startswith("gpt"):  # DeepSeek's log-probabilities are all 0 or -9999
            ratings[f"{model}_soft"] = replies[f"{language}_prompting_logprobs"].map(_expected_digit)
        tables[language] = pd.DataFrame(ratings, dtype=float)
    return pd.concat(tables, names=["domain"])


def load_kvl() -> Dataset:
    """7,516 English words for learners with each of three first languages, in the official `split`s.

    `difficulty` is minus the published score. The columns MODEL_hard and MODEL_soft are other people's ratings.
    """
    parts = [
        pd.read_csv(pinned(f"kvl_shared_task_{language}_{split}.csv"), dtype=str, keep_default_na=False).assign(
            split=split
        )
        for language in LANGUAGES
        for split in ("train", "dev", "test")
    ]
    words = pd.concat(parts, ignore_index=True)
    items = words[["item_id", "split"]].assign(
        domain=words.L1,
        text=words.L1_source_word + " (" + words.en_target_pos + "): " + words.L1_context + "\n" + words.en_target_clue,
        answer=words.en_target_word,
        difficulty=-words.GLMM_score.astype(float),
    )
    for model in HOSTED:
        items = items.join(_hosted_ratings(model), on=["domain", "item_id"])
    return Dataset(items, None, _CREDIT)
