"""Prediction without the hypotheses that name the answer key."""

import numpy as np
import pandas as pd
import pytest

from howhard.explain.answer_key import key_table, names_the_key


def test_which_sentences_name_the_key():
    assert names_the_key("The reference solution has at most two operations.")
    assert names_the_key("The wrong option sounds as natural.")
    assert not names_the_key("The problem, excluding the reference answer, has 50 words.")
    assert not names_the_key("Solving requires working backward.")


def test_the_part_that_only_the_key_explains_is_lost():
    ids = [str(n) for n in range(80)]
    keyed, plain = np.tile([0, 0, 1, 1], 20), np.tile([0, 1], 40)
    matches = pd.DataFrame({"The reference answer is long.": keyed, "It has a fraction.": plain}, ids)
    items = pd.DataFrame(
        {"item_id": ids, "split": ["generation"] * 40 + ["test"] * 40, "difficulty": 2 * keyed + plain}
    )
    table = key_table(items, matches, 100, 0)
    assert list(table["count"]) == [2, 1]
    assert list(table.r2) == pytest.approx([1, 1 / 5])  # the variances are 4 to 1
