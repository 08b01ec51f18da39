"""QTI 1.2, as Canvas exports it."""

import re
from collections.abc import Iterator

from howhard.files.banks.questions import Element, Question, ReadFile, descendants
from howhard.files.markup import html_text, tag_of
from howhard.files.pictures import ItemPictures

KINDS = ("multiple_choice", "true_false", "multiple_answers", "short_answer", "numerical")


def _metadata(item: Element, name: str) -> str:
    for field in descendants(item, "qtimetadatafield"):
        if field.findtext("{*}fieldlabel") == name:
            return field.findtext("{*}fieldentry", "").strip()
    return ""


def _text(element: Element, pictures: ItemPictures) -> str:
    """The material in an element, without that of the options inside it."""
    lines = []
    for part in descendants(element, "mattext", "matimage"):
        if next(part.iterancestors("{*}response_label"), element) is not element:
            continue
        if tag_of(part) == "matimage":
            lines.append(pictures.place(part.get("uri") or f"data:,{part.text}"))
        elif "html" in part.get("texttype", ""):
            lines.append(html_text(part.text or "", pictures.text_for))
        else:
            lines.append((part.text or "").strip())
    return "\n".join(filter(None, lines))


def _right_answers(item: Element) -> list[str]:
    """The values, or ranges, in the conditions that give the highest score."""
    by_score: dict[float, list[str]] = {}
    for condition in descendants(item, "respcondition"):
        wanted = [test for test in descendants(condition, "varequal") if tag_of(test.getparent()) != "not"]
        limits = [(test.text or "").strip() for test in descendants(condition, "vargte", "vargt", "varlte", "varlt")]
        values = [(test.text or "").strip() for test in wanted] or [" to ".join(limits)]
        if (score := float(condition.findtext("{*}setvar") or 0)) > 0:
            by_score.setdefault(score, []).extend(filter(None, values))
    return list(dict.fromkeys(by_score[max(by_score)])) if by_score else []


def canvas_questions(root: Element, read: ReadFile, read_from_top: ReadFile) -> Iterator[Question]:
    """Each question. A stimulus is no question: it becomes the passage of those that name it."""

    def read_picture(name: str) -> bytes:
        if course_file := re.match(r"\$IMS[-_]CC[-_]FILEBASE\$/([^?]*)", name):
            return read_from_top(course_file[1])
        return read(name)

    items = list(descendants(root, "item"))
    shown = {item.get("ident"): item.find("{*}presentation") for item in items}
    stimuli = {_metadata(item, "parent_stimulus_item_ident") for item in items}
    for item in items:
        if item.get("ident") in stimuli:
            continue
        question = Question(item.get("ident", ""), ItemPictures(read_picture), item.get("title", ""))
        kind = _metadata(item, "question_type").removesuffix("_question")
        responses = list(descendants(item, "response_lid", "response_str", "response_num"))
        # Other programs name no type, but one response shows it.
        if (kind and kind not in KINDS) or len(responses) != 1:
            question.skipped = f"of type {kind.replace('_', ' ')}" if kind else "with several parts, or none"
        else:
            if (stimulus := shown.get(_metadata(item, "parent_stimulus_item_ident"))) is not None:
                question.passage = _text(stimulus, question.pictures)
            question.text, right = _text(item.find("{*}presentation"), question.pictures), _right_answers(item)
            if tag_of(responses[0]) == "response_lid":
                labels = descendants(responses[0], "response_label")
                question.set_options([(_text(one, question.pictures), one.get("ident") in right) for one in labels])
            else:
                question.answer = " or ".join(right)
        yield question
