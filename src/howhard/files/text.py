"""A user's file as text, in whichever encoding it was saved."""

import gzip
import io
import os
import re
import sys
from functools import cache
from itertools import islice
from pathlib import Path

import chardet

from howhard.environment import ENCODING
from howhard.errors import InputError

MAX_BYTES = 2 * 10**9  # on disk and unpacked; the paper's 12 million responses take about 0.8 GB as CSV
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
LATIN = ["cp1250", "cp1252", "cp1254", "cp1257", "cp1258"]  # the code pages of Windows
OTHER_SCRIPTS = ["cp874", "cp932", "cp949", "cp1251", "cp1253", "cp1255", "cp1256", "gb18030", "big5hkscs"]
SURE = 0.05  # chardet's confidence is above this for words of a language, and below it for a few signs


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES / 1e9:g} GB. Split it by domain, or use Parquet.")


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    unpacked = io.BytesIO()
    with gzip.open(path) as file:
        while piece := file.read(2**20):  # one read of the largest size would claim that much memory
            unpacked.write(piece)
            check_size(path, unpacked.tell())
    return unpacked.getvalue()


def _first_odd_line(text: str) -> str:
    """The first line with characters beyond ASCII, and its number."""
    for number, line in enumerate(text.splitlines(), 1):
        if not line.isascii():
            start = max(0, [character.isascii() for character in line].index(False) - 30)
            return f"line {number}: {line[start : start + 90]!r}"
    return ""


def _decoded(path: Path, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except LookupError:
        raise InputError(f"--encoding: there is no encoding {encoding!r}. Name one such as windows-1252.") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        around = data[max(0, error.start - 30) : error.end + 30].decode(encoding, "replace")
        raise InputError(
            f"{path}, line {line}: a byte is not {encoding}, at the � in {around!r}. "
            "Type that character again, or name the file's encoding with --encoding."
        ) from None


def _refuse_doubtful(path: Path, data: bytes, sample: bytes, encoding: str, confidence: float) -> None:
    """Stop where a guessed code page could garble the text."""
    as_utf8 = sample.decode("utf-8", "replace")
    if 2 * as_utf8.count("�") <= sum(not character.isascii() for character in as_utf8):
        _decoded(path, data, "utf-8")  # it is UTF-8 with stray bytes, and this names the first
    if confidence < SURE and sample.decode(encoding, "replace") != sample.decode("windows-1252", "replace"):
        western, guessed = (_first_odd_line(data.decode(name, "replace")) for name in ("windows-1252", encoding))
        raise InputError(
            f"{path} is not Unicode, and does not show which encoding it has. Save it as UTF-8, or name one:\n"
            f"  --encoding windows-1252 gives {western}\n  --encoding {encoding} gives {guessed}"
        )


@cache
def _say_once(sentence: str) -> None:
    print(sentence, file=sys.stderr)


def read_text(path: Path) -> str:
    """The file's text. Unicode shows itself; any other file has the encoding that the user names, or chardet does."""
    data = _read_bytes(path)
    telling = (line for line in io.BytesIO(data) if not line.isascii())  # chardet reads only the start of its input
    sample = b"".join(islice(telling, 1000))
    has_words = re.search(rb"[\x80-\xff]{2}", sample)  # or else chardet would take a lone × for a Cyrillic letter
    guess = chardet.detect(sample, include_encodings=UNICODE + LATIN + (OTHER_SCRIPTS if has_words else []))
    encoding = (guess["encoding"] or "utf-8").lower()
    if encoding.startswith("utf"):
        return _decoded(path, data, encoding)
    if not (named := os.environ.get(ENCODING)):
        _refuse_doubtful(path, data, sample, encoding, guess["confidence"])
    text = _decoded(path, data, named or encoding)
    _say_once(f"{path} is read as {named or encoding}; --encoding names another. Check {_first_odd_line(text)}")
    return text
