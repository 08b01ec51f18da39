"""Marking a reply against a reference answer that is a number or an option's letter."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

Answer = Fraction | str

_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?"
# A hyphen after a digit or a bracket is a subtraction or a range, not a sign.
_NUMBER = rf"(?:(?<![\w)])-)?(?:(?:\d+ )?\d+/[1-9]\d*|{_THOUSANDS}|\d+(?:[.,]\d+)?|(?<![\w.])\.\d+)"
_MARKER = r"(?i)\banswer\b[\s*]*(?:is\b[\s*]*:?|[:=])|####|\\boxed"


def _plain(text: str) -> str:
    """Without currency signs and the typesetting of formulas."""
    text = re.sub(r"\\[dt]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", text).replace("{,}", ",")
    return re.sub(r"\\?[$€£]|\\[,!]", "", text).replace("\N{MINUS SIGN}", "-")


def _value(number: str) -> Fraction:
    """A comma groups thousands where it can (1,000), and is a decimal mark elsewhere (2,5)."""
    digits = number.removeprefix("-")
    digits = digits.replace(",", "" if re.fullmatch(_THOUSANDS, digits) else ".")
    return sum(map(Fraction, digits.split()), Fraction()) * (-1 if number.startswith("-") else 1)


def key_of(reference: str) -> Answer | None:
    """The letter or the one number that a reference answer is, or ends with after `####`. Otherwise None."""
    final = _plain(reference.rpartition("####")[2]).strip()
    if letter := re.fullmatch(r"\(?([A-Z])(?:[).](?:\s.*)?)?|\(([a-z])\)", final):
        return (letter[1] or letter[2]).upper()
    number = re.fullmatch(rf"({_NUMBER})(?:\s*%|\s+[^\d]+)?\.?", final)
    return _value(number[1]) if number else None


def read_letter(reply: str) -> str | None:
    """The option that a reply announces as its answer, or else the only one that it names."""
    *before, last = re.split(_MARKER, reply)
    if alone := re.match(r"[\s*\[{(]*([A-Z]|[a-z](?=\)))[ *]*(?:[)\]}.:,\n]|$)", last):
        return alone[1].upper()
    named = re.findall(r"(?:\(|\b[Oo]ption )([A-Z])\b(?! [a-z]+\))", last)
    return named[0] if named and (before or len(set(named)) == 1) else None


def read_number(reply: str, cut_off: bool = False) -> Fraction | None:
    """The number that a reply announces as its answer, or else its last one.

    A reply that was cut off counts only if it had announced an answer before it ran on.
    """
    text = _plain(re.sub(r"\S*\Z", "", reply) if cut_off else reply)
    claims = [claim.strip(" *\n").partition("\n")[0] for claim in re.split(_MARKER, text)[1:]]
    announced = [found[0] for claim in claims if (found := re.search(_NUMBER, claim.rpartition("=")[2]))]
    numbers = announced[:1] if cut_off else announced or re.findall(_NUMBER, text)
    return _value(numbers[-1]) if numbers else None


def mark(reply: str, key: Answer, cut_off: bool = False) -> str:
    """The reply's outcome: "right", "wrong", or, if it gives no answer, "cut off" or "no answer"."""
    given = read_letter(reply) if isinstance(key, str) else read_number(reply, cut_off)
    if given is None:
        return "cut off" if cut_off else "no answer"
    return "right" if given == key else "wrong"


def option_letters(text: str) -> set[str]:
    """The letters of the options that an item's text lists."""
    return set(re.findall(r"(?m)(?:^\s*\(?|\()([A-Z])[).]\s", text))


def probability_of(key: str, letters: set[str], given: str, tokens: Sequence[dict[str, Any]]) -> float:
    """The key's share of the probability that a model gave to the options' `letters`, where it wrote `given`.

    NaN if the reply's tokens do not show it.
    """

    def letter(token: dict[str, Any]) -> str:
        return token["token"].strip(" *().").upper()

    place = next((token for token in tokens if letter(token) == given), {})
    options = [entry for entry in place.get("top_logprobs") or [] if letter(entry) in letters | {key}]
    total = sum(math.exp(entry["logprob"]) for entry in options)
    right = sum(math.exp(entry["logprob"]) for entry in options if letter(entry) == key)
    return right / total if total else math.nan
