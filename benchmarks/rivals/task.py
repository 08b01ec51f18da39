"""What every method is given: the same items, vectors and judge, and nothing of the test set."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from howhard.explain.embedding import embed
from howhard.explain.matching import match_hypotheses
from howhard.explain.proposing import parse_hypotheses
from howhard.files.plans import digest, hashed, plan_for
from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.items import item_texts
from howhard.judges.prompts import fence, prompt

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Task:
    """Fits may use all of `items`. A proposing prompt may show the generation set alone, as ours do."""

    judge: Judge
    items: pd.DataFrame  # the generation and verification sets: item_id, text, answer, split, shown
    embedding: str
    audience: str
    plans: Path
    seed: int
    size: int = 20  # hypotheses that a method keeps
    rounds: int = 2  # of proposing, for the sequential methods
    block: int = 35  # hypotheses in one matching request

    @cached_property
    def texts(self) -> pd.Series:
        return item_texts(self.items)

    @cached_property
    def vectors(self) -> pd.DataFrame:
        vectors = pd.DataFrame(embed(self.texts.tolist(), self.embedding), self.texts.index)
        return vectors - vectors.mean()

    @cached_property
    def difficulty(self) -> pd.Series:
        """Standardised."""
        shown = self.items.set_index("item_id").shown
        return (shown - shown.mean()) / shown.std()

    @cached_property
    def generation(self) -> pd.Index:
        return pd.Index(self.items.item_id[self.items.split == "generation"])

    def rows(self, ids: Iterable[str]) -> pd.DataFrame:
        return self.items.set_index("item_id").loc[list(ids)].reset_index()

    def shuffled(self, ids: Iterable[str], *purpose: object) -> list[str]:
        return sorted(ids, key=lambda item: hashed(self.seed, *purpose, item))

    def plan(self, name: str, make: Callable[[], pd.DataFrame], *inputs: object) -> pd.DataFrame:
        """A computed choice that reaches a prompt, named after its inputs so that each judge has its own."""
        items = digest(self.items.item_id + self.items.split + self.items.shown.astype(str))
        return plan_for([items, self.embedding, self.seed, self.size, *inputs], name, self.plans).read_or_make(make)

    def show(self, titles: Mapping[str, str]) -> str:
        """Generation items by id, each under its title. Any other id is a KeyError."""
        texts = self.texts[self.generation]
        return "\n".join(f"{title}:\n{fence(texts[item])}" for item, title in titles.items())

    def propose(self, template: str, most: int, fields: Sequence[Mapping[str, str]]) -> list[list[str]]:
        """Up to `most` hypotheses for each set of fields; none where the judge gave no usable reply."""
        rules = (HERE / "rules.txt").read_text(encoding="utf-8").strip()
        shared = {"audience": self.audience, "most": most, "rules": rules}
        request = prompt(template, shared, HERE, parse=parse_hypotheses, max_tokens=200 + 100 * most)
        return [(reply or [])[:most] for reply in answers(self.judge, [request(**own) for own in fields])]

    def match(self, hypotheses: Iterable[str], ids: Iterable[str]) -> pd.DataFrame:
        return match_hypotheses(self.judge, list(dict.fromkeys(hypotheses)), self.rows(ids), self.block)
