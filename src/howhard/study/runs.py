"""The run folder, through which one notebook hands its results to the next."""

import hashlib
import json
import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from howhard.environment import ENCODING
from howhard.errors import InputError
from howhard.files.folders import file_hash
from howhard.files.writer import replacing, write_csv, write_text
from howhard.judges.prompts import PROMPTS
from howhard.paths import default_folder
from howhard.report.notebook import show, start
from howhard.report.tables import rounded
from howhard.study.settings import Study, load_study

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
LATER_FILTERS = {"ability"}
CONTROL = "control with shuffled difficulties"  # how its tables and figures name the respondents
CONTROL_FILE = "CONTROL.txt"
# Each file that passes between notebooks, and the notebook that writes it.
MADE_BY = {
    "bank": "01_calibration",
    "sample": "02_sampling",
    "replies": "03_elicitation",
    "judgements": "04_soft_decoding",
    "estimates": "05_bradley_terry",
    "matched": "09_hypotheses",
}


@dataclass
class Run:
    """Each stage file notes what it was made from, so that a stale one is never read."""

    study: Study
    folder: Path
    _read: dict[str, str] = field(default_factory=dict)

    @cached_property
    def _sources(self) -> dict[str, str]:
        """Digests of what the study file and its inputs hold, each covering one more stage than the last."""
        study = self.study
        templates = [*PROMPTS.glob("*.txt"), *(study.prompts.glob("*.txt") if study.prompts else [])]
        # Format 1 fixes what is hashed. So a later setting enters only where a study sets it, and the
        # prompts for lists and for edits with several changes, which no stage file uses, stay out.
        templates = [path for path in templates if not (path.match("list*") or path.match("*_several.txt"))]
        unset = LATER_FILTERS - study.filters.model_fields_set
        parts = {
            "bank": [
                study.data.dataset,
                study.data.model_dump(include={"item_columns", "log_columns", "day_first"}),
                *map(file_hash, study.data.files),
                study.filters.model_dump(exclude=unset),
                *filter(None, [os.environ.get(ENCODING), study.data.anchor_scale]),
            ],
            "sample": [study.seed, study.sample.model_dump()],
            "later": [study.model_dump(include={"context", "domains"}), sorted(map(file_hash, templates))],
            "matched": [study.explain.model_dump()],
        }
        running, digests = hashlib.sha256(), {}
        for stage, part in parts.items():
            running.update(json.dumps(part, sort_keys=True, default=str).encode())
            digests[stage] = running.hexdigest()
        return digests

    def stage_file(self, name: str) -> Path:
        return self.folder / "stages" / f"{name}.parquet"

    def elicited_judges(self) -> set[str]:
        """The names of the judges whose replies are in this folder."""
        return {path.stem for path in (self.folder / "stages" / "replies").glob("[!.]*.parquet")}

    def _source(self, name: str) -> str:
        return self._sources.get(name, self._sources["later"])

    def _check(self, name: str, stamp: dict | None) -> None:
        stage, _, judge = name.partition("/")
        if stamp is None:
            fault = "is missing"
        elif stamp.get("format") != FORMAT:
            fault = f"has format {stamp.get('format')}, not {FORMAT}"
        else:
            for earlier in stamp["inputs"]:  # name the earliest stage that is out of date
                self._check(earlier, self._stamp(earlier))
            changed = [
                earlier for earlier, sha in stamp["inputs"].items() if file_hash(self.stage_file(earlier)) != sha
            ]
            if stamp["source"] == self._source(name) and not changed:
                return
            fault = f"is stale: {changed[0] if changed else 'the study, its data or a prompt'} has changed since"
        with_judge = f" with judge {judge}" if judge else ""
        raise InputError(
            f"{self.stage_file(name)} {fault}. Run {MADE_BY[stage]}.ipynb{with_judge} "
            "and the notebooks after it, with the same study and out."
        )

    def _stamp(self, name: str) -> dict | None:
        return self._load(name, columns=[]).attrs if self.stage_file(name).exists() else None

    def _load(self, name: str, columns: list[str] | None = None) -> pd.DataFrame:
        try:
            return pd.read_parquet(self.stage_file(name), columns=columns)
        except (OSError, ValueError):
            again = f"Run {MADE_BY[name.partition('/')[0]]}.ipynb again"
            raise InputError(f"{self.stage_file(name)} is damaged. {again}, and the notebooks after it.") from None

    def read(self, name: str) -> pd.DataFrame:
        self._check(name, self._stamp(name))
        self._read[name] = file_hash(self.stage_file(name))
        table = self._load(name)
        table.attrs = {}
        return table

    def write(self, name: str, table: pd.DataFrame) -> None:
        """A judge's own file is named `stage/judge`, and does not depend on other judges' files."""
        judge = name.partition("/")[2]
        inputs = {read: sha for read, sha in self._read.items() if not judge or read.partition("/")[2] in ("", judge)}
        stamped = table.copy(deep=False)
        stamped.attrs = {"format": FORMAT, "source": self._source(name), "inputs": inputs}
        with replacing(self.stage_file(name)) as draft:
            stamped.to_parquet(draft, compression="zstd", index=False)

    def read_judges(self, stage: str, judge: str | list[str] | None = None) -> pd.DataFrame:
        """A stage's tables for the named judges, or for all that were elicited in this folder, stacked."""
        names = [name.strip() for name in judge.split(",")] if isinstance(judge, str) else judge
        if not names:
            found = self.elicited_judges()
            names = [name for name in self.study.judges if name in found] + sorted(found - set(self.study.judges))
        if not names:
            self.read("sample")
            self._check("replies", None)
        return pd.concat([self.read(f"{stage}/{name}").assign(judge=name) for name in names], ignore_index=True)

    def write_judges(self, stage: str, table: pd.DataFrame) -> None:
        for name, rows in table.groupby("judge", sort=False):
            self.write(f"{stage}/{name}", rows.drop(columns="judge"))

    def table(self, name: str, table: pd.DataFrame, decimals: int = 3, main: bool = False) -> pd.DataFrame:
        """Save a result table, marked with who answered, and return it rounded for display.

        A `main` table also stands beside the report.
        """
        flat = rounded(table.reset_index(drop=table.index.names == [None]), 6)
        flat["respondents"] = self.study.respondents
        write_csv(flat, self.folder / "tables" / f"{name}.csv")
        if main:
            write_csv(flat, self.folder / f"{name}.csv")
        return rounded(table, decimals).rename_axis(columns=f"({self.study.respondents})")

    def figure(self, name: str, figure: "Figure") -> None:
        """Save a figure, marked with who answered, and show it."""
        show(figure, f"{self.study.name}: {self.study.respondents}", self.folder / "figures" / f"{name}.png")


def mark_as_control(folder: Path) -> None:
    """From now on, every table and figure of this folder says that it is a control's."""
    write_text("The difficulties were shuffled among the items. Nothing here is a finding.\n", folder / CONTROL_FILE)


def open_run(study: str | Path, out: str | Path | None = None, control: bool | None = None) -> Run:
    """The first call of a notebook. Relative paths start from the folder in which its kernel runs.

    A notebook that can shuffle says with `control` whether it does, since a control has a folder of its own.
    """
    start()
    loaded = load_study(study)
    folder = Path(str(out)) if out else default_folder(loaded.name + ("-shuffled" if control else ""))
    marked = (folder / CONTROL_FILE).exists()
    if control is not None and control != marked:
        if marked or (folder / "hypotheses.csv").exists():
            raise InputError(f"{folder} holds {'a control' if marked else 'real results'}. Set out to another folder.")
        mark_as_control(folder)
    if control or marked:
        loaded = loaded.model_copy(update={"respondents": f"{CONTROL}; {loaded.respondents}"})
    return Run(loaded, folder)
