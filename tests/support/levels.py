"""A made-up bank whose items say how hard they look, and a scripted judge that reads that."""

import re

import numpy as np
import pandas as pd
from scipy.special import expit

from howhard.judges.config import scripted
from howhard.paths import BUNDLED

SCREEN = pd.read_csv(BUNDLED / "data" / "screen.csv")


def level(text):
    """What a scripted judge sees: the number in a test item, or the obvious in the screen."""
    found = re.search(r"level (\S+)", text)
    return float(found[1]) if found else 2.0 if text in set(SCREEN.hard) else -2.0


def line_for(task, sign=1):
    """A proportion correct; or for a task with options, that share for the key and equal shares for the others."""
    p, letters = expit(-sign * level(task)), re.findall(r"(?m)^\(([A-H])\)", task)
    if not letters or not (key := re.search(r"Right answer: (\w)$", task)):
        return f"{p:.2f}"
    return ", ".join(f"{letter} {p if letter == key[1] else (1 - p) / (len(letters) - 1):.2f}" for letter in letters)


def list_reply(text, sign=1):
    tasks = re.findall(r"(?s)Task (\d+):\n```\n(.*?)\n```", text)
    return "\n".join(f"{number}: {line_for(task, sign)}" for number, task in tasks)


def reply_to(fields, sign=1):
    if "tasks" in fields:
        return list_reply(fields["tasks"], sign)
    seen = {name: sign * level(text) for name, text in fields.items()}
    if "item" in seen:
        return f"[[{expit(-seen['item']):.2f}]]"
    if "first" in seen:
        return f"[[{int(seen['first'] > seen['second'])}]]"
    return f"[[{''.join(sorted(seen, key=seen.get, reverse=True))}]]"


def counting(name="sensible", reply=lambda request: reply_to(request.fields), **settings):
    asked = []
    return scripted(name, lambda request: asked.append(request) or reply(request), **settings), asked


def bank(n=40, anchors=0, domain="all", seed=0):
    rng = np.random.default_rng(seed)
    seen = rng.normal(size=n).round(3)
    items = pd.DataFrame({"item_id": [f"{i:03}" for i in range(n)], "text": [f"level {x}" for x in seen]})
    known = np.where(np.arange(n) < anchors, 0.5 + seen + rng.normal(0, 0.5, n), np.nan)
    return items.assign(domain=domain, difficulty=known)


def agreement(ratings):
    return ratings.items.score.corr(ratings.items.text.map(level), method="spearman")
