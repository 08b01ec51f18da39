"""Trying a format on a study's sample, and anchors on items whose difficulty is known."""

from dataclasses import replace

import numpy as np
import pandas as pd

from howhard.judges.config import Judge
from howhard.judges.spending import estimated_tokens
from howhard.rating.calls import Asker, Call
from howhard.rating.evidence import fit_scores
from howhard.rating.formats import design_of
from howhard.rating.rounds import collect
from howhard.stats.anchors import answers_worth, fit_anchor_line
from howhard.study.settings import Study


def study_asker(study: Study, items: pd.DataFrame, judge: Judge) -> Asker:
    texts = dict(zip(zip(items.domain, items.item_id, strict=True), items.text, strict=True))
    return Asker(judge, texts, {domain: study.context_of(domain) for domain in items.domain.unique()})


def cost_of(asker: Asker, calls: list[Call]) -> dict[str, int]:
    """Prompt tokens are estimated as if each call were sent on its own."""
    return {
        "calls": len(calls),
        "items_shown": sum(len(call.items) for call in calls),
        "prompt_tokens": sum(map(estimated_tokens, asker.requests(calls))),
    }


def try_format(
    study: Study, items: pd.DataFrame, judge: Judge, format: str, calls: int, adapt: bool = True
) -> tuple[pd.DataFrame, dict[str, int]]:
    """`items` with the score and score_se that `calls` buy, and their cost.

    With the study's seed, every pair is one that its all-pairs design asks too, in the same order.
    """
    bank = {str(domain): sorted(ids) for domain, ids in items.groupby("domain").item_id}
    asker = study_asker(study, items, judge)
    plan, answers = collect(bank, replace(design_of(judge, format, study.seed), adapt=adapt), calls, asker)
    scores = {
        domain: fit_scores(ids, {call: value for call, value in answers.items() if call.domain == domain}).items
        for domain, ids in bank.items()
    }
    found = pd.concat(scores).rename(columns={"se": "score_se"})
    return items.join(found, on=["domain", "item_id"]), cost_of(asker, plan)


def hold_out(items: pd.DataFrame, n_anchors: int, rng: np.random.Generator) -> dict[str, float]:
    """Draw anchors at random, and test the line on the other items. Only `tracks`, if it fails its test.

    `items` has score, difficulty and se, and perhaps the `truth` behind those noisy difficulties.
    """
    order = rng.permutation(len(items))
    anchors, others = items.iloc[order[:n_anchors]], items.iloc[order[n_anchors:]]
    line = fit_anchor_line(anchors.score, anchors.difficulty, anchors.se)
    if not line.tracks:
        return {"tracks": 0.0}
    rated, target = line.predict(others.score), others.get("truth", others.difficulty).to_numpy()
    found = {
        "tracks": 1.0,
        "coverage": np.mean((rated.low <= target) & (target <= rated.high)),
        "width": np.mean(rated.high - rated.low),
        "r": np.corrcoef(rated.difficulty, target)[0, 1],
        "rmse": np.sqrt(np.mean((rated.difficulty - target) ** 2)),
        "rmse_of_mean": np.sqrt(np.mean((anchors.difficulty.mean() - target) ** 2)),
        "worth": np.median(answers_worth(rated.difficulty, rated.se, 1.0)),
    }
    if "truth" not in items:  # the intervals are for true difficulties, and an estimate has its own error too
        reach = np.hypot((rated.high - rated.low) / 2, 1.96 * others.se.to_numpy())
        found["coverage_with_se"] = np.mean(abs(rated.difficulty - target) <= reach)
    return found
