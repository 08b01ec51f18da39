"""Moodle XML and QTI, and the parts of items in tables."""

import re
from html import escape

import pytest
from made_banks import moodle_file, moodle_question, package, picture
from openpyxl import Workbook
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pandas.testing import assert_frame_equal
from PIL import Image

from howhard.errors import InputError
from howhard.files import pictures
from howhard.files.banks import reading
from howhard.files.inputs import read_items
from howhard.files.markup import html_text
from howhard.files.pictures import pictures_in
from howhard.judges.items import whole_items
from howhard.study.baselines import text_length


def shown(items):
    """Each item with its answer, by id, and with its pictures by their colour."""

    def colour(mark):
        red, _, blue = Image.open(pictures_in(mark[0])[0]).convert("RGB").getpixel((0, 0))
        return "<red>" if red > blue else "<blue>"

    texts = [pictures.MARK.sub(colour, item.with_answer) for item in whole_items(items)]
    return dict(zip(items.item_id, texts, strict=True))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>2<sup>5</sup> + x<sup>n+1</sup></p><p>H<sub>2</sub>O&nbsp;&lt; 3</p>", "2^5 + x^(n+1)\nH_2O < 3"),
        ("<math><mn>2</mn><mfrac><mn>1</mn><mrow><mi>x</mi><mo>+</mo><mn>1</mn></mrow></mfrac></math>", "2 (1/(x+1))"),
        ("<math><semantics><msqrt><mn>9</mn></msqrt><annotation>root</annotation></semantics></math>", "sqrt(9)"),
        (r"Is \(x^2\) <u>not</u> odd?<script>alert(1)</script><!-- note -->", r"Is \(x^2\) __not__ odd?"),
        ("<table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr></table>", "a | b |\n1 | 2 |"),
        ("<ol><li>one</li><li>two</li></ol><pre>if x:\n    y</pre>", "1. one\n2. two\nif x:\n    y"),
    ],
)
def test_markup_keeps_what_a_pupil_needs(markup, text):
    assert html_text(markup) == text


def test_moodle(tmp_path):
    image = '<img src="@@PLUGINFILE@@/a%20b.png">'
    red, blue = ("a b.png", picture("red")), ("a b.png", picture("blue"))
    path = moodle_file(
        tmp_path / "bank.xml",
        '<question type="category"><category><text>$course$/top/Sums//shapes</text></category></question>',
        moodle_question(
            "choice", f"<p>Which is like {image}?</p>", [(image, 0, blue), ("3<sup>2</sup>", 100)], files=[red]
        ),
        moodle_question("several", "Even?", [("2", 50), ("3", -50), ("4", 50)], more="<single>false</single>"),
        moodle_question("same", "Ice is cold.", [("true", 100), ("false", 0)], "truefalse"),
        moodle_question("same", "Capital of Peru?", [("Lima", 100), ("Quito", 20)], "shortanswer"),
        moodle_question("x", "1/4?", [("0.25", 100)], "numerical", more="<idnumber>007</idnumber>"),
        moodle_question("letter", "Which language?", [("B", 0), ("Go", 100)]),
        moodle_question("My essay", "Discuss.", kind="essay"),
    )
    items = read_items(path)
    assert shown(items) == {
        "choice": "Which is like <red>?\n(A) <blue>\n(B) 3^2\nRight answer: B",
        "several": "Even?\n(A) 2\n(B) 3\n(C) 4\nRight answer: A, C",
        "same": "Ice is cold.\n(A) true\n(B) false\nRight answer: A",
        "same (2)": "Capital of Peru?\nRight answer: Lima",
        "007": "1/4?\nRight answer: 0.25",
        "letter": "Which language?\n(A) B\n(B) Go\nRight answer: B",
    }
    assert set(items.domain) == {"Sums/shapes"}
    assert "Skipped, as questions of type essay: My essay." in items.attrs["notes"]
    assert_frame_equal(read_items(items), items, check_like=True)


def qti(name, body, right, more="", version=2):
    values = "".join(f"<value>{value}</value>" for value in right)
    declared = f'<responseDeclaration identifier="R"><correctResponse>{values}</correctResponse></responseDeclaration>'
    text = f"""<assessmentItem xmlns="urn:qti" identifier="{name}" title="{name}">{declared}{more}
        <itemBody>{body}</itemBody><modalFeedback>SECRET</modalFeedback></assessmentItem>"""
    if version == 2:
        return text
    dashed = re.sub(r"(?<=[a-z])([A-Z])(?=[a-z]+)", lambda capital: f"-{capital[1].lower()}", text)
    return re.sub(r"<(/?)([a-z]+-[a-z-]+|prompt|value)\b", r"<\1qti-\2", dashed)


@pytest.mark.parametrize("version", [2, 3])
def test_qti(tmp_path, version):
    choices = """<choiceInteraction responseIdentifier="R"><prompt>Which?</prompt>
        <simpleChoice identifier="x">one<feedbackInline>SECRET</feedbackInline></simpleChoice>
        <simpleChoice identifier="y">two</simpleChoice></choiceInteraction>"""
    entry = '<p>2<sup>3</sup> = <textEntryInteraction responseIdentifier="R"/></p>'
    hidden = '<rubricBlock view="scorer">SECRET</rubricBlock>'
    files = {
        "items/a.xml": qti("a", f'<img src="../media/p.png"/>{hidden}{choices}', ["y"], version=version),
        "items/b.xml": qti("b", entry, ["8"], '<assessmentStimulusRef href="../s/story.xml"/>', version),
        "items/c.xml": qti("c", '<orderInteraction responseIdentifier="R"/>', [], version=version),
        "items/d.xml": qti("d", entry, ["8"], "<templateDeclaration/>", version),
        "s/story.xml": '<assessmentStimulus><p>A story.</p><img src="p.png"/></assessmentStimulus>',
        "test.xml": """<assessmentTest><assessmentSection><rubricBlock view="candidate">Read well.</rubricBlock>
            <assessmentItemRef href="items/a.xml"/></assessmentSection></assessmentTest>""",
        "media/p.png": picture("red"),
        "s/p.png": picture("blue"),
    }
    items = read_items(package(tmp_path / "bank.zip", files))
    assert shown(items) == {
        "a": "Read well.\n\n<red>\nWhich?\n(A) one\n(B) two\nRight answer: B",
        "b": "A story.\n<blue>\n\n2^3 = ____\nRight answer: 8",
    }
    assert re.search("of type order: c.*drawn anew for each pupil: d", " ".join(items.attrs["notes"]))


def canvas(name, kind, text, response="", right="", parent=""):
    fields = {"question_type": f"{kind}_question", "parent_stimulus_item_ident": parent}
    tags = [f"<fieldlabel>{label}</fieldlabel><fieldentry>{entry}</fieldentry>" for label, entry in fields.items()]
    metadata = "".join(f"<qtimetadatafield>{tag}</qtimetadatafield>" for tag in tags)
    return f"""<item ident="{name}" title="{name}">{metadata}<presentation>
        <material><mattext texttype="text/html">{escape(text)}</mattext></material>{response}</presentation>
        <respcondition><conditionvar>{right}</conditionvar><setvar>100</setvar></respcondition>
        <itemfeedback><mattext>SECRET</mattext></itemfeedback></item>"""


def test_canvas(tmp_path):
    labels = "".join(f'<response_label ident="{n}"><mattext>{n} cm</mattext></response_label>' for n in (1, 2))
    formula = '<img class="equation_image" src="/equation_images/x" data-equation-content="x^2">'
    questions = [
        canvas("s", "text_only", '<img src="$IMS-CC-FILEBASE$/My%20files/p.png?canvas_download=1">'),
        canvas(
            "a", "multiple_choice", "How long?", f"<response_lid>{labels}</response_lid>", "<varequal>2</varequal>", "s"
        ),
        canvas("b", "numerical", f"{formula} = 9", "<response_str/>", "<vargte>2.9</vargte><varlte>3.1</varlte>"),
        canvas("c", "essay", "Discuss.", "<response_str/>"),
    ]
    quiz = f'<questestinterop xmlns="urn:qti">{"".join(questions)}</questestinterop>'
    files = {"q/q.xml": quiz, "copy/q.xml.qti": quiz, "web_resources/My files/p.png": picture("blue")}
    assert shown(read_items(package(tmp_path / "quiz.zip", files))) == {
        "a": "<blue>\n\nHow long?\n(A) 1 cm\n(B) 2 cm\nRight answer: B",
        "b": "\\(x^2\\) = 9\nRight answer: 2.9 to 3.1",
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.xml", '<!DOCTYPE q [<!ENTITY e SYSTEM "secret.txt">]><quiz>&e;</quiz>', "declares XML entities"),
        ("b.xml", "<quiz><question></quiz>", "not well-formed XML.*line 1"),
        ("b.xml", "<other/>", "holds no choice"),
        ("b.zip", "no zip", "cannot be read"),
        ("b.txt", "::Q1:: 1+1=2 {T}\n\nWho? {=Ann ~Bo}", "GIFT or Aiken.*Moodle XML"),
        ("b.txt", "Who?\nA. Ann\nB. Bo\nANSWER: A\n", "GIFT or Aiken"),
        ("b.csv", "item_id,text,option_a,option_b,answer\n1,Who?,Ann,Bo,Cy", "row 2, column 'answer'.*neither"),
        ("b.csv", "item_id,text,option_a,option_b,answer\n1,Who?,B,A,A", r"also the text of option B.*\(A\)"),
        ("b.csv", "item_id,text,audience\n1,x,aged 6\n2,y,aged 9", "more than one audience"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        read_items(tmp_path / name)


def test_a_package_is_bounded_by_what_it_unpacks_to(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 10**6)
    with pytest.raises(InputError, match="more than 1 MB"):
        read_items(package(tmp_path / "bank.zip", {"padding": "0" * 2 * 10**6}))


def test_pictures_of_a_table_come_only_from_its_folder(tmp_path):
    (folder := tmp_path / "bank").mkdir()
    for path in (tmp_path / "outside.png", folder / "red.png"):
        path.write_bytes(picture("red"))
    (folder / "scan.bmp").write_bytes(picture("blue", (3000, 10), "BMP"))
    (folder / "text.png").write_text("no picture")
    (folder / "link.png").symlink_to(tmp_path / "outside.png")
    causes = {
        "gone.png": "is missing",
        "text.png": "is damaged",
        "http://127.0.0.1:1/p.png": "never fetched",
        **dict.fromkeys(["../outside.png", "link.png", str(tmp_path / "outside.png")], "outside the bank's folder"),
    }
    rows = [
        "two,Compare.,red.png; scan.bmp",
        "tag,See <img src='red.png'> <b>here</b>,",
        *(f"{n},x,{n}" for n in causes),
    ]
    (folder / "items.csv").write_text("\n".join(["item_id,text,image", *rows]))
    items = read_items(folder / "items.csv")
    assert shown(items[:2]) == {"two": "Compare.\n<red>\n<blue>", "tag": "See <red> <b>here</b>"}
    assert Image.open(pictures_in(whole_items(items)[0].text)[1]).width == pictures.SENT_SIDE
    assert all(cause in said for cause, said in zip(causes.values(), items.unusable[2:], strict=True))


def test_an_exponent_in_excel_stays_one_and_other_columns_may_hold_anything(tmp_path):
    book, raised = Workbook(), TextBlock(InlineFont(vertAlign="superscript"), "5")
    book.active.append(["item_id", "text", "note", "note"])
    book.active.append(["a", CellRichText("Work out 2", raised, " + 1"), "#NAME?", "b"])
    book.save(tmp_path / "items.xlsx")
    row = read_items(tmp_path / "items.xlsx", others=True).iloc[0]
    assert row.tolist() == ["a", "all", "Work out 2^5 + 1", "#NAME?", "b"]


def test_a_comparison_is_no_tag():
    assert text_length(text := "If a<b and b=12, is 7>a?") == len(text)
