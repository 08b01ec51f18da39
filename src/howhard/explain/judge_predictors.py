"""Two predictors that ask the judge for difficulty itself: from ten examples, and by paper 1's pairs."""

import re

import pandas as pd

from howhard.explain.items import audience
from howhard.files.columns import ONE_DOMAIN
from howhard.files.plans import shuffled
from howhard.judges.asking import answers
from howhard.judges.config import Judge
from howhard.judges.designs import rings
from howhard.judges.difficulty import judge_all, judgement_prompt
from howhard.judges.items import item_texts
from howhard.judges.prompts import prompt
from howhard.judges.replies import BRACKETS
from howhard.judges.request import Request
from howhard.stats.sparse_pairs import fit_sparse_pairs
from howhard.study.settings import Study

NUMBER = r"[-+]?\d{1,6}(?:\.\d+)?"
PAIR_RIDGE = 0.25  # a normal prior with a standard deviation of 2, for items that win all their few pairs


def blend_items(study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """Generation items that no rival predictor trains on, and on which their scores are weighted."""
    return shuffled(items[items.split == "generation"], study.seed, "blend").head(study.explain.blend_items)


def scored_items(study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """The blend and test items: all that a rival predictor has to score."""
    return items[(items.split == "test") | items.item_id.isin(blend_items(study, items).item_id)]


def parse_difficulty(text: str) -> float | None:
    """The last number that stands in double brackets."""
    found = [answer for answer in BRACKETS.findall(text.replace("−", "-")) if re.fullmatch(NUMBER, answer)]
    return float(found[-1]) if found else None


def few_shot_requests(study: Study, items: pd.DataFrame) -> list[Request]:
    """Draw by draw, a request for each scored item. A draw shows two verification items from each fifth."""
    requests, texts = [], item_texts(scored_items(study, items))
    for draw in range(study.explain.few_shot_draws):
        drawn = shuffled(items[items.split == "verification"], study.seed, "examples", draw)
        drawn = drawn.groupby(drawn.bucket // 2).head(2).sort_values(["shown", "item_id"])
        examples = list(zip(item_texts(drawn), drawn.shown.map("{:.1f}".format), strict=True))
        request = prompt(
            "predict_few_shot",
            {"audience": audience(study), "examples": examples},
            study.prompts,
            parse=parse_difficulty,
            bracketed=NUMBER,
            draw=draw,
        )
        requests += [request(item=text) for text in texts]
    return requests


def few_shot_scores(judge: Judge, study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """Predicted difficulty by item id, a column for each draw of examples; NaN without a usable reply."""
    draws = range(1, study.explain.few_shot_draws + 1)
    asked = pd.MultiIndex.from_product([draws, scored_items(study, items).item_id])
    return pd.Series(answers(judge, few_shot_requests(study, items)), asked, dtype=float).unstack(0)


def ring_pairs(study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """first, second: each of `pairs_per_item` random rings links every scored item to two neighbours."""
    pairs = rings(scored_items(study, items).item_id, study.explain.pairs_per_item, study.seed)
    return pd.DataFrame(pairs, columns=["first", "second"])


def pair_requests(study: Study, items: pd.DataFrame) -> list[Request]:
    """Paper 1's zero-shot pairwise prompt, which shows no answers and no difficulties."""
    domain = items.domain.iloc[0] if items.domain.nunique() == 1 else ONE_DOMAIN
    request = judgement_prompt("pairwise", study.context_of(domain).fields(domain), (), study.prompts)
    text = dict(zip(items.item_id, items.text, strict=True))
    return [request(first=text[a], second=text[b]) for a, b in ring_pairs(study, items).to_numpy()]


def pairwise_scores(judge: Judge, study: Study, items: pd.DataFrame) -> pd.DataFrame:
    """Bradley-Terry `score` by item id, from soft judgements where the judge gives them."""
    pairs = ring_pairs(study, items)
    decoded = judge_all(judge, pair_requests(study, items), ["pairwise"] * len(pairs))
    pairs["p_first_harder"] = [one.best for one in decoded]
    return fit_sparse_pairs(pairs, errors=False, ridge=PAIR_RIDGE).items.set_index("item_id")[["score"]]
