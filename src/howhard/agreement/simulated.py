"""A simulated judge, so that a student with no key can try a sample that no recording holds."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from howhard.agreement.elicitation import prompt_texts
from howhard.files.plans import digest, hashed
from howhard.judges.config import Judge, JudgeChoice, JudgeSettings, scripted
from howhard.judges.request import Reply, Request, scripted_reply
from howhard.study.settings import Study

NAME = "simulated"
NOTE = "a simulated judge, not a model: it knows the Rasch difficulties and adds random error, so it is no evidence"
ERROR = 0.8  # logits by which its belief about an item is off, as a standard deviation
WAVERING = 1.5  # tenths by which its absolute answers spread


def _top_list(tokens: str, chances: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """The tokens with their chances, the one that is drawn first."""
    drawn = rng.choice(len(tokens), p=chances)
    return {tokens[drawn]: chances[drawn]} | dict(zip(tokens, chances, strict=True))


def simulated_judge(sample: pd.DataFrame, seed: int) -> Judge:
    """A judge with token probabilities, whose belief about each item is its difficulty plus a fixed error."""
    believed = {
        text: difficulty + np.random.default_rng(hashed(seed, text)).normal(0, ERROR)
        for text, difficulty in zip(prompt_texts(sample), sample.difficulty, strict=True)
    }

    def answer(request: Request) -> Reply:
        rng, fields = np.random.default_rng(hashed(seed, request.user, request.draw)), request.fields
        if "item" in fields:
            distance = np.arange(10) - 10 * expit(-believed[fields["item"]])
            tenths = _top_list("0123456789", softmax(-((distance / WAVERING) ** 2) / 2), rng)
            return scripted_reply("[[", "0", ".", tenths, "]]")
        chances = softmax([believed[fields["first"]], believed[fields["second"]]])
        return scripted_reply("[[", _top_list("10", chances, rng), "]]")

    # Replies are stored by the judge's identity, so other beliefs must make another judge.
    beliefs = digest(f"{text} {value:.3f}" for text, value in believed.items())
    return scripted(NAME, answer, note=NOTE, top_k=10, identity=f"{NAME} {beliefs}")


def judges_for(study: Study, sample: pd.DataFrame, choice: JudgeChoice, settings: JudgeSettings) -> list[Judge]:
    """The judges chosen, or the simulated one: by its name, or if a trial sample would go to recordings only."""
    if choice == NAME:
        return [simulated_judge(sample, study.seed)]
    judges = study.choose_judges(choice, settings)
    if not choice and "trial" in sample and all(judge.via == "recorded" for judge in judges):
        return [simulated_judge(sample, study.seed)]
    return judges
