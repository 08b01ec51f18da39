"""Item tables and known difficulties, read and checked."""

import re
from functools import partial
from pathlib import Path

import pandas as pd

from howhard.errors import InputError
from howhard.files.columns import (
    ID,
    ITEMS_ONLY,
    KNOWN,
    LOG_ONLY,
    ONE_DOMAIN,
    OPTIONS,
    PARTS,
    Columns,
    columns_except,
    domain_labels,
)
from howhard.files.keys import key_text, right_letters
from howhard.files.markup import html_text
from howhard.files.pictures import ItemPictures, read_inside
from howhard.files.reader import Source, cell_error, read_table
from howhard.files.values import booleans, labels, numbers, refuse

MAX_ITEM_CHARACTERS = 30_000
# What reading adds to items with pictures: the pictures' labels, and why an item cannot be shown whole.
ADDED = ["pictures", "unusable"]
RATING_COLUMNS = [
    *["score", "score_se", "rank", "low", "high", "p_low", "p_high", "p_judge"],
    *["answers", "pretest", "flag"],
]
_IMG = r"""(?i)<img\s(?:"[^"]*"|'[^']*'|[^<>"'])*>"""
_GIFT_OR_AIKEN = re.compile(rb"(?m)^ANSWER: *[A-Z]\s*$|\{\s*(?:[=~#][^{}]*|T|F|TRUE|FALSE)\}")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_EXCEL_DATE = rf"\d\d?-{_MONTH}|{_MONTH}-\d\d"


def read_items(path: Source, columns: Columns = None, others: bool = False) -> pd.DataFrame:
    """The items of a table, a Moodle XML file or a QTI package (docs/items.md).

    Each has item_id, domain ("all" if there is none) and text, and whichever other parts the file fills.
    With `others`, the file's remaining columns follow. `attrs["notes"]` says what was not used.
    """
    if not isinstance(path, pd.DataFrame) and Path(path).suffix.lower() in (".xml", ".zip"):
        from howhard.files.banks.reading import read_bank  # lxml is slow to import

        table, notes = read_bank(Path(path).expanduser())
        table = table.set_axis(table.index + 1)
        table.attrs = {"source": str(path), "headers": {}}
    else:
        table, notes = _read_item_table(path, columns), []
    refuse(table.text, (table.filter(["passage", "text", "image"]).sum(axis=1).str.strip() == ""), "is blank.")
    for name in table.columns.intersection(PARTS):
        refuse(
            table[name],
            table[name].str.len() > MAX_ITEM_CHARACTERS,
            f"is over {MAX_ITEM_CHARACTERS:,} characters long.",
        )
    extra = [name for name in table if name not in ["item_id", "domain", *ITEMS_ONLY, *ADDED]]
    items = _by_item(_keys_as_letters(table), extra if others else [])
    items["text"] = items.text.fillna("") if "text" in items else ""
    if "audience" in items and (mixed := items.groupby("domain").audience.nunique() > 1).any():
        raise InputError(
            f"{table.attrs['source']}: domain {mixed.idxmax()!r} has more than one audience. A domain is one "
            "scale for one group of pupils, so give each audience its own domain."
        )
    if extra:
        notes.append(f"Columns that the judge does not see: {', '.join(extra)}.")
    items.attrs = {"notes": notes}
    return items


def _read_item_table(path: Source, columns: Columns) -> pd.DataFrame:
    in_memory = isinstance(path, pd.DataFrame)
    optional = ["domain", *(name for name in ITEMS_ONLY if name != "text"), *(ADDED if in_memory else [])]
    try:
        table = read_table(path, ["item_id", "text"], optional, columns_except(columns, LOG_ONLY), remarks=True)
    except InputError:
        if not in_memory and Path(path).is_file() and _GIFT_OR_AIKEN.search(Path(path).read_bytes()[:100_000]):
            raise InputError(
                f"{path} looks like a GIFT or Aiken file. Import it into a Moodle question bank, and export "
                "that as Moodle XML (Question bank > Export), which howhard reads."
            ) from None
        raise
    retype = "is how Excel saves a fraction or sum that it took for a date. Enter it again in a Text cell."
    for name in table.columns.intersection(PARTS):
        refuse(table[name], table[name].str.fullmatch(_EXCEL_DATE), retype)
    table = _without_our_ratings(table)
    if in_memory:  # its pictures may have been read already
        return table if table.columns.isin(ADDED).any() else _with_pictures(table, Path())
    table = table.rename(columns={name: f"{name} (yours)" for name in ADDED})
    return _with_pictures(table, Path(path).expanduser().parent)


def _without_our_ratings(table: pd.DataFrame) -> pd.DataFrame:
    """In a file that `howhard rate` wrote, only the anchors' given values are known. The rest are estimates."""
    lower = table.rename(columns=str.lower)
    if not ({"score", "rank", "pretest"} <= set(lower) or {"difficulty", "low", "high"} <= set(lower)):
        return table
    given = {"known": "difficulty", "known_se": "se", "known_p": "p_correct"}
    return lower.drop(columns=[*KNOWN, *RATING_COLUMNS], errors="ignore").rename(columns=given)


def _with_marks(text: str, pictures: ItemPictures) -> str:
    return re.sub(_IMG, lambda tag: html_text(tag[0], pictures.text_for), text)


def _with_pictures(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The table with its pictures read: those that `image` lists, and those of <img> tags in the text."""
    texts = table.columns.intersection(["passage", "text", *OPTIONS])
    listed = table["image"] if "image" in table else pd.Series("", table.index)
    tagged = table[texts].apply(lambda cells: cells.str.contains(_IMG)).any(axis=1)
    found = {}
    for row in table.index[tagged | (listed.str.strip() != "")]:
        pictures = ItemPictures(partial(read_inside, folder))
        for name in filter(None, map(str.strip, listed[row].split(";"))):
            pictures.place(name)
        cells = {name: _with_marks(table.at[row, name], pictures) for name in texts}
        found[row] = cells | pictures.columns
    if not found:
        return table
    table = table.assign(image=listed, **dict.fromkeys(ADDED, ""))
    table.update(pd.DataFrame.from_dict(found, orient="index"))
    return table


def _keys_as_letters(table: pd.DataFrame) -> pd.DataFrame:
    """The table with the `answer` of each multiple-choice item as its letter."""
    names = table.columns.intersection(OPTIONS)
    if "answer" not in table or names.empty:
        return table
    answers = table.answer.tolist()
    for place, cells in enumerate(table[names].to_numpy()):
        options = {name[-1].upper(): text for name, text in zip(names, cells, strict=True) if text.strip()}
        if options and answers[place].strip():
            try:
                answers[place] = key_text(right_letters(answers[place], options), options)
            except ValueError as error:
                raise cell_error(table, table.index[place], "answer", f"{answers[place][:60]!r} {error}") from None
    return table.assign(answer=answers)


def read_difficulties(path: Source, columns: Columns = None) -> pd.DataFrame:
    """Known values without texts: item_id, domain, and difficulty (perhaps with se), p_correct or both.

    A `flag` from `howhard calibrate` is kept.
    """
    table = _without_our_ratings(read_table(path, ["item_id"], ["domain", *KNOWN, "flag"], columns, remarks=True))
    known = _by_item(table.filter(["item_id", "domain", *KNOWN, "flag"]), ["flag"])
    if "difficulty" not in known and "p_correct" not in known:
        raise InputError(f"{table.attrs['source']} gives neither a difficulty nor a p_correct.")
    return known


def _by_item(table: pd.DataFrame, extra: list[str]) -> pd.DataFrame:
    """One row per item of a domain, with its values parsed. Columns that are blank throughout are dropped.

    Of the columns that are not ours, those in `extra` are kept.
    """
    if "domain" not in table or (table.domain.str.strip() == "").all():
        table = table.assign(domain=ONE_DOMAIN)
    items = pd.DataFrame({"item_id": labels(table.item_id), "domain": domain_labels(table.domain)}).astype("str")
    for name in items:
        refuse(table[name], items[name].isna(), "is blank.")
    for name in table.columns.intersection([*ITEMS_ONLY, *ADDED, *extra]):
        cells = table[name]
        if name in KNOWN:
            values = numbers(cells, proportion=name == "p_correct")
        elif name == "open_ended":
            values = booleans(cells).astype("boolean")
        else:
            values = cells.mask(cells.str.strip() == "")
        if name == "se":
            refuse(cells, values < 0, "is negative.")
        if values.notna().any():
            items[name] = values
    items = items.drop_duplicates(items.columns.difference(extra))
    if (repeated := items.duplicated(ID)).any():
        row = repeated.idxmax()
        both = items[(items.domain == items.domain[row]) & (items.item_id == items.item_id[row])][:2]
        column = both.nunique(dropna=False).idxmax()
        cause = f"item {items.item_id[row]!r} has another {column} in row {both.index[0]}. Ids must be unique."
        raise cell_error(table, row, column, cause)
    items.attrs = {}
    return items.reset_index(drop=True)
