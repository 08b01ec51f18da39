"""Write responses.csv.gz: SIMULATED pupils practising the example bank in an adaptive system."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

HERE = Path(__file__).parent
SEED = 2
GRADES = {
    "addition": 3,
    "subtraction": 4,
    "multiplication": 6,
    "division": 7,
    "calculation_order": 8,
    "text_problems": 5,
}
ANSWERS_PER_ITEM = 490
AIM, SPREAD, ELO_STEP = 0.7, 1.3, 0.4
FLOOR = 350  # items with fewer usable answers than this are shown more and more often
RARE_ITEMS, RARE_WEIGHT = 2, 0.15
OTHER_GRADE, SHORT_SESSION, REPEAT = 0.05, 0.08, 0.02  # shares of pupils, sessions and answers
FIRST_DAY = np.datetime64("2025-09-01T00:00:00")


def session(ability, length, difficulty, exposure, rng):
    """(item, correct) pairs. The choice of item sees this session's first attempts, never the ability."""
    rating, unseen, answers = 0.0, np.ones(len(difficulty)), []
    for _ in range(length):
        if answers and rng.random() < REPEAT:
            item = answers[rng.integers(len(answers))][0]
        else:
            near = np.exp(-0.5 * ((rating - logit(AIM) - difficulty) / SPREAD) ** 2)
            cumulative = np.cumsum(near * exposure * unseen)
            item = np.searchsorted(cumulative, rng.random() * cumulative[-1])
        correct = int(rng.random() < expit(ability - difficulty[item]))
        rating += unseen[item] * ELO_STEP * (correct - expit(rating - difficulty[item]))
        unseen[item] = 0
        answers.append((item, correct))
    return answers


def simulate(domain, truth, rng):
    difficulty, ids = truth.difficulty.to_numpy(), truth.item_id.to_numpy()
    rare = rng.choice(np.flatnonzero(abs(difficulty + 0.5) < 1), RARE_ITEMS, replace=False)
    budget, counts = ANSWERS_PER_ITEM * len(truth), np.zeros(len(truth))
    rows, pupil = [], 0
    while len(rows) < budget:
        pupil += 1
        neighbours = [g for g in (GRADES[domain] - 1, GRADES[domain] + 1) if 3 <= g <= 8]
        grade = rng.choice(neighbours) if rng.random() < OTHER_GRADE else GRADES[domain]
        ability = rng.normal(0.8 * (grade - GRADES[domain]), 1)
        for day in np.sort(rng.choice(200, 1 + rng.poisson(0.8), replace=False)):
            length = rng.integers(1, 5) if rng.random() < SHORT_SESSION else rng.integers(8, 21)
            behind = FLOOR * len(rows) / budget - counts
            exposure = np.exp(np.clip(behind / 4, 0, 10))
            exposure[rare] = RARE_WEIGHT
            answers = session(ability, length, difficulty, exposure, rng)
            if grade == GRADES[domain] and length >= 5:
                counts[[item for item, _ in answers]] += 1
            start = FIRST_DAY + day * 86400 + rng.integers(9, 16) * 3600
            for k, (item, correct) in enumerate(answers):  # an even pace keeps the file small
                rows.append((f"{ids[0][0]}{pupil:04}", ids[item], correct, domain, str(start + 20 * k), grade))
    return pd.DataFrame(rows, columns=["user_id", "item_id", "correct", "domain", "timestamp", "grade"])


if __name__ == "__main__":
    truth = pd.read_csv(HERE / "truth.csv")
    streams = np.random.default_rng(SEED).spawn(len(GRADES))
    log = pd.concat(
        simulate(domain, truth[truth.domain == domain], rng) for domain, rng in zip(GRADES, streams, strict=True)
    )
    log.to_csv(HERE / "responses.csv.gz", index=False, lineterminator="\n", compression={"method": "gzip", "mtime": 0})
