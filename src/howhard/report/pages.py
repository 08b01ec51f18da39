"""Reports as HTML pages, each from a template in `templates/`."""

import base64
import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import mistune
from latex2mathml.converter import convert

from howhard.report.tables import cell_text

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("howhard.report"),
    autoescape=True,  # whatever a template shows is text, unless it is marked `safe`
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["cell"] = cell_text
_TEMPLATES.filters["base64"] = lambda data: base64.b64encode(data).decode()
# Cells hold users' text, so only plain arithmetic is ever read as LaTeX.
_SUM = re.compile(r"<td>\$((?:[\d ()+=.,-]|\\(?:div|times|cdot)\b)+)\$</td>")


def render(template: str, title: str, script: str = "", **values: Any) -> str:
    """A page from one of the templates in this package. It is one file, and fetches nothing.

    The browser runs no script in it, except the one that `script` names among the templates.
    """
    code = _TEMPLATES.get_template(script).render() if script else ""
    allowed = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _TEMPLATES.get_template(template).render(title=title, script=code, script_hash=allowed, **values)


class _Renderer(mistune.HTMLRenderer):
    """Formulas as MathML, which browsers draw without a script, and links that stay on the page."""

    def __init__(self, sections: Sequence[str]) -> None:
        super().__init__()
        self.sections = sections

    def inline_math(self, text: str) -> str:
        return convert(text)

    def block_math(self, text: str) -> str:
        return convert(text, display="block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        if Path(url).stem in self.sections:
            return super().link(text, f"#{Path(url).stem}")
        return super().link(text, url) if url.startswith("https:") else text


def _readable_tables(page: str) -> str:
    """pandas' HTML with missing values blank, headings that can wrap, and sums drawn as formulas."""
    page = re.sub(r"<td>(NaN|&lt;NA&gt;)</td>", "<td></td>", page)
    page = re.sub(r"<th\b[^>]*>[^<]*", lambda heading: heading[0].replace("_", "_<wbr>"), page)
    return _SUM.sub(lambda cell: f"<td>{convert(cell[1])}</td>", page)


def notebooks_page(title: str, paths: Sequence[Path]) -> str:
    """The prose and the results of executed notebooks, without their code."""
    import nbformat  # slow to import, and other reports do not need it

    markdown = mistune.create_markdown(renderer=_Renderer([path.stem for path in paths]), plugins=["table", "math"])
    notebooks = []
    for path in paths:
        cells = nbformat.read(path, as_version=4).cells
        heading = cells[0].source.partition("\n")[0].lstrip("# ")
        notebooks.append({"name": path.stem, "heading": heading, "cells": cells})
    return render("notebooks.html", title, notebooks=notebooks, markdown=markdown, readable=_readable_tables)
