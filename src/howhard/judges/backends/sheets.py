"""Sheets: open requests as shuffled spreadsheets, for a panel of teachers or any model to fill."""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from howhard.errors import Pending
from howhard.files.pictures import pictures_in
from howhard.files.plans import hashed
from howhard.files.writer import replacing, write_csv, write_excel
from howhard.judges.backends.filled_sheets import form_in_words
from howhard.judges.config import Judge
from howhard.judges.draws import Draw
from howhard.judges.prompts import phrase
from howhard.judges.request import Request
from howhard.judges.store import SentRequest, Store

LETTERS = "bcdfghjkmnpqrstvwxz"  # no vowels, so that a spreadsheet takes no row's name for a date
OUR_COLUMNS = ("row", "pictures", "answer", "instructions")
Row = tuple[str, Request]


def _rows(request: Request) -> list[dict[str, str]]:
    """The cells of a request's row, or of a row for each task of a list."""
    if request.tasks:
        return [{"task": task} for task in request.tasks]
    fields = dict(request.fields) or {"prompt": f"{request.system}\n\n{request.user}".strip()}
    return [{f"{name}_" if name in OUR_COLUMNS else name: text for name, text in fields.items()}]


def _names(code: str, number: int, request: Request) -> list[str]:
    """The names of a request's rows. Those of a list end in the task's number."""
    return [f"{code}{number}-{task}" for task in range(1, len(request.tasks) + 1)] or [f"{code}{number}"]


def _packed(judge: Judge, rows: list[Row]) -> Iterator[list[Row]]:
    """Sheets of about equal size, within the judge's limits. A list is never split."""
    shares = []
    for _, request in rows:
        cells = _rows(request)
        size = sum(len(text) for row in cells for text in row.values())
        shares.append(max(len(cells) / judge.sheet_rows, size / judge.sheet_characters))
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


def _instructions(request: Request) -> str:
    """What stands above a request's rows: its prompt, and how to fill the sheet."""
    if request.tasks:
        return f"{request.instructions.removesuffix('<column tasks>').strip()}\n\n{phrase('fill_list')}"
    form = phrase("fill_form", form=form_in_words(request.bracketed)) if request.bracketed else ""
    return f"{request.instructions}\n\n{phrase('fill')} {form}".strip()


def _table(code: str, requests: list[Request]) -> pd.DataFrame:
    cells, shown = [], None
    for number, request in enumerate(requests, 1):
        if request.instructions != shown:
            shown = request.instructions
            cells.append({"instructions": _instructions(request)})
        cells += [{"row": name, **row} for name, row in zip(_names(code, number, request), _rows(request), strict=True)]
    for row in cells:
        if pictures := pictures_in("".join(row.values())):
            row["pictures"] = "; ".join(f"pictures/{path.name}" for path in pictures)
    table = pd.DataFrame(cells).assign(answer="").fillna("")
    last = table.columns.intersection(["pictures"]).tolist()
    return table[["row", *table.columns.difference(OUR_COLUMNS, sort=False), *last, "answer", "instructions"]]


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
                    SentRequest(name, key, judge.id, judge.model, request.bracketed)
                    for i, (key, request) in enumerate(sheet, 1)
                    for name in _names(code, i, request)
                ]
                if all(store.sent_request(sent.name) in (None, sent) for sent in outgoing):
                    break
                number += 1
            store.note_sent(outgoing)
            path, count = folder / f"{template}-pass{draw + 1}-{code}.{judge.sheet_format}", count + 1
            if not path.exists():  # someone may be halfway through it
                write = write_excel if judge.sheet_format == "xlsx" else write_csv
                write(_table(code, [request for _, request in sheet]), path)
    for picture in {picture for request in requests.values() for picture in request.pictures}:
        with replacing(folder / "pictures" / picture.name) as draft:
            shutil.copyfile(picture, draft)
    raise Pending(
        f"{judge.name}: {len(requests):,} requests are open, in {count} sheets in {folder}. Have the answer "
        "column filled, run `howhard import SHEET...`, then repeat this command."
    )
