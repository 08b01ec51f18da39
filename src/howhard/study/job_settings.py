"""The `[validation]`, `[explain]` and `[edit]` tables of a study file. The docs say which values are paper 2's."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from howhard.files.settings import Settings

WORDS = "tf-idf"  # the embedding that needs no model


class Validation(Settings):
    sample: bool = False  # only the items that `howhard run` judges
    split: str = ""  # only the items with this value in a column `split`
    anchor_split: str = ""  # anchors come from this split, and not from among the items tested
    rated_anchors: int = Field(default=300, ge=0)  # of those, the judge rates this many in each domain
    anchors: tuple[Annotated[int, Field(ge=1)], ...] = (10, 20)  # the numbers to try, in each domain
    repeats: int = Field(default=20, ge=1, le=1000)  # random choices of anchors
    predictors: tuple[str, ...] = ()  # numeric columns of the items
    list_size: int = Field(default=20, ge=1)
    published: dict[str, float] = Field(default_factory=dict)  # others' RMSE, to show beside ours
    also: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # by judge's name: other ways to ask


class Sampling(Settings):
    """Which items a proposing prompt shows."""

    group_rounds: int = Field(default=30, ge=0, le=1000)
    pair_rounds: int = Field(default=30, ge=0, le=1000)
    group_size: int = Field(default=20, ge=1)
    pairs: int = Field(default=5, ge=1)
    contrast: Literal["high", "low", "mixed"] = "mixed"
    min_gap: float = Field(default=0.75, ge=0)  # within a pair, in standard deviations of difficulty
    reuse: float = Field(default=0.5, gt=0, le=1)  # each earlier use multiplies a weight by this

    @model_validator(mode="after")
    def _has_a_round(self) -> Self:
        if not self.group_rounds + self.pair_rounds:
            raise ValueError("group_rounds and pair_rounds cannot both be 0")
        return self


class Explain(Settings):
    domains: tuple[str, ...] = ()  # none: every domain, on one scale
    verification: float = Field(default=0.45, gt=0, lt=1)
    test: float = Field(default=0.25, gt=0, lt=1)
    sampling: Sampling = Sampling()
    per_round: int = Field(default=6, ge=1, le=50)

    embedding: str = WORDS  # or a sentence encoder on Hugging Face
    similarity: float | None = Field(default=None, gt=0, lt=1)
    max_pool: dict[str, Annotated[int, Field(ge=1)]] = Field(default_factory=dict)  # by judge's name
    block: int = Field(default=20, ge=1, le=100)
    match_whole_pool: bool = False  # beyond the verification set too

    subsamples: int = Field(default=100, ge=10, le=10_000)
    min_frequency: float = Field(default=0.6, gt=0, le=1)
    max_selected: int = Field(default=20, ge=1)
    permutations: int = Field(default=99, ge=19, le=10_000)

    blend_items: int = Field(default=150, ge=10)
    few_shot_draws: int = Field(default=3, ge=0, le=20)
    pairs_per_item: int = Field(default=3, ge=0, le=100)
    predictions: dict[str, str] = Field(default_factory=dict)  # a method that was trained elsewhere: its file
    paper: dict[str, float] = Field(default_factory=dict)  # published test R² by method, to show beside ours

    @model_validator(mode="after")
    def _leaves_a_generation_set(self) -> Self:
        if self.verification + self.test >= 1:
            raise ValueError("verification and test must add up to less than 1; the rest is for generation")
        return self


class Edit(Settings):
    items: int = Field(default=50, ge=1)  # drawn from the test set
    p_correct: tuple[float, float] | None = None  # only items that this share of the respondents get right
    hypotheses: int = Field(default=10, ge=1)  # the strongest are tested
    changes: int = Field(default=1, ge=1)  # the most hypotheses that one edit applies
    score: Literal["answer", "probability"] = "answer"  # of a multiple-choice item
    panel: tuple[str, ...] = ()  # the judges that answer the items
    max_tokens: dict[str, Annotated[int, Field(ge=16)]] = Field(default_factory=dict)  # by judge's name
