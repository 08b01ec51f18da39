"""Section 2.2: the judge proposes hypotheses from the hard and easy items of each round."""

import re

import pandas as pd

from howhard.explain.contrasts import sample_rounds
from howhard.explain.items import audience
from howhard.files.plans import Plan, digest
from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.items import item_texts
from howhard.judges.prompts import fence, phrase, prompt
from howhard.judges.request import Request
from howhard.study.settings import Study

ROUND = ["kind", "round", "contrast"]
_LISTED = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+(.*\w.*)$", re.MULTILINE)
_EVIDENCE = re.compile(r"\s*[(\[]pairs? [^()\[\]]*[)\]]", re.IGNORECASE)


def parse_hypotheses(text: str) -> list[str] | None:
    """The lines of a bulleted or numbered list, without the pair numbers that support them."""
    lines = (" ".join(_EVIDENCE.sub("", line).split()) for line in _LISTED.findall(text))
    return list(dict.fromkeys(filter(None, lines))) or None


def planned_rounds(study: Study, items: pd.DataFrame, replan: bool = False) -> pd.DataFrame:
    generation, sampling = items[items.split == "generation"], study.explain.sampling
    settings = {"seed": study.seed, "items": digest(generation.item_id + generation.shown.astype(str))}
    plan = Plan(study.plan("explain/rounds"), settings | sampling.model_dump())
    return plan.read_or_make(lambda: sample_rounds(generation, sampling, study.seed), replan)


def proposal_requests(study: Study, items: pd.DataFrame, rounds: pd.DataFrame) -> list[Request]:
    """One request for each round, in the order of `rounds`."""
    text, difficulty = item_texts(items).to_dict(), dict(zip(items.item_id, items.shown, strict=True))
    shared = {"audience": audience(study), "most": study.explain.per_round}
    options = {"parse": parse_hypotheses, "max_tokens": 200 + 100 * study.explain.per_round}
    group, pairs = (prompt(f"propose_{kind}", shared, study.prompts, **options) for kind in ("group", "pairs"))

    def show(name: str, item: str, **values: object) -> str:
        return phrase(name, difficulty=difficulty[item], item=fence(text[item]), **values)

    requests = []
    for (kind, _, _), shown in rounds.groupby(ROUND, sort=False):
        hard, easy = (shown.item_id[shown.side == side].tolist() for side in ("hard", "easy"))
        if kind == "group":
            harder, easier = ("\n".join(show("group_item", item) for item in side) for side in (hard, easy))
            requests.append(group(harder=harder, easier=easier))
        else:
            listed = (
                show("pair_item", a, number=k, side="harder") + "\n" + show("pair_item", b, number=k, side="easier")
                for k, (a, b) in enumerate(zip(hard, easy, strict=True), 1)
            )
            requests.append(pairs(pairs="\n\n".join(listed)))
    return requests


def propose(judge: Judge, study: Study, items: pd.DataFrame, rounds: pd.DataFrame) -> pd.DataFrame:
    """A row per candidate: kind, round, contrast, candidate. A round without a usable reply has none."""
    replies = answers(judge, proposal_requests(study, items, rounds))
    lists = [(reply or [])[: study.explain.per_round] for reply in replies]
    asked = rounds[ROUND].drop_duplicates().assign(candidate=lists)
    return asked.explode("candidate").dropna().astype({"candidate": str}).reset_index(drop=True)
