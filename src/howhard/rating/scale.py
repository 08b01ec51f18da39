"""From predictors to ratings: one weighted score, and the anchors' scale wherever that score tracks them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from howhard.rating.predictors import Predictors, standardised_within, text_predictor
from howhard.stats.anchors import ALPHA, AnchorLine, correlation_test, fit_anchor_line
from howhard.stats.ties import tie
from howhard.stats.weighing import weigh, weighted_mean

ENOUGH_ANCHORS = 10  # for a line of a domain's own, and to say that a judge adds nothing
LOW_RELIABILITY = 0.5
ESTIMATE = ["difficulty", "se", "low", "high"]
# Why a domain's ratings should not be used.
BACKWARDS = "do not use: the ratings run backwards on the anchors"
NO_GAIN = "do not use: the ratings add nothing to the anchors' mean"
NOISE = "do not use: the answers hardly tell the items apart"


@dataclass(frozen=True)
class Scaled:
    """`scores` and each of the `estimates` have the items' index."""

    scores: pd.DataFrame  # score and se, with mean 0 and SD 1 in each domain
    estimates: dict[str, pd.DataFrame]  # for each kind of known value: ESTIMATE, and `shared`, the line's own variance
    domains: pd.DataFrame  # what the anchors show
    predictors: pd.DataFrame  # weight, r_anchors and p


def known_values(items: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each kind of known value with its se, as numbers that grow with difficulty. The commoner kind is first."""
    failing = -logit(items.p_correct.clip(0.005, 0.995))
    kinds = {
        "difficulty": pd.DataFrame({"value": items.difficulty, "se": items.se}),
        "p_correct": pd.DataFrame({"value": failing, "se": np.nan}),
    }
    return dict(sorted(kinds.items(), key=lambda kind: -kind[1].value.count()))


def as_proportions(estimates: pd.DataFrame) -> pd.DataFrame:
    """p_correct, p_low and p_high from estimates of the logit of failing."""
    ends = {"p_correct": estimates.difficulty, "p_low": estimates.high, "p_high": estimates.low}
    return pd.DataFrame({name: expit(-values) for name, values in ends.items()})


def _scores(score: pd.Series, predictors: Predictors, weights: pd.Series, domain: pd.Series) -> pd.DataFrame:
    """The score with SD 1 in each domain. Its se is the judges' noise, or their disagreement if that is larger."""

    def unit(values: pd.Series) -> pd.Series:
        return values.groupby(domain).transform("std", ddof=0).where(lambda sd: sd > 1e-9, 1)

    score = pd.Series(tie(score), score.index)
    standard = (score - score.groupby(domain).transform("mean")) / unit(score)
    weight, judged = weights[predictors.scores.columns].to_numpy(), predictors.scores.to_numpy()
    if not weight.any():
        return pd.DataFrame({"score": standard, "se": np.nan})
    mean, count = weighted_mean(judged, weight), weight.sum() ** 2 / np.sum(weight**2)
    variance = pd.Series(weighted_mean(predictors.errors.to_numpy() ** 2, weight) / count, score.index)
    if count > 1.001:
        apart = pd.Series(weighted_mean((judged - mean[:, None]) ** 2, weight) / (count - 1), score.index)
        # A few judges can agree on an item by chance, so its disagreement is averaged with that of its domain.
        variance = np.fmax(variance, (apart + apart.groupby(domain).transform("mean")) / 2)
    return pd.DataFrame({"score": standard, "se": np.sqrt(variance) / unit(pd.Series(mean, score.index))})


def _line(anchors: pd.DataFrame) -> AnchorLine | None:
    if anchors.empty or np.isnan(correlation_test(anchors.score, anchors.value, anchors.domain)[0]):
        return None
    return fit_anchor_line(anchors.score, anchors.value, anchors.se, anchors.domain)


def _on_line(rows: pd.DataFrame, line: AnchorLine | None, in_line: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """One domain's estimates, which are none unless the line helps, and what its anchors show."""
    nothing, anchors = pd.DataFrame(columns=[*ESTIMATE, "shared"], dtype=float), rows.dropna(subset="value")
    found: dict[str, Any] = {"anchors": len(anchors), "calibrated": False, "flag": ""}
    if line is None or anchors.empty:
        return nothing, found
    found |= {"r": line.r, "p_value": line.p_value}
    noisier = (rows.noise - anchors.noise.mean()).clip(lower=0).fillna(0)
    estimates = line.predict(rows.score, noisier, rows.domain).set_axis(rows.index)
    # The anchors' mean alone would predict a new item with this error.
    error, error_of_mean = estimates.se.median(), line.spread * np.sqrt(1 + 1 / len(anchors))
    if line.p_value > 1 - ALPHA:
        return nothing, found | {"flag": BACKWARDS}
    if not line.tracks or error >= error_of_mean:
        return nothing, found | {"flag": NO_GAIN if in_line >= ENOUGH_ANCHORS else ""}
    shared = line.weight @ line.height_variance[:, line.groups.get_loc(rows.domain.iloc[0])]
    return estimates.assign(shared=shared), found | {"calibrated": True, "error": error, "error_of_mean": error_of_mean}


def _estimates(table: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Estimates for the rated items (domain, score, noise, and the known value and se), and a row for each domain.

    A domain with few anchors takes the slope that all domains share, unless its own run backwards.
    """
    anchors = table.dropna(subset="value")
    lines = {domain: _line(rows) for domain, rows in anchors.groupby("domain")}
    backwards = [domain for domain, line in lines.items() if line and line.p_value > 1 - ALPHA]
    counts, sharing = anchors.domain.value_counts(), anchors[~anchors.domain.isin(backwards)]
    small = set(counts.index[counts < ENOUGH_ANCHORS]) - set(backwards)
    shared, estimates, found = _line(sharing) if small else None, [], {}
    for domain, rows in table.groupby("domain"):
        line, in_line = (
            (shared, len(sharing) - sharing.domain.nunique() + 1)
            if domain in small
            else (lines.get(domain), counts.get(domain, 0))
        )
        values, found[domain] = _on_line(rows, line, in_line)
        estimates.append(values)
    return pd.concat(estimates), pd.DataFrame.from_dict(found, orient="index")


def on_scale(items: pd.DataFrame, predictors: Predictors, text: bool = True) -> Scaled:
    """Weigh the predictors on the anchors: the items that have a difficulty (perhaps with se) or a p_correct."""
    kinds, domain, judges = known_values(items), items.domain, list(predictors.judges)
    known = next(iter(kinds.values())).value
    table = standardised_within(predictors.judges.join(predictors.others), domain)
    if text:
        table = table.join(standardised_within(text_predictor(items, known, table), domain))
    rated = predictors.judges.notna().any(axis=1) if judges else table.notna().any(axis=1)
    weighing = weigh(table[rated], known[rated], domain[rated], judges)
    score = weighing.score.reindex(items.index)
    scores = _scores(score, predictors, weighing.predictors.weight, domain)
    noise = (scores.se * score.groupby(domain).transform("std", ddof=0)) ** 2

    domains = domain.value_counts(sort=False).sort_index().to_frame("items")
    spread = scores.groupby(domain).score
    domains["rated"] = spread.count()
    domains["reliability"] = (1 / (1 + (scores.se**2).groupby(domain).mean())).where(spread.nunique() > 1, 0)
    estimates, shown = {}, list[pd.DataFrame]()
    for kind, values in kinds.items():
        if values.value.notna().any() or not shown:
            estimates[kind], found = _estimates(
                values.assign(domain=domain, score=score, noise=noise).dropna(subset="score")
            )
            shown.append(found.assign(known=kind))
    # A domain is described by the kind of which it has the most anchors.
    found = pd.concat(shown).sort_values("anchors", ascending=False, kind="stable")
    found = found.reindex(columns=["anchors", "known", "r", "p_value", "calibrated", "error", "error_of_mean", "flag"])
    domains = domains.join(found[~found.index.duplicated()]).fillna({"anchors": 0, "calibrated": False, "flag": ""})
    domains = domains.astype({"anchors": int, "calibrated": bool})
    unclear = (domains.reliability < LOW_RELIABILITY) & (domains.rated > 2) & ~domains.calibrated
    domains["flag"] = domains.flag.mask(unclear & (domains.flag == ""), NOISE)
    usable = domain.map(domains.flag) == ""
    estimates = {kind: values.reindex(items.index).where(usable) for kind, values in estimates.items()}
    return Scaled(scores, estimates, domains.reset_index(names="domain"), weighing.predictors)
