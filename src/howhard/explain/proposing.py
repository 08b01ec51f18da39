"""Section 2.2: the judge proposes hypotheses from the hard and easy items of each round."""

import re

import pandas as pd

from howhard.explain.contrasts import sample_rounds
from howhard.explain.items import audience, item_texts
from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.request import Request
from howhard.plans import digest, planned
from howhard.prompts import fence, prompt
from howhard.study import Study

ROUND = ["kind", "round", "contrast"]
_LISTED = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+(.*\w.*)$", re.MULTILINE)
_EVIDENCE = re.compile(r"\s*[(\[]pairs? [^()\[\]]*[)\]]", re.IGNORECASE)


def parse_hypotheses(text: str) -> list[str] | None:
    """The lines of a bulleted or numbered list, less the pair numbers that support them."""
    lines = (" ".join(_EVIDENCE.sub("", line).split()) for line in _LISTED.findall(text))
    return list(dict.fromkeys(filter(None, lines))) or None


def planned_rounds(study: Study, items: pd.DataFrame, replan: bool = False) -> pd.DataFrame:
    generation, sampling = items[items.split == "generation"], study.explain.sampling
    settings = {"seed": study.seed, "items": digest(generation.item_id + generation.shown.astype(str))}
    return planned(
        study.plan("explain/rounds"),
        settings | sampling.model_dump(),
        lambda: sample_rounds(generation, sampling, study.seed),
        replan,
    )


def proposal_requests(study: Study, items: pd.DataFrame, rounds: pd.DataFrame) -> list[Request]:
    """One request for each round, in the order of `rounds`."""
    text, difficulty = item_texts(items).to_dict(), dict(zip(items.item_id, items.shown, strict=True))
    shared = {"audience": audience(study), "most": study.explain.per_round}
    options = {"parse": parse_hypotheses, "max_tokens": 200 + 100 * study.explain.per_round}
    group, pairs = (prompt(f"propose_{kind}", shared, study.prompts, **options) for kind in ("group", "pairs"))

    def show(title: str, item: str) -> str:
        return f"{title}, difficulty {difficulty[item]:.1f}:\n{fence(text[item])}"

    requests = []
    for (kind, _, _), shown in rounds.groupby(ROUND, sort=False):
        hard, easy = (shown.item_id[shown.side == side].tolist() for side in ("hard", "easy"))
        if kind == "group":
            harder, easier = ("\n".join(show("Item", item) for item in side) for side in (hard, easy))
            requests.append(group(harder=harder, easier=easier))
        else:
            listed = (
                f"{show(f'Pair {k}, harder', a)}\n{show(f'Pair {k}, easier', b)}"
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
