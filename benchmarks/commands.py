"""Time each command as a user meets it, start-up included, at a usual size and at ten times that.

    python -m benchmarks.commands

Pupils are simulated and the judge is scripted. Its replies are stored first, so no time is a model's.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import howhard
from howhard.agreement.elicitation import design, elicit, requests_for
from howhard.agreement.sampling import planned_sample
from howhard.judges.config import scripted
from howhard.paths import BUNDLED
from howhard.study.bank import calibrated_bank
from howhard.study.baselines import number_size
from howhard.study.settings import load_study
from tests.support.loopback import sensible

SCREEN = pd.read_csv(BUNDLED / "data" / "screen.csv")
EASY, HARD = set(SCREEN.easy), set(SCREEN.hard)
RESULTS = Path(__file__).with_name("commands.csv").resolve()
RNG = np.random.default_rng(1)


def script(request):
    """Larger numbers are harder, in a list as in the other prompts."""
    if not request.tasks:
        return sensible({"messages": request.messages, "logprobs": True})
    shares = [0.9 if task in EASY else 0.1 if task in HARD else expit(14 - number_size(task)) for task in request.tasks]
    return "\n".join(f"{number}: {share:.2f}" for number, share in enumerate(shares, 1))


JUDGE = scripted("scripted", script, top_k=5)


def log(sessions, length, items):
    """Each session is a run of neighbouring items, as in a fixed curriculum."""
    who = np.repeat(np.arange(sessions), length)
    item = (RNG.integers(items, size=sessions)[who] + np.tile(np.arange(length), sessions)) % items
    correct = RNG.random(len(who)) < expit(RNG.normal(size=sessions)[who] - RNG.normal(size=items)[item])
    table = pd.DataFrame({"user_id": who // 2, "session_id": who, "item_id": item, "correct": correct.astype(int)})
    table.to_csv("log.csv", index=False)
    return "calibrate log.csv"


def write_items(count, **parts):
    numbers = RNG.choice(10**5, count, replace=False)
    items = pd.DataFrame({"item_id": range(count), "text": [f"{n} + {n % 97}" for n in numbers], **parts})
    items.assign(difficulty=np.log1p(numbers) - 10 + RNG.normal(size=count) / 2).to_csv("items.csv", index=False)


def study(judged):
    write_items(judged + 2)
    Path("study.toml").write_text(f'plans = "plans{judged}"\n[data]\nitems = "items.csv"\n[sample]\nper_stratum = 250')
    loaded = load_study("study.toml")
    sample = planned_sample(loaded, calibrated_bank(loaded))
    elicit(JUDGE, questions := design(sample, loaded.seed), requests_for(questions, sample, loaded))
    return "run study.toml --judge scripted"


def rating(count):
    write_items(count, option_a="odd", option_b="even", option_c="neither", answer="A")
    howhard.rate("items.csv", JUDGE)
    return "rate items.csv --judge scripted --replan"


def validation(count):
    write_items(count)
    Path("study.toml").write_text(f'plans = "plans{count}"\n[data]\nitems = "items.csv"')
    howhard.rate("items.csv", JUDGE)  # the same lists
    return "validate study.toml --judge scripted"


def timed(arguments):
    """Seconds, and the peak memory of the largest process, a notebook's kernel included."""
    started = time.perf_counter()
    command = [Path(sys.executable).with_name("howhard"), *arguments.split()]
    # A child of this large process would start with its memory: a small one in between does the measuring.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss // 1024)"
    peak = subprocess.check_output([sys.executable, "-c", measure, *command])
    return round(time.perf_counter() - started, 1), int(peak)


CASES = {
    "--help": lambda: "--help",
    "calibrate, 300,000 answers in sessions of 3": lambda: log(100_000, 3, 500),
    "calibrate, 3 million in sessions of 3": lambda: log(1_000_000, 3, 500),
    "calibrate, 300,000 in sessions of 1,500": lambda: log(200, 1500, 3000),
    "calibrate, 3 million in sessions of 1,500": lambda: log(2000, 1500, 3000),
    "run, 60 items: 3,660 replies": lambda: study(60),
    "run, 190 items: 36,290 replies": lambda: study(190),
    "rate, 200 multiple-choice items": lambda: rating(200),
    "rate, 2,000 items in one domain": lambda: rating(2000),
    "validate, 200 items": lambda: validation(200),
    "validate, 2,000 items": lambda: validation(2000),
    "explain example, 298 items": lambda: "explain example",
    "edit example": lambda: "edit example",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOWHARD_CACHE"] = folder
        Path("judges.toml").write_text(f'[scripted]\nmodel = "scripted"\nvia = "recorded"\nidentity = "{JUDGE.id}"')
        rows = [(name, *timed(prepare())) for name, prepare in CASES.items()]
    table = pd.DataFrame(rows, columns=["command", "seconds", "peak_mb"])
    table.to_csv(RESULTS, index=False)
    print(table.to_string(index=False))
