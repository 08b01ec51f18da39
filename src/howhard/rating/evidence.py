"""One domain's answers, of any kind, as scores.

Pairs and rankings are Bradley-Terry comparisons with a position effect. Estimates for single items are
their prior. Estimates from lists are averaged, with an effect for each list.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtri
from scipy.stats import norm

from howhard.judges.designs import linked_sets
from howhard.rating.calls import TOGETHER, Answers
from howhard.stats.inputs import Floats
from howhard.stats.list_effects import fit_list_effects
from howhard.stats.sparse_pairs import SparsePairsFit, fit_sparse_pairs
from howhard.stats.ties import tie

HARD_SPREAD = 3.0  # the prior SD of scores, in logits of a hard answer
SOFT_SPREAD = 0.5  # the SD to which soft logits are scaled: there the logistic curve is nearly straight
DOUBT = 0.5  # the share of that SD that an item's own estimate leaves open
LEAST_GRADED = 0.1  # with fewer probabilities than this among 0s and 1s, the answers count as hard
BLOCKS, ENOUGH_VERDICTS = 5, 500


@dataclass(frozen=True)
class Scores:
    """A larger `score` is harder. Scores have mean 0 and SD 1, and `se` is comparison noise only."""

    items: pd.DataFrame  # score, se by item_id; NaN for an item that no answer links to the others. Lists add `logit`
    position: float = np.nan  # logits, in the judge's own answers, that an item gains by standing first
    position_se: float = np.nan


def comparisons_of(answers: Answers) -> pd.DataFrame:
    """first, second, p_first_harder and weight.

    The pairs within a ranking of k share their noise: an item's wins vary (k + 1) / 3 times as much as
    in separate calls, so each pair counts for that much less.
    """
    rows = []
    for call, value in answers.items():
        if call.kind == "pairwise" and value is not None:
            rows.append((*call.items, value, 1.0))
        elif call.kind == "ranking" and value is not None:
            rows += [
                (a, b, float(value.index(i) < value.index(j)), 3 / (len(value) + 1))
                for (i, a), (j, b) in combinations(enumerate(call.items), 2)
            ]
    return pd.DataFrame(rows, columns=["first", "second", "p_first_harder", "weight"])


def logit_of_failing(p_correct: ArrayLike) -> Floats:
    """A proportion correct as a logit that is larger for harder items. It is pulled in, so 0 and 1 stay finite."""
    return -logit(0.01 + 0.98 * np.asarray(p_correct, dtype=float))


def proportion_correct(failing: ArrayLike) -> Floats:
    """The inverse of `logit_of_failing`."""
    return np.clip((expit(-np.asarray(failing, dtype=float)) - 0.01) / 0.98, 0, 1)


def lines_of(answers: Answers) -> pd.DataFrame:
    """A row for each line that could be read in the replies to lists: item_id, list, p_correct and shares."""
    rows = [
        (item, number, *line)
        for number, (call, lines) in enumerate(answers.items())
        if call.kind == "list" and lines
        for item, line in zip(call.items, lines, strict=True)
        if line
    ]
    return pd.DataFrame(rows, columns=["item_id", "list", "p_correct", "shares"])


def estimates_of(answers: Answers) -> pd.DataFrame:
    """Each item's mean logit of failing. Its se comes from repeated draws, and is NaN without any."""
    given = {call: p for call, p in answers.items() if call.kind in ("absolute", "fine") and p is not None}
    failing = pd.Series(logit_of_failing([*given.values()]))
    draws = failing.groupby(np.array([call.items[0] for call in given], dtype=str))
    return pd.DataFrame({"score": draws.mean(), "se": np.sqrt(draws.var().mean() / draws.size())})


def is_soft(p: Floats) -> bool:
    return len(p) > 0 and bool(np.mean((p > 0) & (p < 1)) >= LEAST_GRADED)


def tempered(p: Floats) -> tuple[Floats, float]:
    """Soft answers with their logits divided by a temperature, and that temperature.

    Models are overconfident, and a plain fit hardly tells .99 from .9999. A 0 or 1 is a logit that the top
    list cut off: it gets the mean of a normal distribution beyond the logits that were seen.
    """
    logits = logit(p)
    if (cut := np.isinf(logits)).any():
        edge = -ndtri(cut.mean() / 2)
        seen_variance = 1 - 2 * edge * norm.pdf(edge) / (1 - cut.mean())
        spread = np.sqrt(np.mean(logits[~cut] ** 2) / seen_variance) or 1.0
        logits[cut] = np.sign(logits[cut]) * spread * norm.pdf(edge) / norm.sf(edge)
    temperature = float(np.sqrt(np.mean(logits**2) / 2) / SOFT_SPREAD) or 1.0
    return expit(logits / temperature), temperature


def standardised(items: pd.DataFrame) -> pd.DataFrame:
    """The scores with mean 0 and SD 1, and their se in that unit. Differences far below the se are no differences."""
    score = pd.Series(tie(items.score), items.index)
    if score.std(ddof=0) < 0.01 * items.se.mean():
        score = score * 0
    spread = score.std(ddof=0) if score.nunique() > 1 else 1.0
    return pd.DataFrame({"score": (score - score.mean()) / spread, "se": items.se / spread})


def _gaps(pairs: pd.DataFrame, score: pd.Series) -> Floats:
    return score[pairs["first"]].to_numpy() - score[pairs["second"]].to_numpy()


def _fit(pairs: pd.DataFrame, estimates: pd.Series, soft: bool) -> SparsePairsFit:
    spread = SOFT_SPREAD if soft else HARD_SPREAD
    prior = pd.DataFrame(
        {"item_id": estimates.index, "mean": spread * np.sqrt(1 - DOUBT**2) * estimates, "sd": spread * DOUBT}
    )
    if not soft:
        return fit_sparse_pairs(pairs, prior=prior, ridge=spread**-2)
    # A probability says more than a coin flip: weigh it by the scatter around the fit, as in
    # quasi-likelihood. Two pairs' worth of a typical scatter steadies that for the smallest designs.
    scatter = typical = 0.015
    for _ in range(2):
        fit = fit_sparse_pairs(pairs.assign(weight=1 / scatter), prior=prior, ridge=spread**-2)
        expected = expit(_gaps(pairs, fit.items.set_index("item_id").score) + fit.position)
        misfit = np.sum((pairs.p_first_harder - expected) ** 2 / (expected * (1 - expected)))
        sd = np.where(fit.items.item_id.isin(estimates.index), spread * DOUBT, spread)
        fitted = np.sum(1 - (fit.items.se / sd) ** 2)
        scatter = (misfit + 2 * typical) / (max(len(pairs) - fitted, 0) + 2)
    return fit_sparse_pairs(pairs.assign(weight=1 / scatter), prior=prior, ridge=spread**-2)


def fit_scores(ids: Sequence[str], answers: Answers) -> Scores:
    """Scores for `ids` from one judge's answers about them."""
    if len(lines := lines_of(answers)):
        fitted = fit_list_effects(lines.assign(estimate=logit_of_failing(lines.p_correct)))
        items = standardised(fitted.rename(columns={"value": "score"})).assign(logit=tie(fitted.value))
        return Scores(items.reindex(ids))
    pairs, estimates = comparisons_of(answers), standardised(estimates_of(answers))
    # Estimates share one scale, so they link their items as comparisons do.
    links = [*zip(pairs["first"], pairs["second"], strict=True), tuple(estimates.index)]
    pairs = pairs[pairs["first"].isin(linked_sets(ids, links)[0])]
    if pairs.empty:
        return Scores(estimates.reindex(ids))
    p, temperature = pairs.p_first_harder.to_numpy(), 1.0
    if soft := is_soft(p):
        softer, temperature = tempered(p)
        pairs = pairs.assign(p_first_harder=softer)
    fit = _fit(pairs, estimates.score, soft)
    items = standardised(fit.items.set_index("item_id")).reindex(ids)
    return Scores(items, fit.position * temperature, fit.position_se * temperature)


def consistency(ids: Sequence[str], answers: Answers) -> float:
    """The share of comparisons that the answers before them predict. Chance is a half.

    Scores fitted with a comparison nearly always follow it, and adapted later pairs give it away too.
    """
    calls, verdicts = list(answers), list[float]()
    places = [place for place, call in enumerate(calls) if call.kind in TOGETHER]
    for block in filter(len, np.array_split(places, BLOCKS)[::-1]):
        score = fit_scores(ids, {call: answers[call] for call in calls[: block[0]]}).items.score
        pairs = comparisons_of({calls[place]: answers[calls[place]] for place in block})
        verdicts += (np.sign(_gaps(pairs, score)) * np.sign(pairs.p_first_harder - 0.5)).dropna().tolist()
        if len(verdicts) > ENOUGH_VERDICTS:
            break
    return (1 + fmean(verdicts)) / 2 if verdicts else np.nan
