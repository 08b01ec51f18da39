"""What a predictor can know of an item without a judge: counts, an embedding, or another model's score."""

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.explain.embedding import embed, tf_idf
from howhard.explain.items import training_ids
from howhard.files.plans import digest
from howhard.files.reader import read_table
from howhard.files.values import numbers, refuse
from howhard.judges.items import item_texts
from howhard.study.job_settings import WORDS
from howhard.study.settings import Study

NUMBER = r"\d+(?:[.,]\d+)*"
COMMON = 0.05  # an answer that this share of the items have, such as an option's letter, is a feature
WORD_FEATURES = 500


def surface_features(items: pd.DataFrame) -> pd.DataFrame:
    """Logged counts in the text and the reference answer, the task's name, and common answers."""
    items = items.set_index("item_id")
    text, answer = items.text, items.reindex(columns=["answer"]).answer.astype(str).fillna("")
    counts = {
        "characters": text.str.len(),
        "words": text.str.count(r"\S+"),
        "sentences": text.str.count(r"[.?!](?:\s|$)"),
        "commas": text.str.count(", "),
        "lines": text.str.count("\n"),
        "numbers": text.str.count(NUMBER),
        "digits": text.str.count(r"\d"),
        "fractions": text.str.count(r"\d[./]\d|%"),
        "answer characters": answer.str.len(),
        "answer lines": answer.str.count("\n"),
        "answer numbers": answer.str.count(NUMBER),
    }
    shares = answer[items.split != "test"].value_counts(normalize=True)
    kinds = pd.DataFrame({"task": items.domain, "answer": answer.where(answer.map(shares) >= COMMON)})
    return np.log1p(pd.DataFrame(counts).astype(float)).join(pd.get_dummies(kinds.astype(object), dtype=float))


def embedding_features(items: pd.DataFrame, embedding: str) -> pd.DataFrame:
    """Each item's text and answer as a vector. TF-IDF learns its vocabulary without the test set."""
    texts = item_texts(items)
    if embedding == WORDS:
        vectors = tf_idf(texts.tolist(), texts[training_ids(items)].tolist(), WORD_FEATURES)
    else:
        vectors = embed(texts.tolist(), embedding)
    return pd.DataFrame(vectors, texts.index).add_prefix("dimension ")


def split_name(scored: pd.DataFrame) -> str:
    """Names the items that a model trained elsewhere had to leave out."""
    return digest(scored.item_id)


def recorded_scores(study: Study, method: str, scored: pd.DataFrame) -> pd.DataFrame:
    """The predictions of a model that was trained elsewhere, by item id, a column for each seed."""
    path = study.file.parent / study.explain.predictions[method]
    table = read_table(path, ["item_id", "seed", "prediction", "split"])
    if set(table.split) != {split_name(scored)}:
        raise InputError(
            f"{path} comes from another split, so its model may have trained on today's test items. Train it "
            f"again (benchmarks/roberta.py), or take {method} out of `predictions` under [explain]."
        )
    refuse(table.item_id, table.duplicated(["item_id", "seed"]), "is listed twice for one seed.")
    scores = table.assign(prediction=numbers(table.prediction))
    return scores.pivot(index="item_id", columns="seed", values="prediction").reindex(scored.item_id)
