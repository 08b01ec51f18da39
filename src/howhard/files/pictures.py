"""Items' pictures: checked, and kept in the cache under a label that is made from their content.

An item's text names a picture as `[picture LABEL]`. So a changed picture is a changed request, and whoever
holds the text can find the picture.
"""

import hashlib
import io
import re
from pathlib import Path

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


def read_inside(folder: Path, name: str) -> bytes:
    """A picture file that an item names. Nothing outside the folder is read, not even through a link."""
    if re.match(r"(?i)[a-z][a-z0-9+.-]+:|//", name):
        raise UnusablePicture("is a web address, and those are never fetched")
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
