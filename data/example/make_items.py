"""Write the example bank (items.csv) and its planted difficulties (truth.csv)."""

from decimal import Decimal
from pathlib import Path

import arithmetic
import numpy as np
import pandas as pd
from word_problems import word_problems

HERE = Path(__file__).parent
SEED = 1
MEAN, NOISE_SD = -0.5, 0.6
# Logits added by one unit of each factor.
WEIGHTS = {
    "addition": {"digits": 0.85, "carries": 1.25},
    "subtraction": {"digits": 0.65, "borrows": 1.1},
    "multiplication": {"digits": 0.8, "hard_facts": 1.0, "answer_digits": 0.8},
    "division": {"digits": 0.7, "hard_facts": 0.85, "decimals": 2.0, "hint": -0.7},
    "calculation_order": {"steps": 0.85, "brackets": 0.5, "out_of_order": 1.35},
    "text_problems": {
        "steps": 0.8,
        "irrelevant_number": 0.95,
        "unit_conversion": 1.25,
        "misleading_comparison": 1.15,
        "carry_or_borrow": 0.85,
    },
}
PREFIXES = dict(zip(WEIGHTS, ["add", "sub", "mul", "div", "ord", "txt"], strict=True))


def with_options(text, answer, rng):
    step = 1 if answer == int(answer) else Decimal("0.1")
    lowest = max(answer - step * int(rng.integers(4)), 0)
    options = " | ".join(arithmetic.dutch(lowest + step * k) for k in range(4))
    return f"{text}<br>Kies uit: {options}"


def sums(domain, rng):
    """Ten distinct items at each of six levels; five of the sixty are multiple choice."""
    rows, seen = [], set()
    multiple_choice = rng.choice(60, 5, replace=False)
    while len(rows) < 60:
        text, answer, factors = getattr(arithmetic, domain)(len(rows) // 10, rng)
        bare = text.split("<br>")[0]
        if bare in seen:
            continue
        seen.add(bare)
        open_ended = len(rows) not in multiple_choice
        text = text if open_ended else with_options(text, answer, rng)
        rows.append({"text": text, "answer": arithmetic.dutch(answer), "open_ended": open_ended, **factors})
    return pd.DataFrame(rows)


def make_domain(domain, rng):
    items = word_problems(rng).assign(open_ended=True) if domain == "text_problems" else sums(domain, rng)
    items = items.iloc[rng.permutation(len(items))]  # an id must not give the difficulty away
    signal = sum(weight * items[factor] for factor, weight in WEIGHTS[domain].items())
    noise = rng.normal(size=len(items))
    noise = NOISE_SD * (noise - noise.mean()) / noise.std()
    return items.assign(
        item_id=[f"{PREFIXES[domain]}-{k + 1:03}" for k in range(len(items))],
        domain=domain,
        difficulty=(MEAN + signal - signal.mean() + noise).round(3),
    )


def make_bank():
    """The items and their planted truth, where a factor is empty outside the domains that use it."""
    streams = np.random.default_rng(SEED).spawn(len(WEIGHTS))
    bank = pd.concat(map(make_domain, WEIGHTS, streams), ignore_index=True)
    factors = list(dict.fromkeys(factor for weights in WEIGHTS.values() for factor in weights))
    truth = bank[["item_id", "domain", "difficulty"]].join(bank[factors].astype("Int64"))
    return bank[["item_id", "domain", "text", "answer", "open_ended"]], truth


if __name__ == "__main__":
    for name, table in zip(["items.csv", "truth.csv"], make_bank(), strict=True):
        table.to_csv(HERE / name, index=False, lineterminator="\n")
