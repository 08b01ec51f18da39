"""Running notebooks through papermill, so that a run leaves all of its results or none."""

import logging
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager

from howhard import errors
from howhard.files.folders import staged
from howhard.files.writer import write_text
from howhard.paths import BUNDLED
from howhard.report import notebooks_page

NOTEBOOKS = BUNDLED / "notebooks"


class OwnKernel(AsyncKernelManager):
    """This environment's Python, whatever else is registered under the name python3."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"kernel_spec_manager": KernelSpecManager(kernel_dirs=[])})


def notebooks(*numbers: int) -> list[Path]:
    return [next(NOTEBOOKS.glob(f"{number:02}_*.ipynb")) for number in numbers]


def execute(notebook: Path, folder: Path, parameters: dict[str, Any]) -> Path:
    """Run one notebook with those of the parameters that it takes. Our own errors come out as themselves."""
    taken = papermill.inspect_notebook(notebook)
    executed = folder / "notebooks" / notebook.name
    executed.parent.mkdir(exist_ok=True)
    print(notebook.stem, file=sys.stderr)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    try:
        papermill.execute_notebook(
            notebook,
            executed,
            parameters={name: value for name, value in parameters.items() if name in taken},
            kernel_manager_class=OwnKernel,
            progress_bar=False,
            request_save_on_cell_execute=False,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError as error:
        if ours := getattr(errors, error.ename, None):
            raise ours(error.evalue) from None
        raise
    return executed


def run_notebooks(paths: Sequence[Path], out: Path, title: str, lead: int = 0, **parameters: Any) -> None:
    """Run the notebooks in order into `out`, and gather them in its report.html, the `lead`-th first."""
    # Sheets and batch files must outlast a run that stops to wait for them.
    settings = {"outbox": str(out / "requests")} | parameters.pop("judge_settings", {})
    with staged(out) as folder:
        parameters |= {"out": str(folder), "judge_settings": settings}
        executed = [execute(path, folder, parameters) for path in paths]
        write_text(notebooks_page(title, [executed.pop(lead), *executed]), folder / "report.html")


def publish(out: Path, folder: Path | None) -> None:
    """Copy a run's tables and figures to the study's own folder, unless that lies in an installed package."""
    if folder and not folder.resolve().is_relative_to(Path(__file__).resolve().parent):
        for kind in ("tables", "figures"):
            shutil.copytree(out / kind, folder, dirs_exist_ok=True)
