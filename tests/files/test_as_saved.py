"""Files as people really save them: in code pages, with totals, from R, and from other programs."""

import gzip
import re
import tracemalloc
import zipfile

import pandas as pd
import pytest

from howhard.errors import InputError
from howhard.explain.saved import read_hypotheses
from howhard.files.inputs import read_difficulties, read_items, read_log
from howhard.files.reader import read_table
from howhard.files.times import timestamps
from howhard.files.writer import write_excel

TEXTS = [
    ("cp1251", "Сколько будет {} плюс 3?"),
    ("cp1250", "Kolik je {} krát 3? Vyřeš úlohu."),
    ("cp1253", "Πόσο κάνει {} συν 3;"),
    ("shift_jis", "りんごが{}個あります。残りは何個ですか。"),
    ("gbk", "{}加3等于多少？"),
    ("cp1252", "Combien font {} élèves à l'école?"),
    ("cp1252", "{} × 3 ÷ 2"),
    ("cp1252", "Tom’s {} “apples” cost €2"),
]


def bank(tmp_path, texts, encoding, end=b""):
    path = tmp_path / "items.csv"
    path.write_bytes(
        "".join(["item_id,text\n", *(f"q{n},{text}\n" for n, text in enumerate(texts))]).encode(encoding) + end
    )
    return path


@pytest.mark.parametrize("plain_rows", [0, 30_000])
@pytest.mark.parametrize(("encoding", "text"), TEXTS)
def test_a_windows_code_page_is_read_and_shown(tmp_path, capsys, encoding, text, plain_rows):
    texts = ["1 + 1"] * plain_rows + [text.format(n) for n in range(5)]
    assert read_table(bank(tmp_path, texts, encoding), ["item_id", "text"]).text.tolist() == texts
    assert re.search(
        rf"items\.csv is read as .*line {plain_rows + 2}: .*{re.escape(text.format(0))}", capsys.readouterr().err
    )


@pytest.mark.parametrize("text", ["{} × 3", "Сколько будет {}?"])
def test_a_stray_byte_in_utf8_is_named_and_garbles_nothing(tmp_path, text):
    path = bank(tmp_path, [text.format(n) for n in range(5)], "utf-8", b"x,caf\xe9\n")
    with pytest.raises(InputError, match=r"items\.csv, line 7: a byte is not utf-8.*caf�"):
        read_items(path)


def test_a_doubtful_encoding_is_asked_for_and_the_named_one_leaves_unicode_alone(tmp_path, monkeypatch):
    texts = [f"{n}たす3はいくつですか。" for n in range(5)]
    with pytest.raises(InputError, match="does not show which encoding"):
        read_items(bank(tmp_path, texts, "shift_jis"))
    monkeypatch.setenv("HOWHARD_ENCODING", "shift_jis")
    for encoding in ("shift_jis", "utf-8", "utf-16"):
        assert read_items(bank(tmp_path, texts, encoding)).text.tolist() == texts
    monkeypatch.setenv("HOWHARD_ENCODING", "klingon")
    with pytest.raises(InputError, match="no encoding 'klingon'"):
        read_items(bank(tmp_path, texts, "shift_jis"))


@pytest.mark.parametrize("word", ["Total", "Grand total:", "Average"])
def test_a_row_that_sums_up_is_no_anchor_and_no_hypothesis(file, word):
    assert read_difficulties(file(f"item_id,difficulty\na,1\nb,2\n{word},3\n")).item_id.tolist() == ["a", "b"]
    assert read_hypotheses(file(f"hypothesis,weight\nIt is long.,1\n{word},1\n")).hypothesis.tolist() == ["It is long."]


def test_an_item_may_be_called_total_or_mean(file):
    assert len(read_items(file("item_id,text\nTotal,3 + 4\ntotal,total\nMean,What is the mean of 2 and 4?\n"))) == 3


def test_a_year_of_two_digits_is_not_in_the_future():
    years = timestamps(pd.Series(["31/12/99 10:00", "31/12/70 10:00", "30/12/24 10:00", "30/12/2099 10:00"])).dt.year
    assert years.tolist() == [1999, 1970, 2024, 2099]


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_a_table_from_r_with_row_names(file, separator):
    text = '"item_id"|"text"|"difficulty"\n"1"|"a"|"3 + 4, then 5"|0.5\n"2"|"b"|"x y"|NA\n'
    items = read_items(file(text.replace("|", separator)))
    assert items[["item_id", "text"]].to_numpy().tolist() == [["a", "3 + 4, then 5"], ["b", "x y"]]


def test_an_accent_that_is_saved_apart_makes_no_second_domain_or_item(file):
    log = read_log(file("user_id,item_id,correct,domain\nu,e\u0301,1,cafe\u0301\nv,é,0,café\n"))
    items = read_items(file("item_id,text,domain\ne\u0301,x,cafe\u0301\n"))
    assert (set(log.domain), set(log.item_id)) == (set(items.domain), set(items.item_id)) == ({"café"}, {"é"})


def test_a_small_packed_file_takes_little_memory(tmp_path):
    (path := tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"item_id,text\na,b\n"))
    tracemalloc.start()
    try:
        assert len(read_table(path, ["item_id"])) == 1
        assert tracemalloc.get_traced_memory()[1] < 200_000_000
    finally:
        tracemalloc.stop()


def test_a_workbook_with_an_empty_fill(tmp_path):
    write_excel(pd.DataFrame({"item_id": ["a"]}), tmp_path / "whole.xlsx")
    with zipfile.ZipFile(tmp_path / "whole.xlsx") as whole, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as odd:
        for name in whole.namelist():
            odd.writestr(name, re.sub(rb"<fill>.*?</fill>", b"<fill/>", whole.read(name), count=1))
    assert read_table(tmp_path / "t.xlsx", ["item_id"]).item_id.tolist() == ["a"]
