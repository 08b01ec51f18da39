import openpyxl
import pandas as pd
import pytest
from asked import CONTEXT, pairs, sheet_judge, singles
from command_line import howhard

from howhard.errors import InputError, Pending
from howhard.files.reader import read_table
from howhard.judges.asking import answers, ask_draws
from howhard.judges.backends.importing import import_files
from howhard.judges.difficulty import judge_all, judgement_prompt
from howhard.judges.request import Request


def export(judge, requests, draws=1):
    before = set(judge.outbox.glob("sheets/*"))
    with pytest.raises(Pending, match="howhard import"):
        ask_draws(judge, requests, [draws] * len(requests))
    return sorted(set(judge.outbox.glob("sheets/*")) - before)


def rows(path):
    return read_table(path, ["row", "answer"], others=True).query("row != ''")


def hand_in(tmp_path, names, cells):
    pd.DataFrame({"row": list(names), "answer": cells}).to_csv(tmp_path / "filled.csv", index=False)
    return import_files([tmp_path / "filled.csv"])


def test_a_workbook_filled_in_place_and_blank_rows_stay_open(tmp_path):
    judge = sheet_judge(tmp_path / "out")
    (path,) = export(judge, singles(12))
    book = openpyxl.load_workbook(path)
    header, instructions, *cells = book.active.iter_rows()
    assert [cell.value for cell in header] == ["row", "item", "answer", "instructions"]
    assert "What share of the students" in instructions[3].value
    order = [int(row[1].value.split()[0]) for row in cells]
    assert sorted(order) == list(range(12)) != order
    for row, n in zip(cells, order, strict=True):
        row[2].value = n / 10 if n <= 10 else None
    book.save(path)
    assert "11 answers stored, 1 rows left open" in import_files([path])
    (rest,) = export(judge, singles(12))
    assert list(rows(rest)["item"]) == ["11 + 1"]
    hand_in(tmp_path, rows(rest).row, ["[[0,5]]"])
    decoded = judge_all(judge, singles(12), ["absolute"] * 12)
    assert [one.hard for one in decoded] == [n / 10 for n in range(11)] + [0.5]


def test_passes_and_shots_never_share_a_sheet(tmp_path):
    few_shot = judgement_prompt("absolute", CONTEXT, [{"text": "1 + 1", "percent": 97}])
    requests = singles(5) + [few_shot(item=f"{n} + 1") for n in range(5)]
    sheets = export(sheet_judge(tmp_path, sheet_format="csv"), requests, draws=2)
    assert [(len(rows(path)), "97%" in path.read_text()) for path in sheets] == [(5, True)] * 2 + [(5, False)] * 2


def test_sheets_are_about_equally_long_and_within_the_limit(tmp_path):
    assert sorted(len(rows(path)) for path in export(sheet_judge(tmp_path, sheet_rows=10), pairs(21))) == [7, 7, 7]


def test_a_half_filled_sheet_is_not_overwritten(tmp_path):
    judge = sheet_judge(tmp_path, sheet_format="csv")
    (path,) = export(judge, pairs(2))
    path.write_text("half filled")
    assert (export(judge, pairs(2)), path.read_text()) == ([], "half filled")


def test_wrong_cells_are_named_and_the_right_ones_kept(tmp_path):
    judge = sheet_judge(tmp_path / "out")
    names = list(rows(export(judge, pairs(3))[0]).row)
    with pytest.raises(InputError, match=r"(?s)2 answers stored.*row 3 .*'0.5' is not of the form.*row 5.*'zzz1'"):
        hand_in(tmp_path, [*names, "zzz1"], ["1.0", "0.5", "0", "1"])
    assert "0 answers stored" in hand_in(tmp_path, names[:1], ["1"])
    with pytest.raises(InputError, match="already has another answer"):
        hand_in(tmp_path, names[:1], ["0"])
    assert len(rows(export(judge, pairs(3))[0])) == 1


@pytest.mark.parametrize("sheet_format", ["csv", "xlsx"])
def test_any_request_goes_through_a_sheet_and_text_stays_text(tmp_path, sheet_format):
    judge, request = sheet_judge(tmp_path / "out", sheet_format=sheet_format), Request("", "=1+1\nwhy?")
    (path,) = export(judge, [request])
    assert list(rows(path).prompt) == ["=1+1\nwhy?"]
    hand_in(tmp_path, rows(path).row, ["Because,\nsums."])
    assert answers(judge, [request]) == ["Because,\nsums."]


def test_a_corrected_sheet_replaces_the_earlier_one_which_can_be_brought_back(tmp_path):
    judge = sheet_judge(tmp_path / "out")
    names = rows(export(judge, pairs(3))[0]).row
    hand_in(tmp_path, names, ["1"] * 3)
    with pytest.raises(InputError, match="--replace"):
        hand_in(tmp_path, names, ["0"] * 3)
    assert answers(judge, pairs(3)) == [1] * 3
    assert howhard("import", tmp_path / "filled.csv", "--replace") == 0
    assert answers(judge, pairs(3)) == [0] * 3
    for expected in (1, 0):
        assert howhard("forget", "sheets", "--undo") == 0
        assert answers(judge, pairs(3)) == [expected] * 3
