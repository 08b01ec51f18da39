"""Section 2.2: which hard and easy items each proposing prompt sets against each other."""

import math
from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from howhard.errors import InputError
from howhard.explain.items import BUCKETS
from howhard.study.job_settings import Sampling

GAPS = {"high": range(7, 10), "low": range(4, 7)}  # buckets between the hard and the easy side
COLUMNS = ["round", "kind", "contrast", "side", "item_id"]
Places = NDArray[np.intp]


class _Sampler:
    """Draws places in a list of items sorted from easy to hard, and remembers what it has used."""

    def __init__(self, difficulty: NDArray[np.float64], settings: Sampling, rng: np.random.Generator) -> None:
        self.difficulty, self.settings, self.rng = difficulty, settings, rng
        self.uses = np.zeros(len(difficulty))
        self.bucket_uses: Counter[tuple[int, int]] = Counter()
        self.pair_uses: Counter[tuple[int, int]] = Counter()

    def draw(self, uses: NDArray, size: int = 1, weight: NDArray | float = 1.0) -> Places:
        """Without replacement, with chances in proportion to weight * reuse ** uses (the Gumbel trick)."""
        keys = np.log(weight) + uses * np.log(self.settings.reuse) + self.rng.gumbel(size=len(uses))
        return np.argsort(-keys)[:size]

    def bucket(self, number: int, at_least: int = 1) -> Places:
        """A bucket's items; one that is too small borrows the nearest items of its neighbours."""
        n = len(self.difficulty)
        size = max(math.ceil(n / BUCKETS), at_least)
        return np.arange(size) + np.clip(round((number + 0.5) * n / BUCKETS - size / 2), 0, n - size)

    def buckets(self, contrast: str, min_gap: float = -np.inf) -> tuple[int, int]:
        """A hard and an easy bucket. Wider gaps are likelier."""
        options = [
            (easy + gap, easy)
            for gap in GAPS[contrast]
            for easy in range(BUCKETS - gap)
            if self.difficulty[self.bucket(easy + gap)[-1]] - self.difficulty[self.bucket(easy)[0]] >= min_gap
        ]
        if not options:
            raise InputError(f"No pair of {contrast} contrast is min_gap apart; lower it under [explain.sampling].")
        uses = np.array([self.bucket_uses[option] for option in options])
        chosen = options[self.draw(uses, weight=np.array([hard - easy for hard, easy in options]))[0]]
        self.bucket_uses[chosen] += 1
        return chosen

    def take(self, places: Places, size: int = 1, penalty: NDArray | float = 0.0) -> Places:
        taken = places[self.draw(self.uses[places] + penalty, size)]
        self.uses[taken] += 1
        return taken

    def group(self, contrast: str) -> list[Places]:
        size = min(self.settings.group_size, len(self.difficulty) // 4)  # so that the sides cannot overlap
        return [self.take(self.bucket(number, size), size) for number in self.buckets(contrast)]

    def pair(self, contrast: str) -> tuple[int, int]:
        gap = self.settings.min_gap * self.difficulty.std()
        hards, easies = (self.bucket(number) for number in self.buckets(contrast, gap))
        hard = self.take(hards[self.difficulty[hards] - self.difficulty[easies[0]] >= gap])[0]
        easies = easies[self.difficulty[hard] - self.difficulty[easies] >= gap]
        easy = self.take(easies, penalty=np.array([self.pair_uses[hard, other] for other in easies]))[0]
        self.pair_uses[hard, easy] += 1
        return hard, easy

    def pairs(self, contrast: str) -> list[Places]:
        return list(np.array([self.pair(contrast) for _ in range(self.settings.pairs)]).T)


def sample_rounds(generation: pd.DataFrame, settings: Sampling, seed: int) -> pd.DataFrame:
    """A row per item shown: round, kind (group, pair), contrast, side (hard, easy) and item_id.

    In a pair round the k-th hard item goes with the k-th easy one. Mixed contrast alternates high and low.
    """
    ordered = generation.sort_values(["shown", "item_id"])
    ids, rows = ordered.item_id.to_numpy(), []
    for stream, (kind, count) in enumerate({"group": settings.group_rounds, "pair": settings.pair_rounds}.items()):
        sampler = _Sampler(ordered.shown.to_numpy(), settings, np.random.default_rng([seed, stream]))
        for number in range(count):
            contrast = list(GAPS)[number % 2] if settings.contrast == "mixed" else settings.contrast
            sides = sampler.group(contrast) if kind == "group" else sampler.pairs(contrast)
            for side, places in zip(("hard", "easy"), sides, strict=True):
                rows += [(number + 1, kind, contrast, side, item) for item in ids[places]]
    return pd.DataFrame(rows, columns=COLUMNS)
