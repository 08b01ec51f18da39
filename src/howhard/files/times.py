"""Timestamps from text cells. Day and month are never guessed."""

import datetime
import re
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from howhard.errors import InputError
from howhard.files.values import MISSING, parse_distinct, refuse

_UNIT = "datetime64[us]"
_PARTS = (
    r"(?i)^(?P<day>.*?)(?:(?:\s+at\s+|[T,\s]+)(?P<clock>\d{1,2}:\d\d(?::\d\d)?)(?:[.,](?P<fraction>\d{1,6})\d*)?"
    r"[\s\x{202f}\x{a0}]*(?P<half>[ap]\.?m\.?)?\s*(?P<zone>Z|(?:UTC|GMT)?(?:\s*[-+]\d\d?(?::?\d\d)?)?)"
    r"(?P<year> \d{4})?(?: \(.*\))?)?$"
)
_NOT_A_DATE = "is not a date and time that can be read. Write it as 2024-03-31 14:05:00."


def timestamps(cells: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Times without a zone, in UTC if the cells give one; blank cells are NaT.

    Whether 01/02/2024 starts with the day is taken from `day_first`, else from the column's other dates.
    """
    text = cells.str.strip()
    given = ~text.isin([*MISSING, *map(str.upper, MISSING), "NaN", "NaT", "None"])
    times = np.full(len(cells), np.datetime64("NaT"), _UNIT)
    times[given] = _parse(text if given.all() else text[given], day_first)
    return pd.Series(times, index=cells.index)


def _parse(cells: pd.Series, day_first: bool | None) -> np.ndarray:
    text = pa.chunked_array(cells)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # ISO 8601, which most exports use, is parsed by Arrow alone
            for rows in (text[:100], text):
                times = rows.cast(pa.timestamp("us", zone))
            return times.to_numpy()
    if cells.str.fullmatch(r"[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?").all():
        return _from_numbers(cells)
    # A log has few distinct days and clock times, however many rows it has, so each part is a category.
    blocks = [_split(cells.iloc[start : start + 500_000]) for start in range(0, len(cells), 500_000)]
    parts = pa.concat_tables(blocks).to_pandas().set_axis(cells.index)
    parts.attrs = cells.attrs
    day, clock, fraction, zone = (parts[name].rename(cells.name) for name in parts)
    if (zone != "").any():
        refuse(cells, zone == "", "has no time zone, while other rows do. Give all of them one, or none.")
    times = _days(day, day_first)
    times += parse_distinct(clock, _clock, "timedelta64[us]")
    times += parse_distinct(fraction, lambda digits: int(digits.ljust(6, "0")), "timedelta64[us]")
    times -= parse_distinct(zone, _offset, "timedelta64[us]")
    return times


def _split(cells: pd.Series) -> pa.Table:
    match = pc.extract_regex(pa.chunked_array(cells).combine_chunks(), _PARTS)
    refuse(cells, match.is_null().to_numpy(zero_copy_only=False), _NOT_A_DATE)
    nothing = pa.scalar("", pa.large_string())
    parts = {
        "day": pc.binary_join_element_wise(match.field("day"), match.field("year"), nothing),
        "clock": pc.binary_join_element_wise(match.field("clock"), match.field("half"), nothing),
        "fraction": match.field("fraction"),
        "zone": match.field("zone"),
    }
    return pa.table({name: part.dictionary_encode() for name, part in parts.items()})


def _from_numbers(cells: pd.Series) -> np.ndarray:
    for digits, layout in (("{4}", "%Y%m%d"), ("{10}", "%Y%m%d%H%M%S")):
        if cells.str.fullmatch(r"20\d\d\d" + digits).all():
            times = pd.to_datetime(cells, format=layout, errors="coerce")
            refuse(cells, times.isna(), _NOT_A_DATE)
            return times.to_numpy(_UNIT)
    number = cells.str.replace(",", ".").astype("float64[pyarrow]").to_numpy(float)
    # Between 1980 and 2100, the size of a number shows its unit.
    micros = np.zeros(len(cells))
    for per_second in (1, 1e3, 1e6, 1e9):
        fits = (number > 3.2e8 * per_second) & (number < 4.1e9 * per_second)
        micros[fits] = number[fits] * (1e6 / per_second)
    refuse(cells, micros == 0, "is a number, but not a Unix time. Write times as 2024-03-31 14:05:00.")
    return micros.round().astype(_UNIT)


def _days(cells: pd.Series, day_first: bool | None) -> np.ndarray:
    if day_first is not None:
        return parse_distinct(cells, partial(_day, day_first=day_first), _UNIT)
    readings, errors = [], []
    for order in (True, False):
        try:
            readings.append(_days(cells, order))
        except InputError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    refuse(
        cells,
        readings[0] != readings[-1],
        "could have the day or the month first, and no other row settles it. "
        "Say which with the day-first setting, or write dates as 2024-03-31.",
    )
    return readings[0]


def _day(text: str, day_first: bool) -> datetime.datetime:
    numeric = re.fullmatch(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d\d|\d{4})", text)
    try:
        if numeric:
            day, month = (numeric[1], numeric[2]) if day_first else (numeric[2], numeric[1])
            return datetime.datetime(int(numeric[3]) + 2000 * (len(numeric[3]) == 2), int(month), int(day))
        if numeric := re.fullmatch(r"(\d{4})[-/. ]+(\d\d?)[-/. ]+(\d\d?)", text):
            return datetime.datetime(int(numeric[1]), int(numeric[2]), int(numeric[3]))
        if ":" in text or not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
            raise ValueError  # dateutil would guess an order or a time zone
        # dateutil fills in what is absent, so a whole date is one that ignores the default.
        defaults = (datetime.datetime(2000, 1, 1), datetime.datetime(2004, 3, 3))
        first, second = (parser.parse(text, default=default) for default in defaults)
    except (ValueError, OverflowError):
        order = f"does not fit the {'day' if day_first else 'month'}-first order, or is no date. Use 2024-03-31."
        raise ValueError(order if numeric else _NOT_A_DATE) from None
    if first != second:
        raise ValueError(_NOT_A_DATE)
    return first


def _clock(text: str) -> datetime.timedelta:
    hour, minute, second = [*map(int, re.findall(r"\d+", text)), 0, 0, 0][:3]
    if hour > (12 if "m" in text else 24) or minute > 59 or second > 60:
        raise ValueError("is not a time of day.")
    if "m" in text:
        hour = hour % 12 + 12 * ("p" in text)
    return datetime.timedelta(hours=hour, minutes=minute, seconds=second)


def _offset(text: str) -> datetime.timedelta:
    match = re.search(r"([-+])(\d\d?):?(\d\d)?$", text)
    if not match:
        return datetime.timedelta()
    return int(match[1] + "1") * datetime.timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
