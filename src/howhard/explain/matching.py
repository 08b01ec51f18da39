"""Section 2.3: which hypotheses hold for which items. The judge never sees a difficulty."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.items import item_texts
from howhard.judges.prompts import prompt
from howhard.judges.request import Request

GROUP = 5  # digits between spaces, so that a miscount is hard to make
T = TypeVar("T")


def _blocks(values: Sequence[T], size: int) -> list[Sequence[T]]:
    return [values[start : start + size] for start in range(0, len(values), size)]


def parse_bits(text: str, count: int) -> list[int] | None:
    """Exactly `count` zeros and ones, on the one line that holds nothing else. Nothing is ever padded."""
    lines = [line for line in text.splitlines() if re.fullmatch(r"[01\s,\[\]`\"'*.]+", line)]
    groups = re.findall("[01]+", " ".join(lines))
    sizes = [len(group) for group in groups]
    # A group of four beside one of six has the right total, and shifts the digits between them.
    if sizes not in ([len(group) for group in _blocks(range(count), GROUP)], [count], [1] * count):
        return None
    return [int(bit) for bit in "".join(groups)]


def match_requests(
    hypotheses: Sequence[str], items: pd.DataFrame, block: int = 20, prompts: Path | None = None
) -> list[Request]:
    """Block by block, a request for each item."""
    requests, texts = [], item_texts(items)
    for listed in _blocks(list(hypotheses), block):
        groups = _blocks(list(enumerate(listed, 1)), GROUP)
        shared = {"count": len(listed), "groups": groups, "zeros": " ".join("0" * len(g) for g in groups)}
        parse = partial(parse_bits, count=len(listed))
        request = prompt("match_hypotheses", shared, prompts, parse=parse, max_tokens=16 + 3 * len(listed))
        requests += [request(item=text) for text in texts]
    return requests


def match_hypotheses(
    judge: Judge, hypotheses: Sequence[str], items: pd.DataFrame, block: int = 20, prompts: Path | None = None
) -> pd.DataFrame:
    """1 or 0, with a row per item id and a column per hypothesis; NaN where three draws were unusable.

    `items` has item_id, text and perhaps answer. It takes a call for each item and `block` of hypotheses.
    """
    replies = iter(answers(judge, match_requests(hypotheses, items, block, prompts)))
    bits = np.full((len(items), len(hypotheses)), np.nan)
    for start in range(0, len(hypotheses), block):
        for row in range(len(items)):
            bits[row, start : start + block] = next(replies) or np.nan
    return pd.DataFrame(bits, pd.Index(items.item_id, name="item_id"), pd.Index(hypotheses, dtype=str))
