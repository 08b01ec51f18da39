"""Multiple-choice exams that real pupils sat: NAEP in the United States, and ENEM in Brazil."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from howhard.datasets.source import Dataset, fetch, pinned
from howhard.errors import InputError
from howhard.files.pictures import keep_picture

_NAEP_CREDIT = """\
U.S. Department of Education, Institute of Education Sciences, National Center for Education Statistics: NAEP \
U.S. History and Economics assessments (US government work), as collected by Säuberli et al., BEA 2025."""
_ENEM_CREDIT = """\
Questions: INEP, ENEM 2024, as collected by Pires et al. (2023), arXiv:2311.14169 (MIT; passages and pictures \
quote third parties). Item parameters: INEP, Microdados do Enem 2024, from the copy in analise-enem (PolyForm \
Noncommercial)."""
_ENEM_FOLDER = "piresramon/gpt-4-enem/raw/cbba7fdd735845bb45ac80d5090baae1b949d782/data"
# Of all the pictures, one after another.
_ENEM_PICTURES_SHA256 = "01489c49e10c1ba5af0f50f89919970c69c5525c456e8e6724e7ddab82fb24d7"
_ENEM_BOOKLETS = {1397: "languages", 1386: "humanities", 1421: "science", 1409: "mathematics"}
# 124 was annulled. The others are different items in the booklet that the pictures' descriptions follow.
_ENEM_LEFT_OUT = (115, 124, 168, 173, 178)


def _records(name: str) -> list[dict]:
    return [json.loads(line) for line in pinned(name).read_bytes().splitlines()]


def _lettered(prefix: str, values: list) -> dict:
    return {f"{prefix}_{letter}": value for letter, value in zip("abcde", values, strict=False)}


def load_naep() -> Dataset:
    """350 four-option questions by subject and grade, with `p_correct`, each option's share, and a `split`."""
    rows = []
    for subject in ("history", "economics"):
        questions = {question["item_id"]: question for question in _records(f"naep-{subject}-items.jsonl")}
        for result in _records(f"naep-{subject}-response-distributions.jsonl"):
            if not (shares := result.get("response_distribution")):
                continue
            item_id, question = result["item_id"], questions[result["item_id"]]
            key = question["correct_option_index"]
            # A question can stand in two grades, so it is the question that decides the half.
            split = "test" if int(hashlib.sha256(item_id.encode()).hexdigest(), 16) % 2 else "train"
            row = {
                "item_id": item_id,
                "domain": f"{subject}_{result['grade']}",
                "split": split,
                "text": question["stem"],
            }
            row |= _lettered("option", question["options"]) | {"answer": "ABCD"[key], "p_correct": shares[key]}
            rows.append(row | _lettered("share", shares))
    return Dataset(pd.DataFrame(rows), None, _NAEP_CREDIT)


def load_enem() -> Dataset:
    """175 five-option questions in Portuguese. `difficulty` is the official b, on each subject's own scale.

    `pictures` has the labels of the pictures, as from `read_items`, and `description` has them in words.
    """
    official = pd.read_csv(pinned("ITENS_PROVA_2024.csv"), sep=";", encoding="latin-1")
    official = official[official.CO_PROVA.isin(_ENEM_BOOKLETS) & (official.TP_LINGUA != 1)].set_index("CO_POSICAO")
    rows, paths = [], list[Path]()
    for question in _records("enem/2024.jsonl"):
        if (number := int(question["id"].removeprefix("questao_"))) in _ENEM_LEFT_OUT:
            continue
        figures = [fetch(f"{_ENEM_FOLDER}/{name}", None) for name in question["figures"]]
        paths += figures
        # Each placeholder, in the question and then in the options, stands for the next picture.
        places = iter(range(1, len(figures) + 1))
        parts = [question["question"], *question["alternatives"]]
        text, *options = (_numbered(part, places) for part in parts)
        row = {"item_id": question["id"], "domain": _ENEM_BOOKLETS[official.CO_PROVA[number]], "text": text}
        row |= _lettered("option", options) | {"answer": question["label"], "difficulty": official.NU_PARAM_B[number]}
        labels = " ".join(keep_picture(path.read_bytes()) for path in figures)
        rows.append(row | {"pictures": labels, "description": "\n".join(question["description"])})
    if hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest() != _ENEM_PICTURES_SHA256:
        raise InputError(f"{paths[0].parent} does not hold the pinned pictures. Delete it and run the command again.")
    return Dataset(pd.DataFrame(rows), None, _ENEM_CREDIT)


def _numbered(text: str, places: Iterator[int]) -> str:
    return re.sub(r"\[\[placeholder\]\]", lambda _: f"[picture {next(places)}]", text)
