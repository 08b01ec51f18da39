"""A simulated judge, to compare designs where the truth is known. It is no evidence about any model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from howhard.judges.lists import Estimate
from howhard.rating.calls import Answers, Call


@dataclass
class SimulatedJudge:
    """It sees each item's difficulty through an error that no number of calls removes, and adds noise.

    The logit that the first item is harder is slope x (the gap as it sees it) + position + N(0, noise^2).
    """

    n_items: int = 60
    seed: int = 0
    soft: bool = True
    validity: float = 0.77  # the correlation of what it sees with the truth
    slope: float = 2.5
    position: float = 0.8
    noise: float = 1.2
    cut_off: float = 0.0  # a less likely answer is missing from the top list
    alone_error: float = 0.5  # the SD of a further lasting error, in an item that is shown alone
    alone_noise: float = 0.25
    list_noise: float = 0.3

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)
        self.ids = [f"{self.seed}-{number:05}" for number in range(self.n_items)]
        truth, error, alone = self.rng.normal(size=(3, self.n_items))
        seen = self.validity * truth + np.sqrt(1 - self.validity**2) * error
        self.truth = pd.Series(truth, self.ids)
        self.seen = dict(zip(self.ids, seen, strict=True))
        self.seen_alone = dict(zip(self.ids, seen + self.alone_error * alone, strict=True))

    def first_harder(self, first: str, second: str) -> float:
        gap = self.seen[first] - self.seen[second]
        p = float(expit(self.slope * gap + self.position + self.rng.normal(0, self.noise)))
        if not self.soft:
            return float(self.rng.random() < p)
        return float(round(p)) if min(p, 1 - p) < self.cut_off else p

    def _answer(self, call: Call) -> Any:
        if call.kind == "pairwise":
            return self.first_harder(*call.items)
        if call.kind == "ranking":  # any two of its items are about as noisy as a hard pair
            size = len(call.items)
            felt = self.slope * np.array([self.seen[item] for item in call.items])
            felt += np.linspace(self.position, 0, size) + self.rng.normal(0, self.noise / np.sqrt(2), size)
            return tuple(np.argsort(-felt - self.rng.gumbel(size=size)).tolist())
        if call.kind == "list":  # all the items of a list share one more error
            seen = np.array([self.seen_alone[item] for item in call.items]) + self.rng.normal(0, self.list_noise)
            shares = expit(0.8 - seen - self.rng.normal(0, self.alone_noise, len(seen))).round(2)
            return tuple(Estimate(share, {}) for share in shares)
        p = float(expit(0.8 - self.seen_alone[call.items[0]] - self.rng.normal(0, self.alone_noise)))
        return round(p, 2) if call.kind == "fine" else p if self.soft else round(p, 1)

    def __call__(self, calls: Sequence[Call]) -> Answers:
        return {call: self._answer(call) for call in calls}
