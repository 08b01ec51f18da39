"""A study file: the inputs and the settings of one study."""

from pathlib import Path
from typing import Annotated, Self

import pandas as pd
from pydantic import AfterValidator, Field, model_validator

from howhard.errors import InputError
from howhard.files.columns import ONE_DOMAIN
from howhard.files.settings import Settings, read_toml, unknown, validated
from howhard.judges.config import Judge, JudgeChoice, JudgeSettings, choose_judges
from howhard.judges.prompts import PROMPTS, phrase
from howhard.paths import BUNDLED, cache_dir
from howhard.study.filters import Filters
from howhard.study.job_settings import Edit, Explain, Validation
from howhard.study.scales import Scale

STUDIES = BUNDLED / "data" / "studies"
# A path in a study file starts from the folder of that file.
StudyPath = Annotated[Path, AfterValidator(lambda path, info: info.context["folder"] / path.expanduser())]


class Data(Settings):
    """A public `dataset`; or `items` with a `log`, a `matrix` or their own known difficulties."""

    dataset: str | None = None
    items: StudyPath | None = None
    log: StudyPath | None = None
    matrix: StudyPath | None = None
    key: StudyPath | None = None  # item_id and answer, if the log or matrix holds chosen options
    truth: StudyPath | None = None  # the planted difficulties of a simulation
    # Our names for the columns of the items table, and of the log or matrix.
    item_columns: dict[str, str] = Field(default_factory=dict)
    log_columns: dict[str, str] = Field(default_factory=dict)
    anchor_scale: Scale | None = None  # of the items' own difficulties, where they do not look like logits
    day_first: bool | None = None  # how to read 01/02/2027, where the log itself does not show it

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.dataset) == bool(self.items) or sum(map(bool, (self.dataset, self.log, self.matrix))) > 1:
            raise ValueError("give either dataset, or items with at most one of log and matrix")
        if absent := [str(path) for path in self.files if not path.is_file()]:
            raise ValueError(f"there is no file {absent[0]}")
        return self

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.items, self.log, self.matrix, self.key, self.truth) if path]


class Sample(Settings):
    strata: int = Field(default=4, ge=2)
    per_stratum: int = Field(default=15, ge=1)
    min_items: int = Field(default=0, ge=0)  # smaller domains are calibrated but not judged


class Context(Settings):
    """What a prompt says about the students and the tasks of one domain."""

    audience: str = "school students"
    subject: str = ""
    task_format: str = ""
    time_limit: float | None = Field(default=None, gt=0)

    def for_items(self, items: pd.DataFrame) -> "Context":
        """This context with the `audience` that one domain's items name, if they do."""
        named = items.audience.dropna() if "audience" in items else []
        return self.model_copy(update={"audience": next(iter(named))}) if len(named) else self

    def fields(self, domain: str) -> dict[str, str]:
        subject = self.subject or (phrase("any_subject") if domain == ONE_DOMAIN else domain.replace("_", " "))
        time_limit = f"{self.time_limit:g}" if self.time_limit else ""
        return self.model_dump() | {"subject": subject, "time_limit": time_limit}


class Study(Settings):
    file: Path
    respondents: str = "respondents"  # who answered, real or simulated: printed on every table and figure
    note: str = ""
    seed: int = Field(default=0, ge=0)
    judges: tuple[str, ...] = ()
    resamples: int = Field(default=10_000, ge=100, le=1_000_000)
    prompts: StudyPath | None = None
    plans: StudyPath | None = None
    publish: StudyPath | None = None
    data: Data
    filters: Filters = Filters()
    sample: Sample = Sample()
    context: Context = Context()
    explain: Explain = Explain()
    edit: Edit = Edit()
    validation: Validation = Validation()
    domains: dict[str, Context] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_its_prompts(self) -> Self:
        if self.prompts:
            shipped = [path.name for path in PROMPTS.glob("*.txt")]
            if not (given := [path.name for path in self.prompts.glob("*.txt")]):
                raise ValueError(f"prompts: {self.prompts} holds no .txt templates")
            if strays := sorted(set(given) - set(shipped)):
                raise ValueError(f"prompts: {unknown('template', strays[0], shipped)}")
        return self

    @property
    def name(self) -> str:
        return self.file.stem

    def plan(self, name: str) -> Path:
        return (self.plans or self.file.with_suffix(".plans")) / f"{name}.json"

    def plan_folders(self, judge: Judge, job: str) -> tuple[Path, Path | None]:
        """Where the plans go that follow from a judge's replies, and where shipped ones may stand in for them.

        Those of a new judge on a bundled study go to the cache, since the package may be read-only.
        """
        folder = self.plan(job).with_suffix("")
        if self.file.parent == STUDIES.resolve() and judge.name not in self.judges:
            return cache_dir() / "plans" / self.name, folder
        return folder, None

    def context_of(self, domain: str) -> Context:
        """The domain's own settings over those of the whole study."""
        return self.context.model_copy(update=self.domains.get(domain, Context()).model_dump(exclude_unset=True))

    def choose_judges(self, choice: JudgeChoice = None, settings: JudgeSettings | None = None) -> list[Judge]:
        """The judges named, or described by `settings`; otherwise those that the study lists."""
        beside = self.file.with_name("judges.toml")
        return choose_judges(choice, settings, [beside] if beside.is_file() else [], self.judges)

    def one_judge(self, choice: JudgeChoice = None, settings: JudgeSettings | None = None) -> Judge:
        """As `choose_judges`, for a job that takes one: by default the first that the study lists."""
        judges = self.choose_judges(choice, settings)
        if choice and len(judges) > 1:
            raise InputError("Hypotheses come from one judge. Run each judge with its own --out.")
        return judges[0]


def load_study(study: str | Path) -> Study:
    """A bundled study by name, or a study file by its path."""
    bundled = {path.stem: path for path in STUDIES.glob("*.toml")}
    path = bundled.get(str(study), Path(study).expanduser()).resolve()
    if not path.is_file():
        raise InputError(unknown("study file or bundled study", str(study), bundled))
    return validated(Study, read_toml(path) | {"file": path}, path, folder=path.parent)
