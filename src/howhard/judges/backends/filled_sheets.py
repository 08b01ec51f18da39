"""Filled sheets: answers as people write them, stored as replies."""

import re
from collections import defaultdict
from datetime import date
from pathlib import Path

from pydantic_core import from_json

from howhard.errors import InputError
from howhard.files.reader import read_table
from howhard.judges.decoding import ANSWER
from howhard.judges.lists import NO_ESTIMATE, read_estimate
from howhard.judges.prompts import phrase
from howhard.judges.replies import BRACKETS, make_reply, text_of
from howhard.judges.store import SentRequest, Store

_FORMS = {ANSWER["absolute"]: "form_share", ANSWER["pairwise"]: "form_pair"}
_HARDER = {"a": "1", "task a": "1", "first": "1", "b": "0", "task b": "0", "second": "0"}


def form_in_words(bracketed: str) -> str:
    """What a cell may hold, for an answer that must match this regular expression."""
    return phrase(_FORMS.get(bracketed, "form_other"))


def _reply_text(cell: str, sent: SentRequest) -> str | None:
    """The cell as a model would have replied, or None if it is not of the form asked for."""
    if task := sent.name.partition("-")[2]:
        line = " ".join(cell.split())
        return f"{task}: {line}" if line == NO_ESTIMATE or read_estimate(line) else None
    if not sent.bracketed:
        return cell
    bare = match[1] if (match := BRACKETS.fullmatch(cell.strip())) else cell.strip()
    if sent.bracketed == ANSWER["pairwise"]:
        bare = _HARDER.get(bare.lower(), bare)
    elif sent.bracketed == ANSWER["absolute"] and bare.endswith("%") and (estimate := read_estimate(bare)):
        bare = f"{estimate[0]:g}"
    # A spreadsheet may have turned 1 into 1.0.
    valid = [form for form in (bare, re.sub(r"[.,]0+$", "", bare)) if re.fullmatch(sent.bracketed, form, re.ASCII)]
    return f"[[{valid[0]}]]" if valid else None


def import_sheet(store: Store, path: Path, replace: bool = False) -> str:
    """Store the answers of a sheet, or of any table with its `row` and `answer`.

    Blank rows stay open, and so does a list until each of its rows is filled. An answer that differs from
    an earlier one is an error, unless it is to `replace` that.
    """
    table = read_table(path, required=["row", "answer"])
    stored, still_open, problems = 0, 0, []
    new: dict[SentRequest, str] = {}
    replies: dict[str, dict[SentRequest, tuple[int, str]]] = defaultdict(dict)  # by request, then by row
    for line, name, cell in zip(table.index, table["row"].str.strip(), table["answer"], strict=True):
        if not cell.strip():
            still_open += bool(name)
        elif not (sent := store.sent_request(name.lower())):
            problems.append(f"row {line}: no request named {name!r} went out from the store {store.path}")
        elif (text := _reply_text(cell, sent)) is None:
            form = phrase("form_task") if "-" in sent.name else form_in_words(sent.bracketed)
            problems.append(f"row {line} ({name}), column answer: {cell!r} is not of the form asked for: {form}")
        elif replies[sent.name.partition("-")[0]].setdefault(sent, (line, text))[1] != text:
            problems.append(f"row {line} ({name}) stands twice, with different answers; give each rater a pass")
    for name, rows in replies.items():
        if any(f"{name}-{task}" not in {sent.name for sent in rows} for task in store.tasks_of(name)):
            still_open += len(rows)
            continue
        in_order = sorted(rows, key=lambda sent: (len(sent.name), sent.name))
        sent, text = in_order[0], "\n".join(rows[sent][1] for sent in in_order)
        earlier = store.get([sent.key])
        if earlier and text_of(from_json(earlier[sent.key])) == text:
            continue
        if earlier and not replace:
            problems.append(
                f"row {rows[sent][0]} ({name}) already has another answer, which stays. "
                "Add --replace for a correction, or give each rater a pass"
            )
        else:
            new[sent] = text
            stored += len(rows)
    replaced = store.get(sent.key for sent in new)
    store.set_aside(replaced)
    for sent, text in new.items():
        store.put(sent.judge, sent.key, make_reply(text, sent.model) | {"date": str(date.today())})
    summary = f"{path}: {stored:,} answers stored, {still_open:,} rows left open."
    if replaced:
        summary += " The earlier answers are set aside; `howhard forget JUDGE --undo` brings them back."
    if problems:
        raise InputError("\n".join([f"{summary} {len(problems):,} not taken:", *problems[:10]]))
    return summary
