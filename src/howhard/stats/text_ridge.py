"""Difficulty from an item's text, by a ridge regression on runs of characters. It suits any language."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from howhard.stats.inputs import Floats

PENALTY, FOLDS = 3.0, 5


@lru_cache(maxsize=1)  # a validation fits the same texts many times
def text_features(*parts: tuple[str, ...]) -> sparse.csr_array:
    """For each part of the items, such as their texts and their answers: TF-IDF of its runs, and its length."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    blocks = []
    for texts in parts:
        if len(set(texts)) > 1:
            runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 4), sublinear_tf=True, max_features=50_000)
            length = np.log1p([len(text) for text in texts])
            blocks += [runs.fit_transform(texts), ((length - length.mean()) / (length.std() or 1))[:, None]]
    return sparse.hstack([sparse.csr_array(block) for block in blocks or [np.zeros((len(parts[0]), 1))]], format="csr")


def text_scores(parts: Sequence[Sequence[str]], known: Floats, beside: Floats) -> Floats:
    """What the text adds to the columns `beside` it. `known` is NaN except for anchors.

    An anchor's score comes from a fit that left it out, and also every anchor with the same text in the last part.
    """
    from sklearn.linear_model import Ridge

    text = text_features(*map(tuple, parts))
    features = sparse.hstack([text, sparse.csr_array(beside)], format="csr")
    anchor, scores = ~np.isnan(known), np.zeros(len(known))
    # Items that share an answer, such as one word in three languages, would give each other away.
    alike = np.unique(np.array(parts[-1], dtype=object), return_inverse=True)[1]
    folds = (alike if alike.max() >= len(alike) / 10 else np.arange(len(alike))) % FOLDS
    for scored in [~anchor, *(anchor & (folds == fold) for fold in range(FOLDS))]:
        if (anchor & ~scored).any():
            fit = Ridge(PENALTY, solver="sparse_cg", tol=1e-6).fit(features[anchor & ~scored], known[anchor & ~scored])
            scores[scored] = text[scored] @ fit.coef_[: text.shape[1]]
    return scores
