import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from howhard.errors import InputError
from howhard.files.reader import read_table
from howhard.files.writer import replacing, write_csv, write_excel, write_text

FORMULAS = ["=1+1", "+A1", "-3 + 5", "@SUM(A1)", " =1", "\t=1", "\r=1"]
PIECES = [*"'=-+@ \t\r\n\",;1é\x01\u2028😀", "_x0041_", "#N/A", "007"]


@pytest.mark.parametrize(("write", "name"), [(write_csv, "t.csv"), (write_excel, "t.xlsx")])
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(texts=st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), min_size=1, max_size=8))
@example(texts=[*FORMULAS, "'=1", "''-", "'-5", "-5", "a\r\nb"])
def test_text_reads_back_unchanged(tmp_path_factory, write, name, texts):
    path = tmp_path_factory.getbasetemp() / "new" / "folder" / name
    write(pd.DataFrame({"item_id": "007", "=text": texts}), path)
    assert read_table(path, ["item_id"], others=True).to_dict("list") == {
        "item_id": ["007"] * len(texts),
        "=text": texts,
    }


@pytest.mark.parametrize("dtype", ["str", "category", object])
def test_csv_has_no_formulas_and_keeps_negative_numbers(tmp_path, dtype):
    table = pd.DataFrame({"=head": pd.Series([*FORMULAS, "-5", None], dtype=dtype), "score": -1.5, "n": 3})
    write_csv(table, tmp_path / "t.csv")
    with open(tmp_path / "t.csv", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=head", "score", "n"]
    assert rows == [[text, "-1.5", "3"] for text in [*("'" + text for text in FORMULAS), "-5", ""]]


def test_workbook_has_text_and_numbers_only(tmp_path):
    write_excel(pd.DataFrame({"text": ["=1+1", "#N/A", "3/4"], "score": [-1.5, np.nan, np.inf]}), tmp_path / "t.xlsx")
    text, score = load_workbook(tmp_path / "t.xlsx").active.columns
    assert {cell.data_type for cell in text} == {"s"}
    assert [cell.value for cell in score] == ["score", -1.5, None, "inf"]


def test_text_too_long_for_excel_is_not_cut(tmp_path):
    with pytest.raises(InputError, match="row 2, column 'text'"):
        write_excel(pd.DataFrame({"text": ["x" * 40_000]}), tmp_path / "t.xlsx")


def test_a_failure_leaves_the_earlier_file_and_nothing_else(tmp_path):
    write_text("earlier", tmp_path / "t.txt")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "t.txt") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    with pytest.raises(InputError, match="cannot be written"):
        write_text("x", tmp_path / "t.txt" / "below")
