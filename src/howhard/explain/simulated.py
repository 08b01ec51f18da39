"""The simulated judge on hypotheses. It does not read: it knows the planted factors, and mixes them with decoys."""

import re

import numpy as np
import pandas as pd

from howhard.errors import InputError
from howhard.explain.items import scaled_bank
from howhard.files.plans import digest
from howhard.files.reader import read_table
from howhard.judges.config import Judge, JudgeChoice, JudgeSettings
from howhard.judges.items import item_texts
from howhard.judges.prompts import fence
from howhard.judges.request import Request
from howhard.study.job_settings import WORDS
from howhard.study.runs import Run
from howhard.study.settings import Study
from howhard.study.simulated import NAME, is_simulated, simulated_judge, trial_study
from howhard.study.stages import require_stage

NOTE = "a simulated judge, not a model: it knows the difficulties and the planted factors, so it is no evidence"
SLIPS = 0.05  # the share of its verdicts that are wrong
_NUMBERED = re.compile(r"^(\d+)\. (.*)$", re.MULTILINE)


def _properties(study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """All that the judge can propose: a column for each sentence, and a row for each item's text in prompts."""
    if not study.data.truth:
        raise InputError(f"A simulated judge needs planted factors, and {study.name} has none. Name a live judge.")
    truth = read_table(study.data.truth, ["item_id"], others=True).drop_duplicates("item_id").set_index("item_id")
    factors = truth.drop(columns=["domain", "difficulty"], errors="ignore").apply(pd.to_numeric, errors="coerce")
    text = items.set_index("item_id").text
    holds = {f"Decoy: the text has the digit {digit}.": text.str.contains(str(digit)) for digit in range(10)}
    for name, values in factors.reindex(text.index).items():
        for level in sorted(values.dropna().unique())[1:]:
            least = f", {level:g} or more" if values.max() > 1 else ""
            holds[f"Planted: {str(name).replace('_', ' ')}{least}."] = values >= level
    return pd.DataFrame(holds).groupby(item_texts(items)).first()


def explaining_judge(study: Study) -> Judge:
    """It proposes what goes most with difficulty among the items shown, merges nothing, and matches with slips."""
    items = scaled_bank(study)
    holds, difficulty = _properties(study, items), items.difficulty.groupby(item_texts(items).to_numpy()).first()

    def about_hypotheses(request: Request, rng: np.random.Generator) -> str | None:
        if request.template.startswith("propose"):
            shown = holds[[fence(text) in request.user for text in holds.index]]
            gaps = shown.apply(difficulty.cov).abs().round(6).sort_values(ascending=False, kind="stable")
            return "\n".join(f"- {sentence}" for sentence in gaps.index[: study.explain.per_round])
        if request.template == "merge_hypotheses":
            return _NUMBERED.sub(r"- \2 (from \1)", request.fields["hypotheses"])
        if request.template == "match_hypotheses":
            true = holds.loc[request.fields["item"], [sentence for _, sentence in _NUMBERED.findall(request.system)]]
            return "".join(str(int(verdict != (rng.random() < SLIPS))) for verdict in true)
        return None

    judge = simulated_judge(items, study.seed, about_hypotheses)
    return judge.model_copy(update={"note": NOTE, "identity": f"{judge.id} {digest([holds.to_csv()])}"})


def study_and_judge(
    run: Run, choice: JudgeChoice, settings: JudgeSettings, seed: int | None = None, rounds: int | None = None
) -> tuple[Study, Judge]:
    """The study that notebook 09 searches, and who is asked."""
    study = trial_study(run, seed, rounds=rounds)
    if not is_simulated(choice, settings, study, trial=study is not run.study):
        return study, study.one_judge(choice, settings)
    # No vector is recorded for its sentences, and a student should need no download.
    study = study.model_copy(update={"explain": study.explain.model_copy(update={"embedding": WORDS})})
    return study, explaining_judge(study)


def as_searched(run: Run, choice: JudgeChoice, settings: JudgeSettings) -> tuple[Study, Judge]:
    """The same for notebook 10, which follows the seed and the simulated judge of notebook 09."""
    require_stage(run, "matched")
    first = run.read("matched").head(1).to_dict("records")[0]
    choice = choice or (NAME if first["judge"] == NAME else None)
    return study_and_judge(run, choice, settings, first.get("trial_seed"))
