"""From a study's items to selected hypotheses, matched to every item: the whole of section 2."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from howhard.explain.items import planned_items
from howhard.explain.matching import match_hypotheses
from howhard.explain.merging import choose_pool, group_candidates, merge
from howhard.explain.proposing import planned_rounds, propose
from howhard.explain.selection import stability_selection
from howhard.files.plans import Plan, plan_for
from howhard.judges.config import Judge
from howhard.study.settings import Study


@dataclass(frozen=True)
class Discovery:
    items: pd.DataFrame  # the bank with split, bucket and shown
    rounds: pd.DataFrame  # the items that each round showed
    candidates: pd.DataFrame  # kind, round, contrast, candidate, group, embedding, and the merged hypothesis
    verified: pd.DataFrame  # verification items by the whole pool: 1, 0 or NaN
    ranking: pd.DataFrame  # hypothesis, frequency, selected
    matches: pd.DataFrame  # all items by the selected hypotheses

    @property
    def difficulty(self) -> pd.Series:
        return self.items.set_index("item_id").difficulty


def judge_plan(study: Study, judge: Judge, name: str, inputs: list[Any]) -> Plan:
    """The plan for a choice that follows from a judge's replies, which are among its `inputs`."""
    return plan_for(inputs, name, *study.plan_folders(judge, "explain"))


def planned_groups(study: Study, judge: Judge, candidates: pd.DataFrame, replan: bool = False) -> pd.DataFrame:
    """Each different candidate, with its group."""
    texts, settings = sorted(set(candidates.candidate)), (study.explain.embedding, study.explain.similarity)
    plan = judge_plan(study, judge, "groups", [texts, settings])
    return plan.read_or_make(lambda: group_candidates(texts, *settings), replan).assign(candidate=texts)


def shuffled_difficulties(items: pd.DataFrame, seed: int) -> pd.DataFrame:
    """The control: within each set, every item gets another's difficulty. Prompts stay as they were."""
    rng, source = np.random.default_rng([seed, 2]), np.arange(len(items))
    for rows in items.groupby("split").indices.values():
        source[rows] = rng.permutation(rows)
    return items.assign(**{column: items[column].to_numpy()[source] for column in ("difficulty", "relative_se")})


def planned_ranking(
    study: Study, judge: Judge, items: pd.DataFrame, verified: pd.DataFrame, replan: bool = False, shuffle: bool = False
) -> pd.DataFrame:
    """hypothesis, frequency, selected: stability selection on the verification set. A control is not saved."""
    settings, verification = study.explain, items[items.split == "verification"]

    def select() -> pd.DataFrame:
        difficulty = verification.set_index("item_id").difficulty
        return stability_selection(verified, difficulty, settings, study.seed).ranking

    rule = (study.seed, settings.subsamples, settings.min_frequency, settings.max_selected)
    inputs = [verified.to_csv(lineterminator="\n"), verification.shown.tolist(), rule]
    ranking = select() if shuffle else judge_plan(study, judge, "selection", inputs).read_or_make(select, replan)
    return ranking.astype({"hypothesis": str, "frequency": float, "selected": bool})


def match_selected(
    study: Study, judge: Judge, items: pd.DataFrame, verified: pd.DataFrame, ranking: pd.DataFrame
) -> pd.DataFrame:
    """All items by the selected hypotheses. The judge is asked about the generation and test sets."""
    selected = ranking.hypothesis[ranking.selected].tolist()
    asked = list(verified) if study.explain.match_whole_pool else selected
    beyond = match_hypotheses(judge, asked, items[items.split != "verification"], study.explain.block, study.prompts)
    return pd.concat([verified[selected], beyond[selected]]).reindex(items.item_id)


def discover(study: Study, judge: Judge, replan: bool = False) -> Discovery:
    """Propose on the generation set, select on the verification set, and only then look at the test set."""
    settings, items = study.explain, planned_items(study, replan)
    rounds = planned_rounds(study, items, replan)
    candidates = propose(judge, study, items, rounds)
    merged = merge(judge, study, planned_groups(study, judge, candidates, replan))
    candidates = candidates.merge(merged, on="candidate")
    pool = choose_pool(candidates, settings.max_pool.get(judge.name), study.seed)
    verified = match_hypotheses(judge, pool, items[items.split == "verification"], settings.block, study.prompts)
    ranking = planned_ranking(study, judge, items, verified, replan)
    matches = match_selected(study, judge, items, verified, ranking)
    return Discovery(items, rounds, candidates, verified, ranking, matches)
