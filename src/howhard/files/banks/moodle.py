"""Moodle XML."""

import re
from collections.abc import Iterator
from functools import partial

from howhard.files.banks.questions import Element, Question, ReadFile
from howhard.files.columns import ONE_DOMAIN
from howhard.files.markup import TAG, html_text
from howhard.files.pictures import ItemPictures, from_base64

KINDS = ("multichoice", "truefalse", "shortanswer", "numerical")
EMBEDDED = "@@PLUGINFILE@@/"


def moodle_questions(quiz: Element, read: ReadFile) -> Iterator[Question]:
    """Each question, in the domain that is named after its category."""
    domain = ONE_DOMAIN
    for element in quiz.iterfind("question"):
        if (kind := element.get("type", "")) == "category":
            # A slash ends a part of the path, and two of them are a slash in a name.
            path = re.split("(?<!/)/(?!/)", element.findtext("category/text", "").strip())
            domain = path[-1].replace("//", "/").strip() or ONE_DOMAIN
            continue
        name = element.findtext("name/text", "").strip()
        question = Question(element.findtext("idnumber", "").strip() or name, ItemPictures(read), name, domain)
        if kind in KINDS:
            _fill(question, element, read)
        else:
            question.skipped = f"of type {kind}"
        yield question


def _fill(question: Question, element: Element, read: ReadFile) -> None:
    def text(part: Element) -> str:
        written = "" if part is None else part.findtext("text", "")
        if (
            not written
            or part.get("format") == "plain_text"
            or not (part.get("format") == "html" or TAG.search(written))
        ):
            return written.strip()
        # Each part has its own files, and two parts may use one name for different pictures.
        question.pictures.read = partial(_embedded, part, read)
        return html_text(written.replace(EMBEDDED, f"{_place(part)}/"), question.pictures.text_for)

    question.text = text(element.find("questiontext"))
    if old_style := element.findtext("image_base64", "").strip():
        question.pictures.place(f"data:,{old_style}")
    answers = [(part, _fraction(part)) for part in element.iterfind("answer")]
    best = max((fraction for _, fraction in answers), default=0)
    if element.get("type") in ("multichoice", "truefalse"):
        several = element.findtext("single", "true").strip() in ("false", "0")
        question.set_options([(text(part), credit > 0 and (several or credit == best)) for part, credit in answers])
    else:
        accepted = [part.findtext("text", "").strip() for part, credit in answers if 0 < credit == best]
        question.answer = " or ".join(dict.fromkeys(accepted))


def _fraction(answer: Element) -> float:
    """The percentage of the mark that an answer earns."""
    found = re.fullmatch(r"-?\d+(?:\.\d+)?", answer.get("fraction", "").strip())
    return float(found[0]) if found else 0.0


def _place(part: Element) -> str:
    """A folder's name for the files of one part: `questiontext`, or `answer2`."""
    return f"answer{len(list(part.itersiblings('answer', preceding=True))) + 1}" if part.tag == "answer" else part.tag


def _embedded(part: Element, read: ReadFile, name: str) -> bytes:
    for file in part.iterfind("file"):
        if name.partition("?")[0] == f"{_place(part)}{file.get('path', '/')}{file.get('name')}":
            return from_base64(file.text or "")
    return read(name)
