"""Simulated pupils on a practice platform, to check the Rasch fit against difficulties that we know."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import expit, logit

AIM = 0.75  # the share of right answers at which the adaptive platform aims
SPREAD = 0.5  # logits by which its choice of item scatters
ELO_STEP = 0.4


@dataclass(frozen=True)
class Platform:
    """Who practises, how they change, and how their items are chosen.

    "adaptive" goes by an Elo rating that carries over from session to session. "forms" gives fixed sets
    of items in turn, and each pupil starts with another.
    """

    choice: Literal["adaptive", "random", "forms"] = "adaptive"
    pupils: int = 1500
    sessions: int = 12
    length: int = 10  # items in a session
    sigma: float = 1.5
    growth: float = 0.0  # ability moves by N(growth, step_sd^2) a session
    step_sd: float = 0.0
    jumps: float = 0.0  # the share of steps in which ability also jumps, by N(0, 1.5^2)
    practice: float = 0.0  # how much easier an item is when it is met again
    uneven: bool = False  # the number of sessions, and their lengths, vary widely around the values above
    repeats: bool = False  # an item may come up twice in a session


def planted_bank(items: int, seed: int) -> pd.Series:
    """Difficulties spread evenly at random from -3 to 3, by item id."""
    return pd.Series(np.random.default_rng([seed, items]).uniform(-3, 3, items)).rename(index=str)


def platform_log(difficulty: pd.Series, platform: Platform, seed: int) -> pd.DataFrame:
    """user_id, session_id, item_id and correct, in the order answered. The index of `difficulty` names the items."""
    rng, b, pupils = np.random.default_rng(seed), difficulty.to_numpy(), platform.pupils
    ability, rating = rng.normal(0, platform.sigma, pupils), np.zeros(pupils)
    sessions = rng.geometric(1 / platform.sessions, pupils) if platform.uneven else np.full(pupils, platform.sessions)
    last_met, first_form = np.full((pupils, len(b)), -1), rng.integers(len(b), size=pupils)
    answers = []
    for session in range(sessions.max()):
        length = rng.integers(1, 2 * platform.length, pupils) if platform.uneven else platform.length
        length = np.where(session < sessions, length, 0)
        for turn in range(length.max()):
            who = np.flatnonzero(turn < length)
            if platform.choice == "forms":
                item = ((first_form[who] + session) * platform.length + turn) % len(b)
            else:
                aimed = rating[who, None] - logit(AIM) + rng.normal(0, SPREAD, (len(who), 1))
                distance = np.abs(b - aimed) if platform.choice == "adaptive" else rng.random((len(who), len(b)))
                if not platform.repeats:
                    distance[last_met[who] == session] = np.inf
                item = distance.argmin(axis=1)
            easier = platform.practice * (last_met[who, item] >= 0)
            right = rng.random(len(who)) < expit(ability[who] + easier - b[item])
            rating[who] += ELO_STEP * (right - expit(rating[who] - b[item]))
            last_met[who, item] = session
            answers.append(np.column_stack([who, np.full(len(who), session), item, right]))
        jump = (rng.random(pupils) < platform.jumps) * rng.normal(0, 1.5, pupils)
        ability += rng.normal(platform.growth, platform.step_sd, pupils) + jump
    log = pd.DataFrame(np.vstack(answers), columns=["user_id", "session_id", "item_id", "correct"])
    return log.assign(item_id=difficulty.index[log.item_id])
