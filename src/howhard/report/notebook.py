"""What every notebook needs: checked parameters, and output that is plain, stable and safe."""

import ast
import base64
import html
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from howhard.errors import InputError
from howhard.files.settings import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _assigned(cell: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def start() -> None:
    """Refuse a misspelt parameter, of which papermill only warns, and fix how tables are shown."""
    from IPython import get_ipython

    if not (shell := get_ipython()):
        return
    cells = shell.user_ns["In"]
    if len(cells) > 2 and cells[2].startswith("# Parameters\n"):
        declared = _assigned(cells[1])
        if strays := sorted(_assigned(cells[2]) - declared):
            raise InputError(unknown("parameter", strays[0], declared))
    options = {"max_rows": 200, "max_columns": 30, "max_colwidth": 400, "width": 160, "html.use_mathjax": False}
    for option, value in options.items():
        pd.set_option(f"display.{option}", value)


def say(*sentences: str) -> None:
    """Show computed sentences as paragraphs. They may hold users' text, so they are never Markdown."""
    from IPython.display import display

    page = "".join(f'<p class="said tex2jax_ignore mathjax_ignore">{html.escape(s)}</p>' for s in sentences if s)
    display({"text/plain": "\n".join(filter(None, sentences)), "text/html": page}, raw=True)


def show(figure: "Figure", source: str = "", path: Path | None = None) -> None:
    """Show a figure with a line on whose data it is. Its text is its title, so nbval ignores its size."""
    from IPython.display import display

    from howhard.report.style import png

    image = png(figure, source)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(image)
    title = figure.get_suptitle() or figure.axes[0].get_title("left")
    display({"text/plain": f"Figure: {title}", "image/png": base64.b64encode(image).decode()}, raw=True)
