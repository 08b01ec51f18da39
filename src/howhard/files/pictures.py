"""Items' pictures: checked, and kept in the cache under a label that is made from their content.

An item's text names a picture as `[picture LABEL]`. So a changed picture is a changed request, and whoever
holds the text can find the picture.
"""

import base64
import hashlib
import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from howhard.files.markup import tag_of
from howhard.files.writer import replacing
from howhard.paths import cache_dir

MAX_BYTES = 20_000_000
MAX_PIXELS = 50_000_000
MAX_PICTURES = 20  # of one item
# What every provider takes. Any other picture is sent as a JPEG within these limits.
SENT_FORMATS, SENT_BYTES, SENT_SIDE = ("PNG", "JPEG", "WEBP"), 3_500_000, 2048
MARK = re.compile(r"\[picture ([0-9a-f]{12})\]")


class UnusablePicture(Exception):
    """Its message completes a sentence about the picture."""


def refuse_web_address(name: str) -> None:
    if re.match(r"(?i)[a-z][a-z0-9+.-]+:|//", name):
        raise UnusablePicture("is a web address, and those are never fetched")


def read_inside(folder: Path, name: str) -> bytes:
    """A picture file that an item names. Nothing outside the folder is read, not even through a link."""
    refuse_web_address(name)
    try:
        path = (folder / name.replace("\\", "/")).resolve()
        if not path.is_relative_to(folder.resolve()):
            raise UnusablePicture("is outside the bank's folder")
        if path.is_file():
            with path.open("rb") as file:
                return file.read(MAX_BYTES + 1)
    except (OSError, ValueError, RuntimeError):
        raise UnusablePicture("cannot be opened") from None
    raise UnusablePicture("is missing")


def as_jpeg(data: bytes, side: int) -> bytes:
    """The picture upright and on white, with no side longer than `side` pixels."""
    from PIL import Image, ImageOps

    picture = ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGBA")
    picture.thumbnail((side, side))
    sheet, out = Image.new("RGB", picture.size, "white"), io.BytesIO()
    sheet.paste(picture, mask=picture)
    sheet.save(out, "JPEG", quality=85)
    return out.getvalue()


def keep_picture(data: bytes) -> str:
    """Put a picture in the cache, in a form that judges take, and return its label."""
    from PIL import Image

    label = hashlib.sha256(data).hexdigest()[:12]
    if picture_path(label):
        return label
    if len(data) > MAX_BYTES:
        raise UnusablePicture(f"is over {MAX_BYTES // 10**6} MB")
    try:
        picture = Image.open(io.BytesIO(data), formats=[*SENT_FORMATS, "GIF", "BMP", "TIFF"])
        if picture.width * picture.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        picture.load()
        ending = str(picture.format)
        if ending not in SENT_FORMATS or len(data) > SENT_BYTES or max(picture.size) > SENT_SIDE:
            data, ending = as_jpeg(data, SENT_SIDE), "JPEG"
    except Image.DecompressionBombError:
        raise UnusablePicture(f"has over {MAX_PIXELS // 10**6} million pixels") from None
    except (OSError, ValueError, SyntaxError):
        raise UnusablePicture("is damaged, or is not a PNG, JPEG, GIF, WebP, BMP or TIFF file") from None
    with replacing(cache_dir() / "pictures" / f"{label}.{ending.lower()}") as draft:
        draft.write_bytes(data)
    return label


def picture_path(label: str) -> Path | None:
    """Where the picture with this label is kept. The file's ending is its media type."""
    paths = (cache_dir() / "pictures" / f"{label}.{ending.lower()}" for ending in SENT_FORMATS)
    return next((path for path in paths if path.is_file()), None)


def pictures_in(text: str) -> list[Path]:
    """The different pictures that a text names, in its order."""
    return [path for label in dict.fromkeys(MARK.findall(text)) if (path := picture_path(label))]


@dataclass
class ItemPictures:
    """Collects the pictures of one item. `read` gives the bytes for a name."""

    read: Callable[[str], bytes]
    names: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def place(self, name: str) -> str:
        """Take in a picture, by its name or `data:` address, and return the mark for its place in the text."""
        embedded = name.startswith("data:")
        shown = f"embedded picture {len(self.names) + 1}" if embedded else name
        if shown not in self.names:
            self.names.append(shown)
            try:
                if len(self.names) > MAX_PICTURES:
                    raise UnusablePicture(f"is past the limit of {MAX_PICTURES} for an item")
                self.labels.append(keep_picture(from_base64(name.partition(",")[2]) if embedded else self.read(name)))
            except UnusablePicture as cause:
                self.problems.append(f"its picture {shown[:80]!r} {cause}")
        return f"[picture {self.names.index(shown) + 1}]"

    def text_for(self, element: Any) -> str | None:
        """What stands in the text for an HTML element that shows a picture or plays something; else None."""
        tag = tag_of(element)
        if tag == "img" and (formula := element.get("data-equation-content")):  # Canvas draws its formulas
            return f"\\({formula}\\)"
        if tag == "img" or (tag == "object" and element.get("type", "").startswith("image")):
            return self.place(unquote(element.get("src") or element.get("data") or ""))
        if tag in ("svg", "audio", "video", "iframe", "embed", "object"):
            self.problems.append(f"its <{tag}> cannot be shown to a judge")
            return f"[{tag}]"
        return None

    @property
    def columns(self) -> dict[str, str]:
        """The item's cells: the pictures' names, their labels, and why the item cannot be rated."""
        labels = "" if self.problems else " ".join(self.labels)
        return {"image": ";".join(self.names), "pictures": labels, "unusable": "; ".join(self.problems[:3])}


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise UnusablePicture("is damaged") from None
