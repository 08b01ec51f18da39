"""Timestamps from text cells. Day and month are never guessed."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from howhard.files.values import MISSING, refuse

UNIT = "datetime64[us]"
CLOCK = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?\s*(?:[AaPp]\.?[Mm]\.?)?\s*(?:Z|UTC|GMT)?\s*(?:[-+]\d\d?(?::?\d\d)?)?"
NOT_A_DATE = "is not a date and time that can be read. Write it as 2024-03-31 14:05:00."


def timestamps(cells: pd.Series, day_first: bool | None = None) -> pd.Series:
    """Times without a zone, in UTC if the cells give one; blank cells are NaT.

    Whether 01/02/2024 starts with the day is taken from `day_first`, else from the column's other dates.
    """
    text = cells.str.strip()
    given = ~text.isin([*MISSING, *map(str.upper, MISSING), "NaN", "NaT", "None"])
    if not given.all():
        return timestamps(text[given], day_first).reindex(cells.index)
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):  # ISO 8601, which most exports use, is parsed by Arrow alone
            return pd.Series(pa.chunked_array(text).cast(pa.timestamp("us", zone)).to_numpy(), cells.index)
    if text.str.fullmatch(r"[0-9]+(?:[.,][0-9]+)?(?:[eE]\+?[0-9]+)?").all():
        return _from_numbers(text).astype(UNIT)
    # A log has few distinct days and clock times, however many rows it has, so pandas reads the two apart.
    text = text.str.replace(r" \(.*\)$", "", regex=True).str.replace("[\u202f\xa0]", " ", regex=True)
    day = text.str.replace(rf"(?:\s+at\s+|[T,\s]+){CLOCK}", " ", regex=True).str.strip()
    clock = text.str.replace(rf"^.*?[T,\s]({CLOCK}).*$|^.*$", r"\1", regex=True)
    zoned = clock.str.contains("[-+ZUG]")
    refuse(text, ~zoned & zoned.any(), "has no time zone, while other rows do. Give all of them one, or none.")
    # With GMT before it, an offset would be read with the other sign.
    midnight, clock = pd.Timestamp("2000-01-01"), clock.str.replace("UTC|GMT", "", regex=True).str.replace(",", ".")
    times = _days(day, day_first) + (_read("2000-01-01 " + clock) - midnight)
    refuse(text, times.isna(), NOT_A_DATE)
    return times.astype(UNIT)


def _read(text: pd.Series, day_first: bool = False) -> pd.Series:
    """What pandas makes of each distinct text, or NaT."""
    codes, distinct = pd.factorize(text, use_na_sentinel=False)
    times = pd.to_datetime(distinct, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return pd.Series(times.tz_localize(None)[codes], text.index)


def _from_numbers(cells: pd.Series) -> pd.Series:
    """20240331, 20240331140500, or Unix time."""
    if cells.str.fullmatch(r"20\d{6}(?:\d{6})?").all():
        times = pd.to_datetime(cells.str.ljust(14, "0"), format="%Y%m%d%H%M%S", errors="coerce")
        refuse(cells, times.isna(), NOT_A_DATE)
        return times
    number = cells.str.replace(",", ".").astype("float64[pyarrow]").astype(float)
    micros = pd.Series(0.0, cells.index)
    for per_second in (1, 1e3, 1e6, 1e9):  # between 1980 and 2100, the size of a number shows its unit
        micros = micros.mask(number.between(3.2e8 * per_second, 4.1e9 * per_second), number * (1e6 / per_second))
    refuse(cells, micros == 0, "is a number, but not a Unix time. Write times as 2024-03-31 14:05:00.")
    return micros.round().astype("int64").astype(UNIT)


def _days(cells: pd.Series, day_first: bool | None) -> pd.Series:
    days = cells.drop_duplicates()
    # pandas would fill in a missing day or year.
    refuse(days, days.str.count(r"\d+|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)") != 3, NOT_A_DATE)
    start = days.str.extract(r"^(\d\d?)[-/. ]+\d")[0].astype(float)  # the day or the month, in 01/02/2024
    either = start.notna()
    by_day, by_month = _read(days.where(either), day_first=True).fillna(_read(days)), _read(days)
    # pandas also swaps day and month where the order that it was given does not fit.
    misfits = {True: either & (by_day.dt.day != start), False: either & (by_month.dt.month != start)}
    if day_first is None:
        day_first = bool(misfits[False].any() or not misfits[True].any())
        doubtful = (by_day != by_month) & either & (not misfits[True].any() and not misfits[False].any())
        advice = "Say which with the day-first setting, or write dates as 2024-03-31."
        refuse(days, doubtful, f"could have the day or the month first, and no other row settles it. {advice}")
    order = "day" if day_first else "month"
    refuse(days, misfits[day_first], f"does not fit the {order}-first order, or is no date. Use 2024-03-31.")
    dates = by_day if day_first else by_month
    # An answer is never given in the future, so the 99 of 31/12/99 is 1999.
    too_late = ~days.str.contains(r"\d{4}") & (dates.dt.year > pd.Timestamp.now().year + 1)
    return cells.map(dates.mask(too_late, dates - pd.DateOffset(years=100)).set_axis(days))
