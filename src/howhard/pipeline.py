"""Running notebooks through papermill, so that a run leaves all of its results or none."""

import html
import logging
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any
from uuid import uuid4

import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient.exceptions import DeadKernelError

from howhard.environment import variable_set
from howhard.errors import DryRun, HowhardError, InputError, JudgeError, NoProbabilities, Pending
from howhard.files.folders import Job, output_folder, staged
from howhard.files.writer import write_text
from howhard.judges.spending import METERS, models_in
from howhard.paths import BUNDLED, PACKAGE, with_outbox
from howhard.report.pages import notebooks_page
from howhard.study.runs import CONTROL, mark_as_control
from howhard.study.settings import Study, load_study

NOTEBOOKS = BUNDLED / "notebooks"
# A kernel reports only an error's name and message. These are the errors that a user can act on.
FROM_KERNEL = {kind.__name__: kind for kind in (HowhardError, InputError, JudgeError, NoProbabilities, Pending, DryRun)}


class CurrentPythonKernel(AsyncKernelManager):
    """This environment's Python, whatever else is registered under the name python3."""

    def __init__(self, **options: Any) -> None:
        folder = gettempdir() if len(os.fsencode(gettempdir())) < 80 else "/tmp"  # a socket's path must be short
        # Where there are Unix sockets, the kernel needs no network port, not even on this machine.
        sockets = {"transport": "ipc", "ip": f"{folder}/howhard-{uuid4().hex[:8]}"} if os.name == "posix" else {}
        super().__init__(**options | sockets | {"kernel_spec_manager": KernelSpecManager(kernel_dirs=[])})

    async def shutdown_kernel(self, now: bool = False, restart: bool = False) -> None:  # type: ignore[override]
        """Kill the kernel once it is idle; ipykernel's own shutdown can deadlock.

        After Ctrl-C it is busy until the calls in flight, which are paid for, are stored.
        """
        await self.interrupt_kernel()
        client = self.client()
        client.session.session = uuid4().hex  # not papermill's, whose replies it would take
        client.start_channels(hb=False)
        try:
            # An interrupt that comes just as the last cell ends can end the kernel, which leaves nothing to wait for.
            with suppress(RuntimeError):
                await client.wait_for_ready()
        finally:
            client.stop_channels()
            await super().shutdown_kernel(now=True, restart=restart)


def execute(notebook: Path, folder: Path, parameters: dict[str, Any]) -> Path:
    """Run one notebook with those of the parameters that it takes. Errors of howhard are raised again here."""
    taken = papermill.inspect_notebook(notebook)
    executed = folder / "executed" / notebook.name
    executed.parent.mkdir(exist_ok=True)
    print(notebook.stem, file=sys.stderr)
    logging.getLogger("papermill").setLevel(logging.ERROR)
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # after Ctrl-C it shows the interrupted cell's traceback
    try:
        papermill.execute_notebook(
            notebook,
            str(executed).replace("{", "{{").replace("}", "}}"),  # papermill takes it for a format string
            parameters={name: value for name, value in parameters.items() if name in taken},
            kernel_manager_class=CurrentPythonKernel,
            progress_bar=False,
            extra_arguments=["--IPKernelApp.log_level=CRITICAL"],  # it logs an interrupt as an error
            request_save_on_cell_execute=False,
            stderr_file=sys.stderr,
        )
    except papermill.PapermillExecutionError as error:
        if error.ename in FROM_KERNEL:
            raise FROM_KERNEL[error.ename](error.evalue) from None
        if error.ename in ("OSError", "PermissionError", "FileNotFoundError", "MemoryError"):
            raise HowhardError(f"{notebook.stem} stopped: {error.evalue or 'there is not enough memory'}") from None
        raise
    except DeadKernelError:
        raise HowhardError(f"{notebook.stem} was killed, perhaps for lack of memory. Replies are stored.") from None
    return executed


def _publish_folder(study: Study) -> Path:
    if study.publish is None:
        raise InputError(f'{study.file} names no folder to publish to. Add publish = "FOLDER" to it.')
    if study.publish.resolve().is_relative_to(PACKAGE):
        raise InputError(f"--publish would write into the installed package. Run {study.name} from a checkout.")
    return study.publish


def _name_models(report: Path, models: list[str]) -> None:
    """End the report with the models that answered, which only their replies can tell."""
    if models:
        line = f"<p>Models that answered: {html.escape(', '.join(models))}.</p>\n"
        write_text(report.read_text(encoding="utf-8").replace("</body>", f"{line}</body>"), report)


def run_study(
    study: str,
    numbers: Sequence[int] | None,
    out: Path | None,
    title: str,
    command: str = "run",
    lead: int = 0,
    publish: bool = False,
    **parameters: Any,
) -> Path:
    """Run the numbered notebooks (None: all) into `out`. Returns its report, in which notebook `lead` is first.

    `out` holds the results of this `command` alone. With `publish`, the tables and figures are also copied to the
    folder that the study file names.
    """
    loaded, settings = load_study(study), parameters.pop("judge_settings", {})
    # A wrong name or option should not wait for a calibration.
    loaded.choose_judges(parameters.get("judge"), settings)
    published = _publish_folder(loaded) if publish else None
    name = loaded.name if command == "run" else f"{loaded.name}-{command}"
    if control := parameters.get("shuffle"):
        if publish:
            raise InputError("--publish would put a control in the place of the real results. Leave one option out.")
        command, name, title = f"{command} --shuffle", f"{loaded.name}-shuffled", f"{title} ({CONTROL})"
    job = Job(command, (loaded.file, *loaded.data.files))
    out = output_folder(out, name, job)
    paths = [p for p in sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb")) if numbers is None or int(p.name[:2]) in numbers]
    with staged(out, job) as folder, TemporaryDirectory() as meters, variable_set(METERS, meters):
        if control:
            mark_as_control(folder)
        # The outbox is in `out` itself: sheets and batch files must outlast a run that stops to wait for them.
        parameters |= {"study": study, "out": str(folder), "judge_settings": with_outbox(settings, out)}
        executed = [execute(path, folder, parameters) for path in paths]
        if settings.get("dry_run"):
            raise DryRun("Every reply is already stored: 0 calls.")
        executed.sort(key=lambda path: int(path.name[:2]) != lead)
        # A notebook that wrote a short report keeps that name for it.
        page = "notebooks.html" if (folder / "report.html").exists() else "report.html"
        write_text(notebooks_page(title, executed), folder / page)
        _name_models(folder / "report.html", models_in(Path(meters)))
        if published:
            for kind in ("tables", "figures"):
                shutil.copytree(folder / kind, published, dirs_exist_ok=True)
    return out / "report.html"
