"""One self-contained HTML page from executed notebooks: their prose and results, without the code."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

import mistune
from latex2mathml.converter import convert

STYLE = """
body { font: 16px/1.55 system-ui, sans-serif; color: #1b1b1b; max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
p, li { max-width: 48rem } h1 { margin-top: 3rem } header h1 { margin-top: 0 }
img { max-width: 100%; display: block; margin: 1rem 0 } section > div { overflow-x: auto }
table { border-collapse: collapse; border: 0; font-size: 13.5px; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { border: 0; border-bottom: 1px solid #ddd; padding: .2rem .6rem; text-align: left !important }
pre { background: #f5f5f5; padding: .7rem; white-space: pre-wrap; font-size: 13px }
.said { border-left: 3px solid #0072b2; padding-left: .8rem; white-space: pre-line } math[display] { font-size: 1.1em }
"""


def page(title: str, body: str) -> str:
    """A page that can run no script and fetch nothing."""
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(title)}</title>'
        f"<style>{STYLE}</style></head>\n<body><header><h1>{escape(title)}</h1></header>\n{body}\n</body></html>\n"
    )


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


def _outputs(cell: Any) -> Iterator[str]:
    for output in cell.get("outputs", []):
        data = output.get("data", {})
        if "image/png" in data:
            yield f'<img alt="{escape(data["text/plain"])}" src="data:image/png;base64,{data["image/png"].strip()}">'
        elif "text/html" in data:
            yield data["text/html"]
        elif text := data.get("text/plain") or (output.get("name") == "stdout" and output["text"]):
            yield f"<pre>{escape(text)}</pre>"


def notebooks_page(title: str, notebooks: Sequence[Path]) -> str:
    import nbformat  # slow to import, and `page` does not need it

    markdown = mistune.create_markdown(renderer=_Renderer([path.stem for path in notebooks]), plugins=["table", "math"])
    contents, sections = [], []
    for path in notebooks:
        cells = nbformat.read(path, as_version=4).cells
        heading = re.sub(r"^#+\s*", "", cells[0].source.partition("\n")[0])
        contents.append(f'<li><a href="#{path.stem}">{escape(heading)}</a></li>')
        parts = [markdown(c.source) if c.cell_type == "markdown" else "".join(_outputs(c)) for c in cells]
        sections.append(f'<section id="{path.stem}">{"".join(map(str, parts))}</section>')
    return page(title, "\n".join([f"<nav><ul>{''.join(contents)}</ul></nav>", *sections]))
