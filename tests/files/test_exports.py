"""Answers as other programs export them. Every name here is made up."""

import pytest

from howhard.errors import InputError
from howhard.files import delimited
from howhard.files.responses import read_answers

ANSWERS = [["ann", "a", 1], ["ann", "b", 0], ["ann", "c", 1], ["bo", "a", 0], ["bo", "b", 0], ["bo", "c", 1]]
MOODLE = """\
Surname,First name,Email address,State,Started on,Completed,Grade/3.00,Q. 1 /1.00,Q. 2 /2.00
Lee,Ann,ann@example.com,Finished,3 March 2021  10:45 AM,3 March 2021  10:47 AM,3.00,1.00,2.00
Lee,Bo,bo@example.com,In progress,1 March 2021  8:43 PM,-,-,-,-
Lee,Ann,ann@example.com,Finished,12 February 2021  1:03 PM,1 March 2021  3:35 AM,0.50,0.00,0.50
Lee,Bo,bo@example.com,Finished,2 March 2021  8:43 PM,2 March 2021  8:50 PM,Not yet graded,1.00,Requires grading
Overall average,,,,,,1.75,0.67,1.25
"""


def rows(log):
    return log[["user_id", "item_id", "correct"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        ("pupil,a,b,c\nann,1,0,1\nbo,0,0,1\n", []),
        ("id,item,resp\nann,a,1\nann,b,0\nann,c,1\nbo,a,0\nbo,b,0\nbo,c,1\n", []),
        ("id,item,resp\nann,a,1\nann,b,0\nann,c,1\nann,Total,2\nbo,a,0\nbo,b,0\nbo,c,1\nTotal,a,1\n", ["Total"]),
        ("pupil,a,b,c,passed\nann,1,0,1,1\nbo,0,0,1,0\n", ["passed"]),
        ("pupil,a,b,c,geslaagd\nann,1,0,1,ja\nbo,0,0,1,nee\n", ["geslaagd"]),
        ("pupil,Age,a,b,c,Total (3)\nann,9,1,0,1,2\nbo,9,0,0,1,1\n", ["Age", "Total (3)"]),
        ("pupil,a,b,c,Summe\nann,1,0,1,2\nbo,0,0,1,1\n", ["Summe"]),
        ("pupil,a,b,c\nMax points,1,1,1\nann,1,0,1\nbo,0,0,1\nClass average:,.5,0,1\n", ["Max points", "Class av"]),
    ],
)
def test_totals_and_remarks_are_left_out_by_name(file, text, left_out):
    log = read_answers(file(text))
    assert rows(log) == ANSWERS
    said = " ".join(log.attrs["left_out"])
    assert all(name in said for name in left_out) and bool(said) == bool(left_out)


def test_a_pupil_called_max_and_an_item_called_three_quarters_stay(file):
    assert rows(read_answers(file("pupil,3/4,1/2\nMax,1,0\n"))) == [["Max", "3/4", 1], ["Max", "1/2", 0]]


def test_pupils_who_share_a_surname_stay_apart(file):
    log = read_answers(file("Surname,First name,a\nLee,Ann,1\nLee,Bo,0\n"))
    assert rows(log) == [["Lee Ann", "a", 1], ["Lee Bo", "a", 0]]


def test_moodle_gives_first_finished_attempts(file):
    log = read_answers(file(MOODLE))
    assert log.to_numpy().tolist() == [
        ["ann@example.com", "Q. 1", 0, 1],
        ["ann@example.com", "Q. 2", 0.5, 2],
        ["bo@example.com", "Q. 1", 1, 1],
    ]
    said = " ".join(log.attrs["left_out"])
    assert all(words in said for words in ("Overall average", "Grade/3.00", "not finished", "first finished"))


def test_moodle_in_another_language_and_without_addresses(file):
    text = "Nachname;Vorname;Status;Bewertung/2,00;F 1 /2,00\nLee;Ann;Beendet;1,50;1,50\nLee;Bo;In Bearbeitung;-;-\n"
    log = read_answers(file(text + "Gesamtdurchschnitt;;;1,50;1,50\n"))
    assert log.to_numpy().tolist() == [["Lee, Ann", "F 1", 1.5, 2]]


@pytest.mark.parametrize(
    ("text", "most"),
    [
        ("pupil,a,b\nMax points,4,4\nann,3,0\n", None),
        ("pupil,a /4,b /4\nann,3,0\n", None),
        ("pupil,a,b\nann,3,0\n", 4),
        ("user_id,item_id,correct,max_points\nann,a,3,4\nann,b,0,4\n", None),
        ("user_id,item_id,correct\nann,a,3\nann,b,0\n", 4),
    ],
)
def test_points_come_with_their_stated_maximum(file, text, most):
    log = read_answers(file(text), max_points=most)
    assert rows(log) == [["ann", "a", 3], ["ann", "b", 0]] and log.max_points.tolist() == [4, 4]


@pytest.fixture
def key(tmp_path):
    (tmp_path / "key.csv").write_text("item_id,answer\na,B\nb,c\n")
    return tmp_path / "key.csv"


@pytest.mark.parametrize(
    "text",
    [
        "pupil,class,a,b\nKey,,B,C\nann,A,b,A\nbo,A,,C\n",
        "user_id,item_id,answer\nann,a,b\nann,b,A\nbo,b,C\n",
        "id,item,resp\nann,a,b\nann,b,A\nbo,b,C\n",
    ],
)
def test_a_key_marks_chosen_letters(file, key, text):
    log = read_answers(file(text), key=key)
    assert rows(log) == [["ann", "a", 1], ["ann", "b", 0], ["bo", "b", 1]] and log.choice.tolist() == ["B", "A", "C"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pupil,a,b\nann,1,0\n", "no answer is the key's"),
        ("user_id,item_id,answer\nann,a,B\nann,z,A\n", "row 3, column 'item_id': 'z' is not in the key"),
    ],
)
def test_answers_that_do_not_fit_the_key(file, key, text, cause):
    with pytest.raises(InputError, match=cause):
        read_answers(file(text), key=key)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("pupil,a,b\nann,0.5,0\n", "row 2, column 'a': '0.5' is neither"),
        ("pupil,a /2,b /2\nann,3,0\n", "row 2, column 'a /2': '3' is not between 0 and the item's maximum"),
        ("user_id,item_id,correct,max_points\nann,a,1,\nann,b,1,2\n", "row 2, column 'correct'.*no maximum"),
        ("user_id,item_id,correct\nann,Q1,1\nbo,q1,0\n", "row 3, column 'item_id': 'q1' differs.*capitals"),
        ("pupil,Q1,q1\nann,1,0\n", "'Q1', 'q1' are one name"),
        ("pupil,a,b\nann,B,C\n", "need a key"),
        ("Student,Question,Right\nann,a,1\nann,b,0\n", "--column"),
        ("Student,item_id,correct\nann,a,1\nbo,b,0\n", "no column 'user_id'"),
        ("pupil,a,b\nTotal,1,0\n", "no answers"),
    ],
)
def test_refusals_name_the_cause(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read_answers(file(text))


@pytest.mark.parametrize("text", ["pupil,a,b\nann,B,A\n", "user_id,item_id,correct\nann,a,B\n"])
def test_the_file_is_read_once_whatever_its_kind(file, key, text, monkeypatch):
    read = []
    monkeypatch.setattr(delimited, "read_text", lambda path: read.append(path.name) or path.read_text())
    read_answers(file(text), key=key)
    assert read == ["t.csv", "key.csv"]


@pytest.mark.parametrize("columns", [{}, {"item_id": "Task"}])
def test_a_key_that_lacks_a_column_is_not_blamed_on_the_answers(file, key, columns):
    key.write_text("item_id,solution\na,B\n")
    with pytest.raises(InputError, match=r"key\.csv has no column 'answer'") as refusal:
        read_answers(file(f"user_id,{columns.get('item_id', 'item_id')},answer\nann,a,B\n"), columns, key=key)
    assert "matrix" not in str(refusal.value)


def test_a_total_with_decimal_commas_is_no_item(file):
    log = read_answers(file("pupil;a;b;Punkte\nann;1,0;0,5;1,5\nbo;0,0;1,0;1,0\n"), max_points=2)
    assert set(log.item_id) == {"a", "b"} and "Punkte" in log.attrs["left_out"][0]


def test_the_given_maximum_holds_where_the_row_of_maxima_is_blank(file):
    log = read_answers(file("pupil,a,b\nMax points,2,\nann,2,1\n"), max_points=4)
    assert log.max_points.tolist() == [2, 4]


@pytest.mark.parametrize("title", ["", "Class 4, first test\n"])
@pytest.mark.parametrize("name", ["ann", "Lee, Ann"])
def test_decimal_commas_in_every_cell_are_no_delimiters(file, title, name):
    log = read_answers(file(f"{title}pupil;a;b;c\n{name};1,0;0,5;0,0\n{name}a;0,0;1,0;1,0\n"), max_points=1)
    assert rows(log)[:3] == [[name, "a", 1], [name, "b", 0.5], [name, "c", 0]]
