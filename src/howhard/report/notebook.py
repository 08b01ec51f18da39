"""What every notebook needs: checked parameters, and output that is plain, stable and safe."""

import ast
import base64
import html
import re
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any

import pandas as pd

from howhard.errors import HowhardError, InputError
from howhard.files.settings import unknown

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _assigned(cell: str) -> set[str]:
    names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _show_briefly(shell: Any, kind: type, error: Any, trace: TracebackType, tb_offset: int | None = None) -> None:
    """Show one of our errors as its message alone, with the notebook's parameters in place of command options."""

    def as_parameter(option: re.Match[str]) -> str:
        return f"the parameter `{option[1]}`" if option[1] in shell.user_ns else option[0]

    # Only what is shown changes: the commands pass the error's own message on to their users.
    error._render_traceback_ = lambda: [f"{kind.__name__}: " + re.sub(r"--([a-z]+)(?![\w-])", as_parameter, str(error))]
    shell.showtraceback((kind, error, trace))


def start() -> None:
    """Keep errors short, refuse a misspelt parameter, of which papermill only warns, and fix how tables are shown."""
    from IPython import get_ipython

    if not (shell := get_ipython()):
        return
    shell.set_custom_exc((HowhardError,), _show_briefly)
    cells = shell.user_ns["In"]
    if len(cells) > 2 and cells[2].startswith("# Parameters\n"):
        declared = _assigned(cells[1])
        if strays := sorted(_assigned(cells[2]) - declared):
            raise InputError(unknown("parameter", strays[0], declared))
    options = {"max_rows": 200, "max_columns": 30, "max_colwidth": 400, "width": 160, "html.use_mathjax": False}
    for option, value in options.items():
        pd.set_option(f"display.{option}", value)


def say(*sentences: str, source: str = "") -> None:
    """Show computed sentences as paragraphs, each led by its `source`: who answered, real or simulated.

    They may hold users' text, so they are never Markdown.
    """
    from IPython.display import display

    lines = [f"({source}) {sentence}" if source else sentence for sentence in sentences if sentence]
    page = "".join(f'<p class="said tex2jax_ignore mathjax_ignore">{html.escape(line)}</p>' for line in lines)
    display({"text/plain": "\n".join(lines), "text/html": page}, raw=True)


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
