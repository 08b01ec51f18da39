"""An XML file or a zip package, as a table of items."""

import posixpath
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd

from howhard.errors import InputError
from howhard.files.banks.canvas import canvas_questions
from howhard.files.banks.moodle import moodle_questions
from howhard.files.banks.qti import qti_question, section_texts
from howhard.files.banks.questions import Element, Question, ReadFile, parse_xml
from howhard.files.markup import tag_of
from howhard.files.pictures import UnusablePicture, read_inside, refuse_web_address

MAX_BYTES = 500_000_000  # of an XML file, and of all that a package unpacks to
MAX_FILES = 50_000


def _questions(roots: dict[str, Element], read: ReadFile) -> Iterator[Question]:
    """The questions in these XML files, by their paths. `read` takes a path from the top of the bank."""

    def beside(name: str, other: str) -> str:
        refuse_web_address(other)
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), other))

    def reader(name: str) -> ReadFile:
        return lambda other: read(beside(name, other))

    def course_file(name: str) -> bytes:
        with suppress(UnusablePicture):
            return read(f"web_resources/{name}")
        return read(name)

    shared = {}
    for name, root in roots.items():
        for address, blocks in section_texts(root) if tag_of(root) == "assessmenttest" else []:
            with suppress(UnusablePicture):
                shared[beside(name, address)] = [(block, reader(name)) for block in blocks]
    for name, root in roots.items():
        match tag_of(root):
            case "quiz":
                yield from moodle_questions(root, reader(name))
            case "questestinterop":
                yield from canvas_questions(root, reader(name), course_file)
            case "assessmentitem":
                yield qti_question(root, reader(name), shared.get(name, []))


def _unzip(package: zipfile.ZipFile, name: str) -> bytes:
    try:
        return package.read(name)
    except KeyError:
        raise UnusablePicture("is missing") from None


def _read(path: Path) -> list[Question]:
    too_large = f"{path} holds more than {MAX_BYTES // 10**6} MB or {MAX_FILES:,} files. Export it in parts."
    if path.stat().st_size > MAX_BYTES:
        raise InputError(too_large)
    if path.suffix.lower() == ".xml":
        return list(_questions({path.name: parse_xml(path.read_bytes(), path)}, partial(read_inside, path.parent)))
    with zipfile.ZipFile(path) as package:
        if len(package.infolist()) > MAX_FILES or sum(file.file_size for file in package.infolist()) > MAX_BYTES:
            raise InputError(too_large)
        names = [
            name for name in package.namelist() if name.lower().endswith((".xml", ".qti")) and "__MACOSX" not in name
        ]
        roots = {name: parse_xml(package.read(name), f"{path}: {name}") for name in sorted(names)}
        return list(_questions(roots, partial(_unzip, package)))


def read_bank(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The questions as rows of text, and a sentence for each kind of question that was skipped."""
    try:
        questions = _read(path)
    except InputError:
        raise
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None
    rows, skipped, uses = [], defaultdict(list), Counter[str]()
    for question in questions:
        if not (question.skipped or question.text or question.passage or question.pictures.names):
            question.skipped = "with no text"
        if question.skipped:
            skipped[question.skipped].append(question.title or question.item_id)
        else:
            rows.append(question.row())
    # Canvas repeats a quiz in its package, and Moodle lets questions share a name.
    table = pd.DataFrame(rows, dtype="str").fillna("").drop_duplicates(ignore_index=True)
    for row, name in table.get("item_id", pd.Series()).replace("", "question").items():
        uses[name] += 1
        table.loc[row, "item_id"] = f"{name} ({uses[name]})" if uses[name] > 1 else name
    notes = [f"Skipped, as questions {cause}: {'; '.join(names)}." for cause, names in skipped.items()]
    if not rows:
        kinds = "choice, true/false, short-answer or numeric question in Moodle XML or QTI"
        raise InputError(" ".join([f"{path} holds no {kinds}.", *notes]))
    if (table.title == table.item_id).all():
        table = table.drop(columns="title")
    return table, notes
