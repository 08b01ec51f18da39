"""Word problems: each story in stories.txt is told ten times, with the same share of every factor."""

from pathlib import Path

import numpy as np
import pandas as pd
from arithmetic import regroupings

# Shuffled apart within each story, so that no factor goes with a story or a language.
LEVELS = {
    "steps": [1, 1, 1, 1, 1, 1, 2, 2, 3, 3],
    "irrelevant_number": [1] * 3 + [0] * 7,
    "unit_conversion": [1] * 3 + [0] * 7,
    "misleading_comparison": [1] * 3 + [0] * 7,
    "carry_or_borrow": [1] * 4 + [0] * 6,
}
NAMES = {
    "she": "Mila Noor Sara Lotte Amira Yara Eva Fleur Priya Hana Zoe Ines Lina Rosa Mei Tess Nadia Julia",
    "he": "Tom Daan Omar Finn Luca Ravi Bram Yusuf Jonas Milan Kofi Hugo Ben Idris Teun Leo Chen Pablo",
}
DUTCH_PRONOUN = {"she": "ze", "he": "hij"}


def design(n_stories, rng):
    """Reshuffle until the factors are nearly uncorrelated."""
    while True:
        plan = pd.DataFrame(
            {name: rng.permuted([levels] * n_stories, axis=1).ravel() for name, levels in LEVELS.items()}
        )
        if np.abs(plan.corr() - np.eye(len(LEVELS))).max(axis=None) < 0.06:
            return plan


def draw_numbers(story, factors, rng):
    """A starting amount and signed changes, which need a carry or borrow only where one is planned."""
    while True:
        # Three centimetres of rope or minutes of skating would make no sense.
        low, top = (20, rng.choice([25, 45])) if story.size >= 60 else (3, rng.choice([6, 6, 10, 20, 45]))
        start = story.size * rng.integers(2, 5) if factors.unit_conversion else low + rng.integers(top)
        changes = rng.integers(2, top, factors.steps) * rng.choice([-1, 1], factors.steps)
        totals = start + np.cumsum([0, *changes])
        if totals.min() < 2 or abs(np.sign(changes).sum()) == 3 or len(set(abs(changes))) < len(changes):
            continue
        regroups = any(regroupings(total, change) for total, change in zip(totals, changes, strict=False))
        if regroups == factors.carry_or_borrow and totals[-1] != start:
            return start, list(changes)


def comparison(story, subject, difference, other):
    """The sentence saying that `subject` has `difference` more than `other`."""
    n, more = abs(difference), difference > 0
    if story.language == "nl":
        amount = f"{n} {story.unit or story.thing} {'meer' if more else 'minder'} dan"
    elif story.unit:
        amount = f"{n} {story.unit} {'more' if more else 'less'} than"
    else:
        amount = f"{n} {'more' if more else 'fewer'} {story.thing} than"
    return f"{subject} {story.verb} {amount} {other}."


def events(story, who, pronoun, changes, rng):
    """The sentence in which `who` gains and loses things."""
    phrases = {True: story.gains.split(";"), False: story.losses.split(";")}
    phrases = {gain: list(rng.permutation(options)) for gain, options in phrases.items()}
    parts = [phrases[n > 0].pop().replace("#", f"{abs(n)} {story.unit or story.thing}") for n in changes]
    if story.language == "nl":
        subjects = [who, pronoun, pronoun]
        parts = [part.replace(" ", f" {s} ", 1) for part, s in zip(parts, subjects, strict=False)]
        opening, last = rng.choice(["Daarna", "Later"]), " en "
    else:
        opening, last = f"{rng.choice(['Then', 'Later', 'After that,'])} {who}", " and "
    listed = last.join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    return f"{opening} {listed}."


def question(story, who, changed, rng):
    if story.language == "nl":
        return f"Hoeveel {story.thing} heeft {who}{' nu' if changed else ''}?"
    ending = rng.choice([" now", " in the end"]) if changed else ""
    return f"How many {story.thing} does {who} have{ending}?"


def tell(story, factors, rng):
    """One problem's text and answer."""
    start, changes = draw_numbers(story, factors, rng)
    answer = start + sum(changes)
    pronouns = list(rng.permutation(list(NAMES)))
    who, other = (rng.choice(NAMES[pronoun].split()) for pronoun in pronouns)
    if story.language == "nl":
        pronouns = [DUTCH_PRONOUN[pronoun] for pronoun in pronouns]
    amount = f"{start // story.size} {story.large}" if factors.unit_conversion else f"{start} {story.thing}"

    # Plain comparisons occur too, so that the factor is the misleading keyword and not comparing as such.
    if factors.misleading_comparison:
        compared = comparison(story, pronouns[1].capitalize(), -changes.pop(0), who)
        body = [f"{other} {story.verb} {amount}.", compared]
    elif rng.random() < 0.3:
        body = [f"{other} {story.verb} {amount}.", comparison(story, who, changes.pop(0), other)]
    else:
        body = [f"{who} {story.verb} {amount}."]
    if changes:
        body.append(events(story, who if len(body) == 2 else pronouns[0], pronouns[0], changes, rng))
    if factors.irrelevant_number:
        body.insert(rng.choice([0, len(body)]), story.aside.replace("#", str(rng.integers(4, 13))))
    body.append(question(story, who, bool(changes), rng))

    # Scene-setting without numbers pads the plain problems, so that length says little about difficulty.
    short, long = story.scene.split(";")
    texts = [" ".join(scene + body) for scene in ([], [short], [long], [short, long])]
    target = rng.integers(24, 39)
    return min(texts, key=lambda text: abs(len(text.split()) - target)), answer


def word_problems(rng):
    stories = pd.read_csv(Path(__file__).with_name("stories.txt"), sep="|", keep_default_na=False)
    plan = design(len(stories), rng)
    told = {}
    repeated = stories.loc[stories.index.repeat(len(LEVELS["steps"]))]
    for story, factors in zip(repeated.itertuples(), plan.itertuples(), strict=True):
        text = ""
        while text in told or not 15 <= len(text.split()) <= 40:
            text, answer = tell(story, factors, rng)
        told[text] = str(answer)
    return plan.assign(text=list(told), answer=list(told.values()))
