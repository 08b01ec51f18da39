"""The committed example bank and its simulated log, checked without the code that made them."""

import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FOLDER = Path(__file__).parents[2] / "data" / "example"
GRADES = {
    "addition": 3,
    "subtraction": 4,
    "multiplication": 6,
    "division": 7,
    "calculation_order": 8,
    "text_problems": 5,
}
ITEMS = pd.read_csv(FOLDER / "items.csv", index_col="item_id", dtype={"answer": str})
TRUTH = pd.read_csv(FOLDER / "truth.csv", index_col="item_id")


@pytest.fixture(scope="module")
def log():
    log = pd.read_csv(FOLDER / "responses.csv.gz", parse_dates=["timestamp"])
    gap = log.groupby("user_id").timestamp.diff()
    return log.assign(session=(gap.isna() | (gap > pd.Timedelta(minutes=30))).cumsum())


def factors(domain):
    return TRUTH[TRUTH.domain == domain].drop(columns=["domain", "difficulty"]).dropna(axis=1)


def evaluate(text):
    expression = text.split("<br>")[0].strip("$")
    for sign, python in {r"\times": "*", r"\div": "/", "x": "*", ":": "/", ",": "."}.items():
        expression = expression.replace(sign, python)
    return eval(re.sub(r"[\d.]+", r"F('\g<0>')", expression), {"F": Fraction})


def test_bank_has_distinct_items_in_six_domains():
    assert ITEMS.domain.value_counts().to_dict() == dict.fromkeys(GRADES, 60) | {"text_problems": 300}
    assert ITEMS.text.is_unique and ITEMS.index.is_unique
    assert ITEMS.domain.equals(TRUTH.domain)


def test_arithmetic_answers_are_right_and_among_the_options():
    for item in ITEMS[ITEMS.domain != "text_problems"].itertuples():
        assert evaluate(item.text) == evaluate(item.answer), item.Index
        options = item.text.partition("Kies uit: ")[2].split(" | ")
        assert options.count(item.answer) == (not item.open_ended), item.Index


def test_word_problems_show_their_factors():
    planted = factors("text_problems")
    text = ITEMS.text[planted.index]
    assert text.str.split().str.len().between(15, 40).all()
    assert ITEMS.answer[planted.index].str.isdigit().all()
    assert (text.str.count(r"\d+") == 1 + planted.steps + planted.irrelevant_number).all()
    large_unit = r"\d (?:dozen|pairs|metres|euros|hours|weeks|years of|litres|dozijn|meter|uur)\b"
    large_unit += r"|centimetres of wire|minutes of video"
    assert (text.str.contains(large_unit) == planted.unit_conversion).all()
    assert (planted > planted.min()).mean().between(0.25, 0.45).all()
    assert np.abs(planted.corr() - np.eye(5)).max(axis=None) < 0.1


@pytest.mark.parametrize("domain", GRADES)
def test_factors_explain_most_of_the_difficulty(domain):
    design = factors(domain).assign(intercept=1)
    difficulty = TRUTH.difficulty[design.index]
    residual = difficulty - design @ np.linalg.lstsq(design, difficulty, rcond=None)[0]
    assert 0.7 < 1 - residual.var() / difficulty.var() < 0.85
    assert 1.15 < difficulty.std() < 1.45


@pytest.mark.parametrize("domain", GRADES)
def test_every_filter_has_something_to_remove(log, domain):
    answers = log[log.domain == domain]
    in_grade = answers[answers.grade == GRADES[domain]]
    first = in_grade.drop_duplicates(["session", "item_id"])
    kept = first[first.groupby("session").item_id.transform("size") >= 5]
    assert len(answers) > len(in_grade) > len(first) > len(kept)
    assert (in_grade.user_id.value_counts() <= 5).any()
    for stage in (in_grade, kept):
        assert (stage.item_id.value_counts() > 300).sum() == (ITEMS.domain == domain).sum() - 2


def test_item_choice_adapts_to_the_answers(log):
    sessions = log.join(TRUTH.difficulty, on="item_id").groupby("session")
    opening = sessions.head(5).groupby("session").correct.mean()
    assert opening.corr(sessions.difficulty.last()) > 0.1
