"""Which responses of a log enter the fit (paper 1, section 3.1 and appendix B)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from howhard.errors import InputError
from howhard.files.columns import ONE_DOMAIN
from howhard.files.settings import Settings
from howhard.stats.answer_matrix import Ability
from howhard.stats.sessions import GAP_MINUTES, codes, cut_sessions, distinct_counts, first_attempts, group_sizes

REPEATS = "repeats within a session"
_IDS = ["domain", "user_id", "item_id"]
_KEPT = [*_IDS, "session_id", "correct", "max_points", "choice"]


class Filters(Settings):
    """Which responses enter the fit. Bounds are inclusive, and no default drops anything by count.

    The paper keeps one grade, items with 301 responses or more, users with 6 to 4,999, and sessions
    with 5 items or more.
    """

    ability: Ability = "walk"  # how a user's sessions hang together: see fit_rasch

    grades: dict[str, str] = Field(default_factory=dict)  # the grade to keep, by domain
    one_grade: bool = False  # in the other domains, keep the grade with the most responses
    min_item_responses: int = Field(default=1, ge=0)
    min_item_users: int = Field(default=1, ge=0)
    min_user_responses: int = Field(default=1, ge=0)
    max_user_responses: int | None = Field(default=None, ge=1)
    session_gap_minutes: float = Field(default=GAP_MINUTES, gt=0, le=1e6)  # used only if the log has no session_id
    min_session_items: int = Field(default=1, ge=0)


@dataclass(frozen=True)
class Prepared:
    """`log` holds first attempts: domain, user_id, session_id (numbered within a domain), item_id and
    correct. `removed` has a row per domain and step: the responses, users and items left after it, and
    the responses it `removed`. `grades` gives the grade kept, for domains that were held to one.

    A platform chose later items from answers that the filters drop. So a walk keeps those of the remaining
    users: `fitted` is `log` with them, in time order. `history_cut` counts, by domain, the users whose first
    answers were given in another grade.
    """

    log: pd.DataFrame
    removed: pd.DataFrame
    grades: dict[str, str]
    ability: Ability
    fitted: pd.DataFrame
    history_cut: dict[str, int]


def prepare(log: pd.DataFrame, filters: Filters | None = None) -> Prepared:
    """Filter each domain once, in the paper's order. The fit weights the sessions that remain."""
    filters = filters or Filters()
    log = _checked(log)
    if unknown := sorted(set(filters.grades) - set(log.domain.unique())):
        raise InputError(f"`grades` names {unknown}, but the log's domains are {sorted(log.domain.unique())}.")
    parts, walks, steps, grades, history_cut = [], [], [], {}, {}
    for domain, part in by_domain(log):
        if (grade := _grade(part, domain, filters)) is not None:
            grades[domain] = grade
        whole, kept, counts = _filter(part, domain, grade, filters)
        parts.append(kept.filter(_KEPT))
        walks.append(parts[-1])
        steps += counts
        if filters.ability == "walk" and len(kept) < len(whole):
            whole = whole[whole.user_id.isin(kept.user_id.unique())]
            if grade is not None:
                history_cut[domain] = int(whole.drop_duplicates("user_id").grade.ne(grade).sum())
                whole = whole[whole.grade == grade]
            if len(whole := whole[first_attempts(whole)]) > len(kept):
                walks[-1] = whole.filter(_KEPT)
    removed = pd.DataFrame(steps, columns=["domain", "step", "responses", "users", "items", "removed"])
    log = pd.concat(parts, ignore_index=True)
    fitted = pd.concat(walks, ignore_index=True) if sum(map(len, walks)) > len(log) else log
    return Prepared(log, removed, grades, filters.ability, fitted, history_cut)


def summarise(prepared: Prepared) -> pd.DataFrame:
    """The paper's Table 1 for the responses that enter the fit, with their number and the sessions added."""
    table = pd.DataFrame(
        {
            "domain": domain,
            "grade": prepared.grades.get(domain, "all"),
            "users": count_ids(part.user_id),
            "sessions": count_ids(part.session_id),
            "items": count_ids(part.item_id),
            "responses": len(part),
        }
        for domain, part in by_domain(prepared.log)
    )
    return table.assign(responses_per_item=table.responses / table["items"])


def _checked(log: pd.DataFrame) -> pd.DataFrame:
    """The log with a domain, and with its ids as categories of text."""
    if absent := [name for name in ("user_id", "item_id", "correct") if name not in log]:
        raise InputError(f"The log has no column {', '.join(absent)}.")
    log = log.copy(deep=False)
    log.attrs = {}  # the reader's notes
    if log.empty:
        raise InputError("The log holds no responses.")
    if "domain" not in log:
        log = log.assign(domain=pd.Categorical.from_codes(np.zeros(len(log), np.int8), [ONE_DOMAIN]))
    for name in log.columns.intersection([*_IDS, "session_id", "timestamp"]):
        blank = log[name].isna() & (name in _IDS or log.correct.notna())
        if blank.any():
            raise InputError(f"The log has no {name} at index {blank.idxmax()}.")
    if "timestamp" in log and log.timestamp.dtype.kind != "M":
        raise InputError("The log's timestamp column must hold dates and times; read_log parses them.")
    labels = log.columns.intersection([*_IDS, "grade"])
    return log.assign(**{name: log[name].astype("category").cat.rename_categories(str) for name in labels})


def by_domain(log: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each domain's name and rows."""
    # One copy at a time: groupby would first sort a copy of the whole log.
    return ((domain, log[log.domain == domain]) for domain in sorted(log.domain.unique()))


def _grade(log: pd.DataFrame, domain: str, filters: Filters) -> str | None:
    """The grade that this domain is held to, if any."""
    if domain not in filters.grades and not filters.one_grade:
        return None
    present = log.grade[log.correct.notna()].dropna() if "grade" in log else pd.Series()
    if present.empty:
        raise InputError(f"The filters keep one grade, but the log gives no grade in domain {domain!r}.")
    grade = filters.grades.get(domain, min(present.mode()))
    if not present.eq(grade).any():
        raise InputError(
            f"`grades` leaves no responses in domain {domain!r}: it asks for {grade!r}, "
            f"and the log has {sorted(present.unique())}."
        )
    return grade


def _filter(
    log: pd.DataFrame, domain: str, grade: str | None, filters: Filters
) -> tuple[pd.DataFrame, pd.DataFrame, list[tuple]]:
    """One domain's responses in sessions, those that remain, and a row of counts for each step."""
    steps = [(domain, "whole log", len(log), count_ids(log.user_id), count_ids(log.item_id), 0)]

    def keep(log: pd.DataFrame, rows: Any, step: str, setting: str = "") -> pd.DataFrame:
        kept = log if rows.all() else log[rows]
        if kept.empty:
            advice = f" Relax `{setting}`, or take the domain out of the log." if setting else ""
            raise InputError(f"Dropping {step} leaves no responses in domain {domain!r}.{advice}")
        steps.append((domain, step, len(kept), count_ids(kept.user_id), count_ids(kept.item_id), len(log) - len(kept)))
        return kept

    if log.correct.hasnans:
        log = keep(log, log.correct.notna(), "blank answers")
    # Sessions are cut before the filters, whose holes would otherwise pass for pauses.
    log = whole = cut_sessions(log, filters.session_gap_minutes)
    if grade is not None:
        log = keep(log, log.grade == grade, "other grades")
    minimums: list[tuple[str, str, Callable[[pd.DataFrame], np.ndarray]]] = [
        ("min_item_responses", "items with under {:,} responses", lambda log: group_sizes(log.item_id)),
        ("min_item_users", "items with under {:,} users", lambda log: distinct_counts(log.item_id, log.user_id)),
        ("min_user_responses", "users with under {:,} responses", lambda log: group_sizes(log.user_id)),
    ]
    for setting, step, count in minimums:
        if (least := getattr(filters, setting)) > 1:
            log = keep(log, count(log) >= least, step.format(least), setting)
    if most := filters.max_user_responses:
        log = keep(log, group_sizes(log.user_id) <= most, f"users with over {most:,} responses", "max_user_responses")
    log = keep(log, first_attempts(log), REPEATS)
    if (least := filters.min_session_items) > 1:
        log = keep(
            log, group_sizes(log.session_id) >= least, f"sessions with under {least:,} items", "min_session_items"
        )
    return whole, log, steps


def count_ids(ids: pd.Series) -> int:
    """How many different ids there are."""
    return int(np.count_nonzero(np.bincount(codes(ids))))
