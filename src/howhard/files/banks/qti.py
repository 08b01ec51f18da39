"""QTI 2 and 3, which differ in how they spell their names."""

from collections.abc import Iterator
from urllib.parse import unquote

from howhard.files.banks.questions import BLANK, Element, Question, ReadFile, descendants, parse_xml
from howhard.files.markup import html_text, plain_text, tag_of
from howhard.files.pictures import ItemPictures, UnusablePicture

CHOICES = {"choiceinteraction": "simplechoice", "inlinechoiceinteraction": "inlinechoice"}
# Feedback, and the button that asks for a hint.
UNSEEN = ("feedbackinline", "feedbackblock", "modalfeedback", "endattemptinteraction")


def _attribute(element: Element, name: str) -> str:
    """QTI 3's `response-identifier` is QTI 2's `responseIdentifier`."""
    return next((value for key, value in element.attrib.items() if key.replace("-", "").lower() == name), "")


def _is_unseen(element: Element) -> bool:
    tag = tag_of(element)
    return tag in UNSEEN or (tag == "rubricblock" and "candidate" not in element.get("view", ""))


def section_texts(test: Element) -> Iterator[tuple[str, list[Element]]]:
    """For each item that a test names, its address and the passages and instructions of its sections."""
    for reference in descendants(test, "assessmentitemref"):
        sections = list(reference.iterancestors())[::-1]
        blocks = [part for section in sections for part in section if tag_of(part) == "rubricblock"]
        yield unquote(reference.get("href", "")), blocks


def _right_answers(item: Element, interaction: Element) -> list[str]:
    """The declared answers, or else those that earn the most."""
    for declared in descendants(item, "responsedeclaration"):
        if declared.get("identifier") == _attribute(interaction, "responseidentifier"):
            values = [
                value for right in descendants(declared, "correctresponse") for value in descendants(right, "value")
            ]
            entries = descendants(declared, "mapentry")
            marks = {_attribute(entry, "mapkey"): float(_attribute(entry, "mappedvalue") or 0) for entry in entries}
            best = [key for key, mark in marks.items() if 0 < mark == max(marks.values())]
            return [(value.text or "").strip() for value in values] or best
    return []


def qti_question(item: Element, read: ReadFile, shared: list[tuple[Element, ReadFile]]) -> Question:
    """One item. `shared` holds the texts of its sections, each with the way to its pictures."""
    question = Question(item.get("identifier", ""), ItemPictures(read), item.get("title", ""))
    asked: list[Element] = []

    def text(element: Element, read_beside: ReadFile = read) -> str:
        before, question.pictures.read = question.pictures.read, read_beside
        words = plain_text(element, special)
        question.pictures.read = before
        return words

    def included(name: str, is_html: bool = False) -> str:
        try:
            data = read(name := unquote(name))
        except UnusablePicture as cause:
            question.pictures.problems.append(f"its passage {name!r} {cause}")
            return ""
        folder = name[: name.rfind("/") + 1]
        if is_html:
            return html_text(data, special)
        return text(parse_xml(data, name), lambda inner: read(folder + inner))

    def special(element: Element) -> str | None:
        tag = tag_of(element)
        if _is_unseen(element):
            return ""
        if tag.endswith("interaction"):
            asked.append(element)
            prompt = "".join(f"\n{plain_text(part, special)}\n" for part in element if tag_of(part) == "prompt")
            return prompt if tag == "choiceinteraction" else prompt + BLANK
        in_item = element.getroottree().getroot() is item  # an included file includes no more, so none can loop
        if tag == "object" and element.get("type") == "text/html" and in_item:
            return f"\n{included(element.get('data', ''), is_html=True)}\n"
        if tag == "include" and in_item:
            return f"\n{included(element.get('href', ''))}\n"
        return question.pictures.text_for(element)

    passages = [text(block, read_beside) for block, read_beside in shared]
    passages += [included(stimulus.get("href", "")) for stimulus in descendants(item, "assessmentstimulusref")]
    question.passage = "\n\n".join(filter(None, passages))
    question.text = "\n".join(text(body) for body in descendants(item, "itembody"))
    kinds = [tag_of(interaction) for interaction in asked]
    if list(descendants(item, "templatedeclaration")):
        question.skipped = "with values that are drawn anew for each pupil"
    elif len(kinds) == 1 and kinds[0] in CHOICES:
        right, choices = _right_answers(item, asked[0]), descendants(asked[0], CHOICES[kinds[0]])
        question.set_options([(text(choice), choice.get("identifier") in right) for choice in choices])
    elif set(kinds) == {"textentryinteraction"}:
        question.answer = "; ".join(filter(None, (" or ".join(_right_answers(item, blank)) for blank in asked)))
    elif len(kinds) == 1:
        question.skipped = f"of type {kinds[0].removesuffix('interaction')}"
    else:
        question.skipped = "with several parts" if kinds else "with nothing to answer"
    return question
