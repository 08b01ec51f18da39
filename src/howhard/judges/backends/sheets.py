"""Sheets: open requests as shuffled spreadsheets, for a panel of teachers or any model to fill."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import pandas as pd
from pydantic_core import from_json

from howhard.errors import InputError, Pending
from howhard.files.plans import hashed
from howhard.files.reader import read_table
from howhard.files.writer import write_csv, write_excel
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.prompts import phrase
from howhard.judges.request import BRACKETS, Request, make_reply, text_of
from howhard.judges.store import SentRequest, Store

LETTERS = "bcdfghjkmnpqrstvwxz"  # no vowels, so that a spreadsheet takes no row's name for a date
Row = tuple[str, Request]


def _fields(request: Request) -> dict[str, str]:
    """The cells of a request's row. A field is renamed if its name is that of one of our three columns."""
    fields = dict(request.fields) or {"prompt": f"{request.system}\n\n{request.user}".strip()}
    return {f"{name}_" if name in ("row", "answer", "instructions") else name: text for name, text in fields.items()}


def _packed(judge: Judge, rows: list[Row]) -> Iterator[list[Row]]:
    """Sheets of about equal size, within the judge's limits."""
    sizes = [sum(map(len, _fields(request).values())) for _, request in rows]
    shares = [max(1 / judge.sheet_rows, size / judge.sheet_characters) for size in sizes]
    even = sum(shares) / math.ceil(sum(shares) - 1e-9)
    sheet: list[Row] = []
    filled = 0.0
    for row, share in zip(rows, shares, strict=True):
        if sheet and (filled + share > 1 + 1e-9 or filled >= even - 1e-9):
            yield sheet
            sheet, filled = [], 0.0
        sheet.append(row)
        filled += share
    yield sheet


def _table(rows: list[Row], names: list[str]) -> pd.DataFrame:
    cells, shown = [], None
    for name, (_, request) in zip(names, rows, strict=True):
        if request.instructions != shown:
            shown, how = request.instructions, phrase("fill_brackets" if request.bracketed else "fill")
            cells.append({"instructions": f"{shown}\n\n{how}".strip()})
        cells.append({"row": name, **_fields(request)})
    table = pd.DataFrame(cells).assign(answer="").fillna("")
    return table[["row", *table.columns.drop(["row", "answer", "instructions"]), "answer", "instructions"]]


def send(judge: Judge, store: Store, requests: dict[str, Request], total: int) -> dict[str, Draw]:
    """Write the requests to the judge's outbox. A sheet holds one template and one draw.

    So examples with known difficulties never stand beside zero-shot rows, and repeated draws are
    separate passes.
    """
    passes: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for key, request in requests.items():
        passes[request.template or "requests", request.draw].append((key, request))
    folder, count = judge.outbox / judge.name, 0
    for (template, draw), rows in passes.items():
        # Keys are hashes, so their order is a shuffle, and another one for each draw.
        rows.sort(key=lambda row: (hashed(row[1].instructions, draw), row[0]))
        for sheet in _packed(judge, rows):
            number = hashed([key for key, _ in sheet])
            while True:
                code = "".join(LETTERS[number // len(LETTERS) ** place % len(LETTERS)] for place in range(5))
                outgoing = [
                    SentRequest(f"{code}{i}", key, judge.id, judge.model, request.bracketed)
                    for i, (key, request) in enumerate(sheet, 1)
                ]
                if all(store.sent_request(sent.name) in (None, sent) for sent in outgoing):
                    break
                number += 1
            store.note_sent(outgoing)
            path, count = folder / f"{template}-pass{draw + 1}-{code}.{judge.sheet_format}", count + 1
            if not path.exists():  # someone may be halfway through it
                write = write_excel if judge.sheet_format == "xlsx" else write_csv
                write(_table(sheet, [sent.name for sent in outgoing]), path)
    raise Pending(
        f"{judge.name}: {len(requests):,} requests are open, in {count} sheets in {folder}. Have the answer "
        "column filled, run `howhard import SHEET...`, then repeat this command."
    )


def _reply_text(cell: str, bracketed: str) -> str | None:
    if not bracketed:
        return cell
    bare = cell.strip()
    if match := BRACKETS.fullmatch(bare):
        bare = match[1]
    # A spreadsheet may have turned 1 into 1.0.
    valid = [form for form in (bare, re.sub(r"[.,]0+$", "", bare)) if re.fullmatch(bracketed, form, re.ASCII)]
    return f"[[{valid[0]}]]" if valid else None


def import_sheet(store: Store, path: Path) -> str:
    """Store the answers of a sheet, or of any table with its `row` and `answer`. Blank rows stay open."""
    table = read_table(path, required=["row", "answer"]).fillna("")
    stored, blank, problems = 0, 0, []
    for line, name, cell in zip(table.index, table["row"].str.strip(), table["answer"], strict=True):
        if not cell.strip():
            blank += bool(name)
        elif not (sent := store.sent_request(name.lower())):
            problems.append(f"row {line}: no request named {name!r} went out from the store {store.path}")
        elif (text := _reply_text(cell, sent.bracketed)) is None:
            problems.append(f"row {line} ({name}), column answer: {cell!r} is not of the form asked for")
        elif earlier := store.get([sent.key]):
            if text_of(from_json(earlier[sent.key])) != text:
                problems.append(f"row {line} ({name}) already has another answer, which stays; give each rater a pass")
        else:
            store.put(sent.judge, sent.key, make_reply(text, sent.model) | {"date": str(date.today())})
            stored += 1
    summary = f"{path}: {stored:,} answers stored, {blank:,} rows left open."
    if problems:
        raise InputError("\n".join([f"{summary} {len(problems):,} not taken:", *problems[:10]]))
    return summary
