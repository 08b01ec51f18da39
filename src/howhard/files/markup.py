"""HTML and MathML as plain text that keeps what a pupil needs: exponents, fractions, tables and line breaks."""

import re
from collections.abc import Callable
from typing import Any

_HIDDEN = {"script", "style", "head", "annotation", "annotation-xml", "mphantom", "rp"}
_BLOCKS = "p div br hr tr mtr li ul ol table blockquote pre figure figcaption caption dt dd prompt h1 h2 h3 h4 h5 h6"
# Marks that carry meaning, as in "the underlined word".
_AROUND = {"u": "__", "b": "**", "strong": "**", "i": "*", "em": "*", "s": "~~", "del": "~~"}
_FORMULAS = {
    "mfrac": "{0}/{1}",
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "mover": "{0}^{1}",
    "munder": "{0}_{1}",
    "munderover": "{0}_{1}^{2}",
    "mroot": "{0}^(1/{1})",
}
_TAGS = f"{_BLOCKS} {' '.join(_AROUND)} a span font sub sup img td th thead tbody code small center".replace(" ", "|")
# Only a known name with proper attributes is a tag: `a<b and b=12, is 7>a` has none.
TAG = re.compile(rf"""(?i)</?(?:{_TAGS})(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s"'<>]+))*\s*/?>""")
_KEPT_SPACE = "\x00"  # stands for a space in code while other spaces are squeezed
Special = Callable[[Any], str | None]  # the text of an element that the caller knows better, or None


def tag_of(element: Any) -> str:
    """An element's name without its namespace, in lower case. QTI 3's `qti-item-body` is QTI 2's `itembody`."""
    if not isinstance(element.tag, str):  # a comment
        return ""
    name = re.split("[}:]", element.tag)[-1].lower()
    return name.removeprefix("qti-").replace("-", "") if name.startswith("qti-") else name


def _grouped(text: str) -> str:
    text = text.strip()
    return text if re.fullmatch(r"\d+(?:[.,]\d+)?|\w|[^\W\d]+|\([^()]*\)|.", text) else f"({text})"


def with_script(text: str, sign: str) -> str:
    """A raised (`^`) or lowered (`_`) text, as in `^5` and `^(n+1)`. Without a sign it stays as it is."""
    if not sign or not text.strip():
        return text
    return sign + _grouped(text) + text[len(text.rstrip()) :]


def _text(element: Any, special: Special, in_code: bool) -> str:
    tag = tag_of(element)
    if not tag or tag in _HIDDEN:
        return ""
    if (known := special(element)) is not None:
        return known
    in_code = in_code or tag == "pre"

    def words(text: str | None) -> str:
        return (text or "").replace(" ", _KEPT_SPACE) if in_code else re.sub(r"\s+", " ", text or "")

    children = [_text(child, special, in_code) for child in element]
    operands = [_grouped(text) for child, text in zip(element, children, strict=True) if tag_of(child)]
    if tag in _FORMULAS and len(operands) == _FORMULAS[tag].count("{"):
        formula = _FORMULAS[tag].format(*operands)
        return f" ({formula}) " if tag == "mfrac" else f"{formula} "
    inner = words(element.text) + "".join(
        text + words(child.tail) for child, text in zip(element, children, strict=True)
    )
    if tag in ("sup", "sub"):
        return with_script(inner, "^" if tag == "sup" else "_")
    if tag in _AROUND and inner.strip():
        return inner.replace(inner.strip(), _AROUND[tag] + inner.strip() + _AROUND[tag], 1)
    if tag == "msqrt":
        return f"sqrt({inner.strip()})"
    if tag == "mfenced":
        return element.get("open", "(") + ", ".join(map(str.strip, children)) + element.get("close", ")")
    if tag in ("td", "th", "mtd"):
        return f" {' '.join(inner.split())} |"
    if tag == "li":
        numbered = tag_of(element.getparent()) == "ol"
        inner = (f"{element.getparent().index(element) + 1}. " if numbered else "- ") + inner.strip()
    return f"\n{inner}\n" if tag in _BLOCKS.split() else inner


def plain_text(element: Any, special: Special = lambda element: None) -> str:
    """The text of an lxml element."""
    lines = (" ".join(line.split()) for line in _text(element, special, False).split("\n"))
    return "\n".join(filter(None, lines)).replace(_KEPT_SPACE, " ")


def html_text(html: str | bytes, special: Special = lambda element: None) -> str:
    """The text of a piece of HTML, or of a whole page as bytes."""
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)  # pictures may be long `data:` addresses
    page = html if isinstance(html, bytes) else f"<body>{html}</body>"
    return plain_text(lxml.html.document_fromstring(page, parser), special) if html.strip() else ""
