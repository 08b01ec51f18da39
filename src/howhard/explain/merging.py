"""Section 2.3: group candidates that are worded alike, and have the judge merge each group."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import AgglomerativeClustering

from howhard.errors import HowhardError
from howhard.explain.embedding import embed, tf_idf
from howhard.explain.items import audience
from howhard.explain.proposing import parse_hypotheses
from howhard.files.plans import hashed
from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.prompts import prompt
from howhard.judges.request import Request
from howhard.study.job_settings import WORDS
from howhard.study.settings import Study

# Generous, since the judge keeps apart what differs but never compares across groups.
ENCODER_SIMILARITY, WORDS_SIMILARITY = 0.45, 0.15
_MERGED = re.compile(r"(.*\w.*?)\s*\(from ([\d,\sand]+)\)\W*", re.IGNORECASE)


def group_candidates(texts: Sequence[str], embedding: str, similarity: float | None = None) -> pd.DataFrame:
    """Each text's `group`, by average linkage down to a cosine of `similarity`, and the `embedding` used.

    Where the encoder cannot be had TF-IDF stands in, since the proposals have been paid for by now.
    """
    try:
        vectors = tf_idf(texts, texts) if embedding == WORDS else embed(texts, embedding)
    except HowhardError:
        return group_candidates(texts, WORDS)
    similarity = similarity or (WORDS_SIMILARITY if embedding == WORDS else ENCODER_SIMILARITY)
    linkage = AgglomerativeClustering(None, metric="precomputed", linkage="average", distance_threshold=1 - similarity)
    groups = linkage.fit_predict(1 - vectors @ vectors.T) if len(texts) > 1 else np.zeros(1)
    return pd.DataFrame({"group": pd.factorize(groups)[0], "embedding": embedding})


def parse_merged(text: str, count: int) -> dict[int, str] | None:
    """The new wording for each candidate's number. A number that is listed twice keeps its first."""
    merged: dict[int, str] = {}
    for line in parse_hypotheses(text) or []:
        if found := _MERGED.fullmatch(line):
            merged = {int(number): found[1] for number in re.findall(r"\d{1,9}", found[2])} | merged
    return merged if merged and merged.keys() <= set(range(1, count + 1)) else None


def _crowded(grouped: pd.DataFrame) -> list[list[str]]:
    return [texts.tolist() for _, texts in grouped.groupby("group").candidate if len(texts) > 1]


def merge_requests(study: Study, grouped: pd.DataFrame) -> list[Request]:
    """A request for each `group` with more than one `candidate`."""
    request = prompt("merge_hypotheses", {"audience": audience(study)}, study.prompts)
    return [
        replace(
            request(hypotheses="\n".join(f"{number}. {text}" for number, text in enumerate(texts, 1))),
            parse=partial(parse_merged, count=len(texts)),
            max_tokens=min(200 + 70 * len(texts), 4000),
        )
        for texts in _crowded(grouped)
    ]


def merge(judge: Judge, study: Study, grouped: pd.DataFrame) -> pd.DataFrame:
    """`grouped` with the `hypothesis` that replaces each candidate. One that the judge left out stays."""
    wording = {
        texts[number - 1]: hypothesis
        for texts, merged in zip(_crowded(grouped), answers(judge, merge_requests(study, grouped)), strict=True)
        for number, hypothesis in (merged or {}).items()
    }
    return grouped.assign(hypothesis=[wording.get(text, text) for text in grouped.candidate])


def choose_pool(candidates: pd.DataFrame, most: int | None, seed: int) -> list[str]:
    """The hypotheses to match, or the `most` that the most rounds proposed. Their order is a shuffle."""
    rounds = candidates.drop_duplicates(["kind", "round", "hypothesis"]).hypothesis.value_counts()
    kept = sorted(rounds.index, key=lambda text: (-rounds[text], hashed(seed, "cap", text)))[:most]
    return sorted(kept, key=lambda text: hashed(seed, "order", text))
