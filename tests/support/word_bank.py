"""A made-up bank whose difficulty comes from a few words, and a scripted judge that looks for them."""

import re

import numpy as np
import pandas as pd

from howhard.files.writer import write_csv
from howhard.judges.config import scripted
from howhard.study.settings import load_study

EFFECTS = {"zebra": 2.0, "violin": 1.2, "harbour": -1.5, "candle": 0, "mitten": 0, "oyster": 0, "tulip": 0}
QUICK = """
subsamples = 20
few_shot_draws = 1
pairs_per_item = 2
block = 4
sampling = { group_rounds = 4, pair_rounds = 4 }
"""


def bank(n=200):
    rng = np.random.default_rng(0)
    has = rng.random((n, len(EFFECTS))) < 0.4
    texts = [f"Q{i:03d} " + " ".join(np.array(list(EFFECTS))[row]) for i, row in enumerate(has)]
    difficulty = has @ np.array(list(EFFECTS.values())) + rng.normal(0, 0.5, n)
    return pd.DataFrame({"item_id": [f"{i:03d}" for i in range(n)], "text": texts, "difficulty": difficulty})


def study_of(folder, items, explain=QUICK, data=""):
    write_csv(items, folder / "items.csv")
    (folder / "study.toml").write_text(f'resamples = 500\n[data]\nitems = "items.csv"\n{data}\n[explain]{explain}')
    return load_study(folder / "study.toml")


def word_judge(seen=None, name="words"):
    def worth(text):
        return EFFECTS["zebra"] * ("zebra" in text)  # as a predictor it knows one factor

    def script(request):
        if seen is not None:
            seen.append(request)
        fields = request.fields
        if request.template.startswith("propose"):
            words = np.random.default_rng(len(request.user)).permutation(list(EFFECTS))[:5]
            verb = "mentions" if request.template == "propose_group" else "names"
            return "\n".join(f"- It {verb} the {word}. (pairs 1, 2)" for word in words)
        if request.template == "merge_hypotheses":
            listed = re.findall(r"(\d+)\. It \w+ the (\w+)", fields["hypotheses"])
            return "\n".join(f"- It has the {word}. (from {number})" for number, word in listed)
        if request.template == "match_hypotheses":
            words = re.findall(r"\d+\. It \w+ the (\w+)", request.system)
            return " ".join(str(int(word in fields["item"])) for word in words)
        if request.template == "predict_few_shot":
            return f"[[{worth(fields['item'])}]]"
        return f"[[{int(worth(fields['first']) > worth(fields['second']))}]]"

    return scripted(name, script)
