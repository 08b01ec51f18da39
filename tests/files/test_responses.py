import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from howhard.errors import InputError
from howhard.files.inputs import read_items, read_log, read_matrix

TIMES = pd.to_datetime(["2024-03-01 00:05:00", "2024-03-13 12:30:09", "2024-11-02 17:00:00"])


def timed(file, times, **options):
    rows = "".join(f"u;i;1;{time}\n" for time in times)
    return read_log(file("user_id;item_id;correct;timestamp\n" + rows), **options).timestamp.tolist()


def test_answers_and_ids(file):
    answers = ["TRUE", " yes", "1.0E+00", "1,0", "False", "N", "0", "", "NA"]
    log = read_log(file("user_id;item_id;correct;domain\n" + "".join(f"007;NA ;{a};\n" for a in answers)))
    assert log.correct.tolist() == [1, 1, 1, 1, 0, 0, 0, pd.NA, pd.NA]
    assert log.drop(columns="correct").drop_duplicates().to_dict("list") == {"user_id": ["007"], "item_id": ["NA"]}


@pytest.mark.parametrize("value", ["2", "9", "-1", "0.5", "maybe"])
def test_other_answer_codes_are_refused(file, value):
    with pytest.raises(InputError, match=f"t.csv, row 3, column 'Score': '{value}' is neither"):
        read_log(file(f"user_id,item_id,Score\nu,a,1\nu,b,{value}\n"), {"correct": "score"})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",b,1,s", "'user_id': the cell is blank"),
        ("u,b,1,", "'session_id'"),
        ("1.23457E+15,b,1,s", "'user_id'.*rounded"),
    ],
)
def test_lost_ids_are_refused(file, row, cause):
    with pytest.raises(InputError, match=f"row 3, column {cause}"):
        read_log(file(f"user_id,item_id,correct,session_id\nu,a,1,s\n{row}\n"))


@pytest.mark.parametrize("read", [read_log, read_items])
@pytest.mark.parametrize("spelling", ["Café", "café."])
def test_a_domain_has_one_spelling(file, read, spelling):
    with pytest.raises(InputError, match=r"row 3, column 'domain'.*another spelling of 'café'"):
        read(file(f"user_id,item_id,correct,text,domain\nu,a,1,x,café\nu,b,1,y,{spelling}\n"))


def test_one_mapping_serves_a_log_and_its_items(file):
    columns = {"user_id": "Leerling", "item_id": "Opgave", "correct": "Goed", "text": "Vraag"}
    assert read_log(file("Leerling,Opgave,Goed\nu,a,ja\n"), columns).iloc[0].tolist() == ["u", "a", 1]
    assert read_items(file("Opgave,Vraag\na,x\n"), columns).iloc[0].tolist() == ["a", "all", "x"]


def test_grades_may_be_missing(file):
    log = read_log(file("user_id,item_id,correct,grade\nu,a,1,3\nu,b,1,3.0\nv,a,,NA\nw,a,0,\n"))
    assert log.grade.cat.categories.tolist() == ["3"] and log.grade.count() == 2


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_typed_logs_equal_the_csv(tmp_path, suffix):
    log = pd.DataFrame({"user_id": [1, 2, 2], "item_id": "007", "correct": [1, np.nan, 0], "timestamp": TIMES})
    log.to_csv(tmp_path / "t.csv")
    log.to_excel(tmp_path / "t.xlsx")
    log.to_parquet(tmp_path / "t.parquet")
    log.to_json(tmp_path / "t.jsonl", orient="records", lines=True, date_format="iso")
    assert_frame_equal(read_log(tmp_path / f"t.{suffix}"), read_log(tmp_path / "t.csv"))


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%y, %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        "%A, %B %d, %Y at %I:%M:%S %p",
        "%a, %d %b %Y %H:%M:%S +0000",
        "%a %b %d %H:%M:%S %Y",
        "%Y%m%d%H%M%S",
    ],
)
def test_date_spellings(file, layout):
    assert timed(file, TIMES.strftime(layout)) == TIMES.tolist()


@pytest.mark.parametrize("unit", ["s", "ms", "us"])
def test_unix_times(file, unit):
    assert timed(file, TIMES.as_unit(unit).astype("int64")) == TIMES.tolist()


def test_zones_and_fractions(file):
    expected = pd.to_datetime(["2024-10-27 00:50:00.25", "2024-10-27 01:10:00.00"]).tolist()
    assert timed(file, ["2024-10-27T02:50:00.25+02:00", "2024-10-27T02:10:00+01:00"]) == expected
    assert timed(file, ["27/10/2024 2:50:00,25 +0200", "26/10/2024 21:40 GMT-3:30"]) == expected


def test_day_and_month_are_never_guessed(file):
    dates = ["01/01/2024", "01/02/2024"]
    with pytest.raises(InputError, match=r"row 3, column 'timestamp': '01/02/2024' could have the day or"):
        timed(file, dates)
    assert timed(file, dates, day_first=True)[1] == pd.Timestamp("2024-02-01")
    assert timed(file, dates, day_first=False)[1] == pd.Timestamp("2024-01-02")


@pytest.mark.parametrize(
    "bad",
    ["03/14/2024", "2024-02-30", "March 2024", "10:30", "17", "soon", "01/02/2024 10:00 CET", "13/03/2024 25:61", ""],
)
def test_bad_times_name_their_row(file, bad):
    with pytest.raises(InputError, match="row 3, column 'timestamp'"):
        timed(file, ["13/03/2024 10:00", bad])


def test_times_with_and_without_a_zone_do_not_mix(file):
    with pytest.raises(InputError, match=r"row 3.*no time zone"):
        timed(file, ["2024-03-01T10:00Z", "2024-03-01T10:00"])


@pytest.mark.parametrize(
    "text",
    [
        "model,007,NA\n2,1,0\n3,,1\n4,1,\n",
        "Results, term 1\n\n;007;NA;\n2;1;0;\n3;;1;\n4;1;;\n",
        "007,NA,User ID\n1,0,2\n,1,3\n1,,4\n",
        ",user_id,name,007,NA,remarks\n0,2,Ann,1,0,\n1,3,Bo,,1,late\n2,4,Cy,1,,\n",
        ",pupil,007,NA\n,2,1,0\n,3,,1\n,4,1,\n",
        "007,NA\n1,0\n,1\n1,\n",
    ],
)
def test_matrix(file, text):
    expected = pd.read_csv(io.StringIO("2,007,1\n2,NA,0\n3,NA,1\n4,007,1"), header=None, na_filter=False, dtype=str)
    assert read_matrix(file(text)).astype(str).to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,a,b\nu,1,7\n", "row 2, column 'b'"),
        ("id,a,b\nu,1,0\nu,0,1\n", "row 3, column 'id'"),
        ("id,a,a\nu,1,0\n", "columns 2 and 3"),
        ("id,a,\nu,1,0\n", "without an item id"),
        ("id,a\nu,C\n", "no item columns"),
    ],
)
def test_bad_matrices(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_matrix(file(text))
