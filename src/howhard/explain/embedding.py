"""Texts as vectors: a sentence encoder's, recorded or computed, or TF-IDF, which needs no model."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from howhard.errors import HowhardError
from howhard.files.plans import digest
from howhard.files.writer import replacing
from howhard.paths import BUNDLED, cache_dir
from howhard.study.job_settings import WORDS

RECORDED = BUNDLED / "data" / "recordings"


def _folder(root: Path, model: str) -> Path:
    return root / "embeddings" / model.strip("/").replace("/", "--")


def _key(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _encode(texts: Sequence[str], model: str) -> list[bytes]:
    """A byte per dimension, so that a recorded vector and a fresh one are the same kind of thing."""
    advice = f'or set embedding = "{WORDS}" under [explain]'
    try:
        from howhard.explain.encoder import encode

        vectors = encode(texts, model)
    except ImportError as error:
        raise HowhardError(
            f"{len(texts):,} texts have no recorded vector, and {model} needs {error.name}: install howhard "
            f"with its `local` extra, {advice}."
        ) from None
    except (OSError, ValueError) as error:
        raise HowhardError(f"{model} could not be loaded ({error}). Check its name, {advice}.") from None
    scaled = np.round(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True))
    return [row.tobytes() for row in scaled.astype(np.int8)]


def tf_idf(texts: Sequence[str], vocabulary_from: Sequence[str], most: int | None = None) -> np.ndarray:
    """Unit vectors over runs of three to five characters, which suit any language, and sums."""
    counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, max_features=most)
    return counter.fit(vocabulary_from).transform(texts).toarray()


def embed(texts: Sequence[str], model: str) -> np.ndarray:
    """A unit vector per text: from the shipped recordings, else the cache, else the model, into the cache."""
    known: dict[str, bytes] = {}
    for root in (cache_dir(), RECORDED):
        for path in sorted(_folder(root, model).glob("[!.]*.parquet")):
            known.update(pd.read_parquet(path).set_index("key").vector)
    if new := {_key(text): text for text in texts if _key(text) not in known}:
        table = pd.DataFrame({"key": list(new), "vector": _encode(list(new.values()), model)})
        with replacing(_folder(cache_dir(), model) / f"{digest(new)}.parquet") as draft:
            table.to_parquet(draft, compression="zstd")
        known.update(table.set_index("key").vector)
    return normalize(np.array([np.frombuffer(known[_key(text)], np.int8) for text in texts], dtype=float))
