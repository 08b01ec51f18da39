"""What the readers of all bank formats share: safe XML, and a question as a row of an item table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lxml import etree

from howhard.errors import InputError
from howhard.files.columns import ONE_DOMAIN, OPTIONS
from howhard.files.keys import key_text
from howhard.files.markup import tag_of
from howhard.files.pictures import ItemPictures

Element = Any  # of lxml
ReadFile = Callable[[str], bytes]  # a file of the bank, by its path from the XML file that names it
BLANK = "____"


def parse_xml(data: bytes, source: object) -> Element:
    """The root element. No entity is expanded, and nothing is fetched."""
    # `huge_tree` allows the long texts in which Moodle embeds pictures.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, huge_tree=True)
    try:
        root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{source} is not well-formed XML: {error.msg}.") from None
    declared = root.getroottree().docinfo.internalDTD
    if declared is not None and declared.entities():
        raise InputError(f"{source} declares XML entities, which are not read. Export the bank again without them.")
    return root


def descendants(element: Element, *tags: str) -> Iterator[Element]:
    """The elements with one of these names, whatever their namespace."""
    return (found for found in element.iter() if tag_of(found) in tags)


@dataclass
class Question:
    item_id: str
    pictures: ItemPictures
    title: str = ""
    domain: str = ONE_DOMAIN
    passage: str = ""
    text: str = ""
    options: list[str] = field(default_factory=list)
    answer: str = ""
    skipped: str = ""  # why it cannot be read as an item

    def set_options(self, options: Sequence[tuple[str, bool]]) -> None:
        """Take each option's text and whether it is right. Empty wrong options are left-over form fields."""
        shown = [(text or "(blank)", right) for text, right in options if text or right]
        if len(shown) > len(OPTIONS):
            self.skipped = f"with more than {len(OPTIONS)} options"
        elif not any(right for _, right in shown):
            self.skipped = "with no right answer"
        else:
            self.options = [text for text, _ in shown]
            letters = [chr(ord("A") + place) for place, (_, right) in enumerate(shown) if right]
            self.answer = key_text(letters, dict(zip("ABCDEFGH", self.options, strict=False)))

    def row(self) -> dict[str, str]:
        parts = {name: getattr(self, name) for name in ("item_id", "domain", "text", "passage", "answer", "title")}
        return parts | dict(zip(OPTIONS, self.options, strict=False)) | self.pictures.columns
