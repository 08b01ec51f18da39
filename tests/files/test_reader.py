import datetime
import gzip
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from howhard.errors import InputError
from howhard.files import delimited, text
from howhard.files.reader import cell_error, read_table

TEXTS = ["NA", "3/4", "30 : 0,6", "a;b\tc|d", "two\nlines", '"<b>x</b>"', r"\frac{1}{2} {x} [[1]]", " é × € ", "1e5"]
TABLE = pd.DataFrame({"item_id": [f"00{n}" for n in range(len(TEXTS))], "text": TEXTS})
CSV = TABLE.to_csv(index=False, lineterminator="\n")


def read(tmp_path, content, name="t.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(path, ["item_id", "text"], **options)


def workbook(tmp_path, *rows, **formats):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for address, number_format in formats.items():
        book.active[address].number_format = number_format
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


FORMS = {
    "plain.csv": CSV,
    "packed.CSV.gz": gzip.compress(CSV.encode()),
    "semicolons.csv": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "tabs.txt": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "bom.csv": CSV.encode("utf-8-sig"),
    "windows.csv": CSV.replace("\n", "\r\n").encode("cp1252"),
    "title.csv": '"Bank" of items, 2024\n\n,\n' + CSV + "\n , \n",
    "fenced.csv": f"```csv\n{CSV}```\n",
    "headers.csv": CSV.replace("item_id,text", "Item ID ,TEXT"),
    "extra.csv": TABLE.assign(note="x", more="")[["note", "text", "item_id", "more"]].to_csv(),
    "joined.csv": TABLE[:3].to_csv(index=False) + TABLE[3:].to_csv(index=False),
    "lines.jsonl": "\n\n".join(json.dumps(row) for row in TABLE.to_dict("records")),
    "columns.parquet": TABLE.astype({"item_id": "category"}).to_parquet(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_cells(tmp_path, name):
    assert read(tmp_path, FORMS[name], name).to_dict("list") == TABLE.to_dict("list")


def test_workbook_with_a_title_and_a_second_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"about": ["notes"]}).to_excel(book, sheet_name="About")
        TABLE.assign(edited=datetime.date(2024, 1, 1)).to_excel(book, sheet_name="Items", startrow=2, startcol=1)
    table = read_table(tmp_path / "t.xlsx", ["item_id", "text"])
    assert table.to_dict("list") == TABLE.to_dict("list")
    assert table.index[0] == 4


def test_two_sheets_that_fit_are_ambiguous(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name in "AB":
            TABLE.to_excel(book, sheet_name=name)
    with pytest.raises(InputError, match="'A', 'B'"):
        read_table(tmp_path / "t.xlsx", ["item_id"])


def test_numbers_read_as_excel_shows_them(tmp_path):
    path = workbook(tmp_path, ["a", "b", "c", "d"], [7, 0.85, 3.0, True], A2="000", B2="0%")
    assert read_table(path, list("abcd")).iloc[0].tolist() == ["007", "85%", "3", "True"]


@pytest.mark.parametrize(
    ("value", "shown", "cause"),
    [
        (datetime.date(2024, 3, 4), "d-mmm", "a date"),
        (datetime.time(12, 4), "h:mm", "a date or time"),
        (3.5, "# ?/?", "fraction"),
        ("#NAME?", "General", "Excel error"),
        ("=1+1", "General", "no stored result"),
    ],
)
def test_cells_that_excel_changed_are_refused(tmp_path, value, shown, cause):
    path = workbook(tmp_path, ["item_id", "Text"], ["a", "fine"], ["b", value], B3=shown)
    with pytest.raises(InputError, match=rf"t\.xlsx, row 3, column 'Text': .*{cause}"):
        read_table(path, ["item_id", "text"])


def test_typed_formats_keep_the_digits_of_ids(tmp_path):
    frame = pd.DataFrame({"item_id": [12345678901234.0, None], "text": [True, False]})
    assert read(tmp_path, frame.to_parquet(), "t.parquet").item_id.tolist() == ["12345678901234", ""]
    lines = '{"item_id": 12345678901234567890, "text": 1.50}\n{"item_id": null, "text": "x"}\n{"item_id": 1}'
    assert read(tmp_path, lines, "t.jsonl").to_numpy().tolist() == [
        ["12345678901234567890", "1.50"],
        ["", "x"],
        ["1", ""],
    ]


def test_ragged_and_spaced_rows(tmp_path):
    table = read(tmp_path, 'item_id, text, note\na, "x, y"\nb, z, n,,\n')
    assert table.text.tolist() == ["x, y", "z"]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(["é,b\n", '"x\ny","q""r"\n', ",\r\n", *'a,"\n\r ']), max_size=6))
def test_the_fast_parser_agrees_with_the_strict_one(tmp_path_factory, pieces):
    def outcome():
        try:
            return read(tmp_path_factory.getbasetemp(), '"Zoë\n"\nitem_id,text\n' + "".join(pieces)).to_dict()
        except InputError as error:
            return str(error)

    fast = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_regular_cells", lambda *_: None)
        assert fast == outcome()


def test_errors_name_the_spreadsheet_row_and_the_files_header(tmp_path):
    table = read(tmp_path, 'Title\nitem_id,Vraag,text\na,"x\ny",no\n\nb,z,no\n', columns={"text": "vraag"})
    assert table.text.to_dict() == {3: "x\ny", 5: "z"}
    assert str(cell_error(table, 5, "text", "odd")) == f"{tmp_path / 't.csv'}, row 5, column 'Vraag': odd"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "", "is empty"),
        ("t.csv", "\n \n", "is empty"),
        ("t.jsonl", "", "is empty"),
        ("t.csv", "item_id,text\n", "no rows"),
        ("t.csv", "Title\nitem_id;question\na;b", "no column 'text'.*'item_id', 'question'"),
        ("t.csv", "item_id,text,Text\na,b,c", "columns 2 and 3"),
        ("t.csv", "item_id,text\n" + "a,b\n" * 600 + "c,30 : 0,6\n", "row 602: 3 cells"),
        ("t.csv", 'item_id,text\na,b\nc,"open\nd,e\n', "row 3: .*quotation"),
        ("t.tsv", 'item_id\ttext\na\t"Hi" she said\n', "row 2: .*quotation"),
        ("t.jsonl", '{"item_id": 1, "text": "a"}\n[1]', "row 2"),
        ("t.xlsx", "text", "cannot be read"),
        ("t.parquet", "text", "cannot be read"),
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:-9], "cannot be read"),
        ("t.xls", "text", "Save the table as"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals_name_the_file_and_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read(tmp_path, content, name)


def test_missing_file_and_wrong_mappings(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / "absent.csv", ["a"])
    with pytest.raises(InputError, match="Cannot map 'txt'"):
        read(tmp_path, CSV, columns={"txt": "text"})
    with pytest.raises(InputError, match="no column 'Topic'"):
        read(tmp_path, CSV, optional=["domain"], columns={"domain": "Topic"})


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 10_000)
    large = (CSV * 100).encode()
    for name, content in {"t.csv": large, "t.csv.gz": gzip.compress(large)}.items():
        with pytest.raises(InputError, match="holds more than"):
            read(tmp_path, content, name)
    with pytest.raises(InputError, match="holds more than"):
        read_table(workbook(tmp_path, ["a"], ["x" * 20_000]), ["a"])
