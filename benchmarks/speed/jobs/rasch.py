"""Rasch fits on simulated answers. The error is the RMSE against the true difficulties, both centred.

No peer is asked for standard errors, though TAM always gives them, so we are timed both ways. The peers get their
own input format ready made and use their default quadrature; we start from the long log. The ability SD is 1, which
Python mirt assumes. theta-irt and py-irt take no weights.
"""

import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.speed.jobs import OURS, Job


@dataclass(frozen=True)
class Design:
    n_sessions: int
    n_items: int
    length: int
    sessions_per_user: int

    def difficulty(self, small):
        return np.random.default_rng(0).normal(0, 1.2, 40 if small else self.n_items)

    def log(self, small):
        rng, difficulty = np.random.default_rng(1), self.difficulty(small)
        n, length = 1000 if small else self.n_sessions, min(self.length, len(difficulty))
        user = np.cumsum(rng.random(n) < 1 / self.sessions_per_user)
        item = np.array([np.sort(rng.choice(len(difficulty), length, replace=False)) for _ in range(n)])
        right = rng.random(item.shape) < expit(rng.normal(size=n + 1)[user, None] - difficulty[item])
        session = np.repeat(np.arange(n), length)
        columns = {"user_id": user[session], "session_id": session, "item_id": item.ravel()}
        return pd.DataFrame({**columns, "correct": right.ravel().astype(np.int8)})

    def matrix(self, small, missing, dtype):
        log = self.log(small)
        wide = np.full((log.session_id.max() + 1, log.item_id.max() + 1), missing, dtype)
        wide[log.session_id, log.item_id] = log.correct
        user = log.groupby("session_id").user_id.first()
        return wide, 1 / np.bincount(user)[user]

    def error(self, estimate, small):
        return np.std(np.asarray(estimate, dtype=float) - self.difficulty(small))


def howhard(design, small, errors=False):
    from howhard.stats.rasch import fit_rasch

    log = design.log(small)
    fit = partial(fit_rasch, ability="session", errors=errors)  # the model that the peers fit
    yield lambda: fit(log).items.sort_values("item_id", key=lambda ids: ids.astype(int)).difficulty


def tam(design, small):
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if not rscript or subprocess.run([rscript, "-e", "library(TAM)"]).returncode:
        raise ImportError("TAM")
    log = design.log(small)
    log["weight"] = 1 / log.groupby("user_id").session_id.transform("nunique")
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        log.to_csv(file.name, index=False)
        command = [rscript, Path(__file__).with_name("tam.R"), file.name]
        r = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        r.stdout.readline()

    def fit():
        print(file=r.stdin, flush=True)
        return r.stdout.readline().split()

    with r:
        yield fit


def python_mirt(design, small):
    import mirt
    from mirt.estimation.weighted import WeightedEMEstimator

    wide, weight = design.matrix(small, -1, np.int32)

    def fit():
        if np.ptp(weight) == 0:  # its faster path
            return mirt.fit_mirt(wide, "1PL", compute_standard_errors=False, accelerate="squarem")
        model = mirt.OneParameterLogistic(wide.shape[1])
        return WeightedEMEstimator(compute_standard_errors=False).fit(model, wide, weight)

    yield lambda: fit().model.parameters["difficulty"]


def theta_irt(design, small):
    import theta

    wide, _ = design.matrix(small, np.nan, np.float32)
    theta.fit(wide, "1PL", tol=1e9)  # compiles; with another max_iter it would compile again

    def fit():
        model = theta.fit(wide, "1PL")
        return model.a * model.b

    yield fit


def py_irt(design, small):
    from py_irt.config import IrtConfig
    from py_irt.dataset import Dataset
    from py_irt.training import IrtModelTrainer

    log = design.log(small)
    dataset = Dataset.model_construct(
        ix_to_item_id={i: str(i) for i in range(log.item_id.max() + 1)},
        ix_to_subject_id={i: str(i) for i in range(log.session_id.max() + 1)},
        observation_subjects=log.session_id.tolist(),
        observation_items=log.item_id.tolist(),
        observations=log.correct.tolist(),
        training_example=[True] * len(log),
    )
    # On the small input this is both quicker and more accurate than its default priors and 2,000 epochs.
    config = IrtConfig(model_type="1pl", priors="hierarchical", epochs=200, seed=0)
    trainer = IrtModelTrainer(data_path=None, config=config, dataset=dataset, verbose=False)

    def fit():
        trainer.train()
        return trainer.irt_model.export()["diff"]

    yield fit


def job(name, size, design, peers, time_limit):
    ours = {OURS: howhard, f"{OURS}, with errors": partial(howhard, errors=True)}
    contenders = {label: partial(prepare, design) for label, prepare in (ours | peers).items()}
    return Job(name, size, contenders, design.error, tolerance=0.01, time_limit=time_limit)


SPARSE = {"TAM": tam, "Python mirt": python_mirt, "theta-irt": theta_irt}
FULL = {"py-irt": py_irt, "Python mirt": python_mirt, "theta-irt": theta_irt}
JOBS = [
    job("rasch-300k", "880 items, 300,000 responses", Design(20_000, 880, 15, 4), SPARSE, 20),
    job("rasch-3m", "880 items, 3.1 million responses", Design(206_667, 880, 15, 4), SPARSE, 40),
    job("rasch-full", "5,000 x 1,319 answers", Design(5000, 1319, 1319, 1), FULL, 15),
]
