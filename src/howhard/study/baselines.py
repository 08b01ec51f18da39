"""Scores that need no model: a judge must do better than these."""

import html
import math
import re

from howhard.files.markup import TAG
from howhard.files.pictures import MARK


def _visible(text: str) -> str:
    return html.unescape(TAG.sub(" ", MARK.sub("", text)))


def number_size(text: str) -> float:
    """The sum of log(1 + x) over the whole numbers x written in an item."""
    return sum(math.log(1 + int(digits[:300])) for digits in re.findall(r"\d+", _visible(text)))


def text_length(text: str) -> float:
    return float(len(_visible(text)))


NO_MODEL = "no model"  # stands for a baseline where a table names the judge or its format
BASELINES = {"number size": number_size, "text length": text_length}
