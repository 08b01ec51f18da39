import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from howhard.errors import InputError
from howhard.files.inputs import read_difficulties, read_items


def test_items_with_some_known_values(file):
    items = read_items(
        file(
            "item_id;text;answer;difficulty;p_correct;open_ended;se\n007;30 : 0,6;NA;−1,5;85 %;yes;\nNA;NA;;1,234;;;\n"
        )
    )
    expected = {
        "item_id": ["007", "NA"],
        "domain": "all",
        "text": ["30 : 0,6", "NA"],
        "answer": ["NA", None],
        "difficulty": [-1.5, 1.234],
        "p_correct": [0.85, np.nan],
        "open_ended": pd.array([True, None]),
    }
    assert_frame_equal(items, pd.DataFrame(expected))
    assert_frame_equal(read_items(items), items)


def test_a_repeated_item_counts_once_in_each_domain(file):
    assert read_items(file("item_id,text,domain\na,x,d\na,x,d\na,y,e\n")).text.tolist() == ["x", "y"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a;other;0.5;0.5", "'text': item 'a' has another text in row 2"),
        ("a;x;0.6;0.5", "'difficulty': item 'a' has another"),
        ("b; ;;", "'text': the cell is blank"),
        ("b;04-Mar;;", "'text': '04-Mar' is how Excel"),
        (";y;;", "'item_id': the cell is blank"),
        ("b;y;hard;", "'difficulty': 'hard' is not a plain number"),
        ("b;y;1e999;", "'difficulty'"),
        ("b;y;85%;", "'difficulty'"),
        ("b;y;1,234;", "'difficulty'.*thousands"),
        ("b;y;;85", "'p_correct'.*85%"),
        pytest.param("b;" + "y" * 30_001, "'text'.*30,000 characters", id="long"),
    ],
)
def test_bad_items(file, row, cause):
    with pytest.raises(InputError, match=f"row 3, column {cause}"):
        read_items(file(f"item_id;text;difficulty;p_correct\na;x;0.5;0.5\n{row}\n"))


def test_known_difficulties_need_no_text(file):
    assert read_difficulties(file("item_id,difficulty,n\na,-1,9\n")).iloc[0].tolist() == ["a", "all", -1]
    with pytest.raises(InputError, match="neither"):
        read_difficulties(file("item_id,n\na,9\n"))


def test_flags_and_our_own_ratings_are_known_under_capitalised_headers(file):
    assert list(read_difficulties(file("Item_ID,Difficulty,Flag\na,1.5,misfit")).flag) == ["misfit"]
    ratings = file("Item_ID,Difficulty,Low,High,Known\na,1.5,0.5,2.5,-0.25")
    assert list(read_difficulties(ratings).difficulty) == [-0.25]
