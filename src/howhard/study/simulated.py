"""Trying other settings with no key: a changed study, and a simulated judge for the prompts that no recording holds."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from howhard.errors import InputError
from howhard.files.plans import digest, hashed
from howhard.files.reader import read_table
from howhard.judges.config import Judge, JudgeChoice, JudgeSettings, scripted
from howhard.judges.items import item_texts, whole_items
from howhard.judges.replies import Reply, scripted_reply
from howhard.judges.request import Request
from howhard.paths import BUNDLED
from howhard.study.runs import Run
from howhard.study.settings import Study

NAME = "simulated"
NOTE = "a simulated judge, not a model: it knows the difficulties and adds random error, so it is no evidence"
ERROR = 0.8  # logits by which its belief about an item is off, as a standard deviation
WAVERING = 1.5  # tenths by which its absolute answers spread
NOISE = 0.3  # logits by which its other answers spread
OBVIOUS = 3.0  # logits from zero at which it puts the screen's tasks


def trial_study(run: Run, seed: int | None = None, per_stratum: int | None = None, rounds: int | None = None) -> Study:
    """The run's study with the settings that are not None. A trial has its own plans, so the way back stays open."""
    study, changes = run.study, {"seed": seed, "per_stratum": per_stratum, "rounds": rounds}
    if not (changes := {name: value for name, value in changes.items() if value is not None}):
        return study
    for name, value in changes.items():
        least = 0 if name == "seed" else 1
        if not isinstance(value, int) or value < least:
            raise InputError(f"The parameter `{name}` must be None or a whole number from {least} up, not {value!r}.")
    update: dict = {"plans": run.folder / "stages" / "trials" / digest(changes.items())}
    if seed is not None:  # a model that was trained elsewhere has seen some of the new test items
        update |= {"seed": seed, "explain": study.explain.model_copy(update={"predictions": {}})}
    if per_stratum:
        update["sample"] = study.sample.model_copy(update={"per_stratum": per_stratum})
        update["validation"] = study.validation.model_copy(update={"sample": True})
    if rounds:
        sampling = study.explain.sampling.model_copy(update={"group_rounds": rounds, "pair_rounds": rounds})
        update["explain"] = update.get("explain", study.explain).model_copy(update={"sampling": sampling})
    return study.model_copy(update=update)


def is_simulated(choice: JudgeChoice, settings: JudgeSettings, study: Study, trial: bool) -> bool:
    """Whether the simulated judge answers: by its name, or because a `trial` would go to recordings only."""
    if choice or not trial:
        return choice == NAME
    return all(judge.via == "recorded" for judge in study.choose_judges(None, settings))


def _top_list(tokens: str, chances: np.ndarray, rng: np.random.Generator) -> dict[str, float]:
    """The tokens with their chances, the one that is drawn first."""
    drawn = rng.choice(len(tokens), p=chances)
    return {tokens[drawn]: chances[drawn]} | dict(zip(tokens, chances, strict=True))


def beliefs(items: pd.DataFrame, seed: int) -> dict[str, float]:
    """Each item's difficulty plus a fixed error, under every text by which a prompt may show the item."""
    screen = read_table(BUNDLED / "data" / "screen.csv", ["easy", "hard"])
    believed = dict.fromkeys(screen.easy, -OBVIOUS) | dict.fromkeys(screen.hard, OBVIOUS)
    for item, text, difficulty in zip(whole_items(items), item_texts(items), items.difficulty.fillna(0), strict=True):
        belief = difficulty + np.random.default_rng(hashed(seed, item.with_key)).normal(0, ERROR)
        believed |= dict.fromkeys([item.text, item.with_key, item.with_answer, text], belief)
    return believed


def _about_difficulty(request: Request, believed: dict[str, float], rng: np.random.Generator) -> Reply | str:
    fields = request.fields
    if "first" in fields:
        chances = softmax([believed[fields["first"]], believed[fields["second"]]])
        return scripted_reply("[[", _top_list("10", chances, rng), "]]")
    if request.logprobs:
        distance = np.arange(10) - 10 * expit(-believed[fields["item"]])
        tenths = _top_list("0123456789", softmax(-((distance / WAVERING) ** 2) / 2), rng)
        return scripted_reply("[[", "0", ".", tenths, "]]")
    # Only the screen's picture is unknown to it.
    felt = [believed.get(text, 0) + rng.normal(0, NOISE) for text in request.tasks or fields.values()]
    if request.tasks:
        return "\n".join(f"{number}: {expit(-value):.2f}" for number, value in enumerate(felt, 1))
    if "item" not in fields:  # a ranking, whose fields are its letters
        return f"[[{''.join(letter for _, letter in sorted(zip(felt, fields, strict=True), reverse=True))}]]"
    return f"[[{felt[0] if request.template == 'predict_few_shot' else expit(-felt[0]):.2f}]]"


def simulated_judge(
    items: pd.DataFrame, seed: int, other: Callable[[Request, np.random.Generator], str | None] | None = None
) -> Judge:
    """A judge with token probabilities that answers from its `beliefs`, unless `other` has a reply.

    Replies are stored by the judge's identity, so other items or beliefs make another judge.
    """
    believed = beliefs(items, seed)

    def answer(request: Request) -> Reply | str:
        rng = np.random.default_rng(hashed(seed, request.user, request.draw))
        return (other and other(request, rng)) or _about_difficulty(request, believed, rng)

    known = digest(f"{text} {value:.3f}" for text, value in believed.items())
    return scripted(NAME, answer, note=NOTE, top_k=10, identity=f"{NAME} {known}")


def example_judge(items: pd.DataFrame, seed: int) -> Judge:
    """The simulated judge for the bundled new items. It guesses at those that have no planted difficulty."""
    planted = read_table(BUNDLED / "data" / "example" / "truth.csv", ["item_id", "difficulty"]).set_index("item_id")
    return simulated_judge(items.assign(difficulty=items.item_id.map(planted.difficulty.astype(float))), seed)
