"""The `[edit]` table of a study file; docs/editing.md says which values are the paper's."""

from typing import Annotated

from pydantic import Field

from howhard.settings import Settings


class Edit(Settings):
    items: int = Field(default=50, ge=1)  # drawn from the test set
    hypotheses: int = Field(default=10, ge=1)  # the strongest are tested
    panel: tuple[str, ...] = ()  # the judges that answer the items
    max_tokens: dict[str, Annotated[int, Field(ge=16)]] = Field(default_factory=dict)  # by judge's name
