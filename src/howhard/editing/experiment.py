"""The steps of an editing study, and the tables that it leaves."""

from collections.abc import Sequence

import pandas as pd

from howhard.editing.design import markable, planned_edits
from howhard.editing.grading import key_of
from howhard.editing.rewriting import EDIT, verify
from howhard.editing.shifts import effects, per_edit, shift_table
from howhard.errors import InputError, JudgeError
from howhard.explain.discovery import discover
from howhard.judges.config import Judge, JudgeChoice, JudgeSettings
from howhard.study.bank import load_data
from howhard.study.settings import Study

# The judge's settings that hold for the panel too.
SHARED = ("file", "outbox", "dry_run", "max_calls", "max_total_tokens")


def choose_panel(
    study: Study,
    names: JudgeChoice = None,
    via: str | None = None,
    judge_settings: JudgeSettings | None = None,
) -> list[Judge]:
    """The judges named, or else those under [edit]. They share the rewriter's caps, but not its endpoint."""
    if not (names := names or study.edit.panel):
        raise InputError(
            f"{study.file} names no panel to answer the items. Add --panel NAME for each judge "
            'that should, or panel = ["NAME", ...] under [edit].'
        )
    given = judge_settings or {}
    settings = {key: given[key] for key in SHARED if key in given} | ({"via": via} if via else {})
    cap = {"max_cost": given["max_cost"]} if "max_cost" in given else {}
    panel = study.choose_judges(names, settings)
    return [study.choose_judges(model.name, settings | cap)[0] if model.base_url else model for model in panel]


def answered_by(study: Study, panel: Sequence[Judge]) -> Study:
    """The study with the panel as its respondents, since every table and figure says who answered."""
    names = ", ".join(model.name for model in panel)
    return study.model_copy(update={"respondents": f"{names}, on hypotheses from {study.respondents}"})


def _key_fault(direction: str, answer: str, new_answer: str) -> str:
    old, new = key_of(answer), key_of(new_answer)
    if type(old) is not type(new):
        return "answer of another form"
    return "answer changed" if direction == "paraphrase" and old != new else ""


def choose_edits(study: Study, judge: Judge, replan: bool = False) -> pd.DataFrame:
    """The changes that are open to the sampled items, from the hypotheses that this judge finds."""
    markable(study, load_data(study).items)  # before anything is paid for
    return planned_edits(study, judge, discover(study, judge, replan), replan)


def check_edits(study: Study, judge: Judge, rewrites: pd.DataFrame) -> pd.DataFrame:
    """The rewrites after the verifiers and a check of their answers: skipped, unusable, rejected or accepted."""
    edits = verify(judge, rewrites, study.prompts, study.edit.changes)
    accepted = edits[edits.status == "accepted"]
    faults = map(_key_fault, accepted.direction, accepted.answer, accepted.new_answer)
    for row, fault in zip(accepted.index, faults, strict=True):
        if fault:
            edits.loc[row, ["status", "reason"]] = ["rejected", fault]
    if not (edits.status == "accepted").any():
        counts = ", ".join(f"{count} {reason}" for reason, count in edits.reason.value_counts().items())
        raise JudgeError(f"{judge.name}: no rewrite was accepted ({counts}).")
    return edits


def result_tables(edits: pd.DataFrame, outcomes: pd.DataFrame, judge: str) -> dict[str, pd.DataFrame]:
    """By file name. They hold ids and outcomes but no item's text, so they can be published."""
    tables = {
        "edits": per_edit(outcomes)[
            ["item_id", "hypothesis", "direction", "accuracy_before", "accuracy_after", "models"]
        ],
        "edit_attempts": edits[[*EDIT, "hypothesis", "change", "status", "reason", "votes"]],
        "edit_outcomes": outcomes,
        "edit_effects": effects(outcomes).reset_index(),
        "edit_shifts": shift_table(outcomes).reset_index(),
    }
    return {name: table.assign(judge=judge) for name, table in tables.items()}
