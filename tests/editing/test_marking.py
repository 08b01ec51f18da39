"""Reading replies: the panel's answers, the rewrites and the verdicts."""

from fractions import Fraction

import numpy as np
import pytest

from howhard.editing.grading import key_of, mark, read_number
from howhard.editing.panel import chance
from howhard.editing.rewriting import parse_rewrite, parse_verdict


@pytest.mark.parametrize(
    ("reference", "reply", "outcome"),
    [
        ("1000", "Answer: 1,000", "right"),
        ("1,000", "so there are 1000.", "right"),
        ("2 + 2 = 4\n#### 18", "She makes $18.00 a day.", "right"),
        ("$18", "**Answer:** 18 dollars for 9 eggs", "right"),
        ("18", "Answer: 180", "wrong"),
        ("18", "Answer: 18.5", "wrong"),
        ("18", "It takes 18 steps. Answer: 20", "wrong"),
        ("18", "Answer: 20. No, wait.\nThe answer is 18", "right"),
        ("8", "Answer: 5 + 3 = 8", "right"),
        ("-3", "Answer: \N{MINUS SIGN}3", "right"),
        ("-3", "Answer: -$3", "right"),
        ("3", "Answer: -3", "wrong"),
        ("3", "It is 7-3", "right"),
        ("2.5", "Antwoord: 2,5", "right"),
        ("0.125", "0,125", "right"),
        ("3/4", "Answer: .75", "right"),
        ("1.5", "Answer: 1 1/2", "right"),
        ("0.5", r"So $\boxed{\frac{1}{2}}$", "right"),
        ("70000", r"\boxed{\$70{,}000}", "right"),
        ("25%", "Answer: 25 %", "right"),
        ("18", "I cannot tell.", "no answer"),
        ("(B)", "B", "right"),
        ("B", "(b)", "right"),
        ("(B)", "The answer is (B) The bus is oldest", "right"),
        ("(B)", "Not (A), so the answer is **B**.", "right"),
        ("(B)", "It must be option B, I think", "right"),
        ("(B) The bus", "The answer is (C)", "wrong"),
        ("(A)", "A bus is the oldest.", "no answer"),
        ("(A)", "The answer is (Alice", "no answer"),
        ("(A)", "Either (A) or (B).", "no answer"),
    ],
)
def test_answers_are_marked_as_they_are_written(reference, reply, outcome):
    assert mark(reply, key_of(reference)) == outcome


def test_a_reply_that_was_cut_off_needs_a_whole_announced_answer():
    assert mark("9 * 2 = 18. Then", Fraction(18), cut_off=True) == "cut off"
    assert mark("Answer: 18", Fraction(18), cut_off=True) == "cut off"  # it may have been 180
    assert mark("Answer: 18\n\nAnother one. Answer: 5 and", Fraction(18), cut_off=True) == "right"
    assert mark("The answer is (B)", "B", cut_off=True) == "right"


def test_any_amount_is_read_back_from_its_usual_spellings():
    for cents in np.random.default_rng(0).integers(-(10**9), 10**9, 200) // 10 ** (np.arange(200) % 8):
        for spelling in ("{:,.2f}", "{:.2f}", "${:,.2f}.", "Answer: {:.4f} euros"):
            assert read_number(spelling.format(cents / 100)) == Fraction(int(cents), 100)


@pytest.mark.parametrize("reference", ["", "Paris", "3 rest 2", "12:30", "1/0", "x = 2 or 3"])
def test_other_references_cannot_be_marked(reference):
    assert key_of(reference) is None


def test_chance_follows_the_options():
    assert chance("Who?\nOptions:\n(A) Al\n(B) Bo\n(C) Cy", "(B)") == 1 / 3
    assert chance("Who? (A) Al (B) Bo", "A") == 1 / 2
    assert chance("A. has 3 pens.\nB. has 2. How many?", "5") == 0


def test_a_rewrite_is_read_whole_or_not_at_all():
    reply = "**CHANGE:** 2\r\nITEM: ```\nWho?\n(A) Al\n```\nWORKING: Al.\nANSWER: (A)\nHope that helps!"
    assert parse_rewrite(reply, 3) == ([1], "Who?\n(A) Al", "(A)")
    assert parse_rewrite("CHANGE: none", 3) == ([], "", "")
    assert parse_rewrite(reply, 1) is None
    assert parse_rewrite("CHANGE: 1\nITEM: Who?\nWORKING: Al", 3) is None
    assert parse_rewrite("CHANGE: 1\nITEM:\nWORKING: Al\nANSWER: 2", 3) is None


def test_a_verdict_needs_all_four_checks_and_the_last_word_counts():
    verdict = parse_verdict("correct: yes, it seems.\n**solvable**=Yes correct=no changed = yes same=yes")
    assert verdict == {"solvable": True, "correct": False, "changed": True, "same": True}
    assert parse_verdict("solvable=yes correct=yes changed=yes") is None
