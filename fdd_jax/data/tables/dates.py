"""Which order and century a column of dates has. pandas then reads them."""

import re

import numpy as np
import pyarrow as pa

from fdd_jax.data.tables.cells import Cells, matches, rewrite

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_TIME = r"((?:t|,? +)\d\d?(?::\d\d| ?[ap]m).{0,24})?$"
_NAMED = rf"(?:{_DAY}[ /-]?{_MONTH}|{_MONTH}[ /-]{_DAY}\b),?[ /-]?"
_DATE = (
    rf"^(?:\d{{4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d\d?|\d{{8}}t\d{{4,6}}z?|{_NAMED}(?:\d\d)?\d\d"
    rf"|(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])|{_MONTH}[ -]\d{{4}}"
    # A month in another language cannot be read, but it gets a message.
    rf"|{_DAY} (?:de )?[a-zà-ž]{{3,10}}\.? (?:de )?(?:19|20)\d\d"
    # Day and month in either order. The narrow form with two-digit years keeps out versions such as 1.2.10.
    rf"|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d\.\d\d\.\d\d|\d\d?[-/]\d\d?[-/]\d\d){_TIME}"
)
_PLAINER = {
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? | at\b": "",
    r"(gmt|utc) ?([+-]\d)|([+-]\d\d:?\d\d) utc$": r"\2\3",
    r"([ap])\.m\.": r"\1m",
    r"^(\d{4})[年년:.] ?(\d\d?)[月월:.] ?(\d\d?)(?:[日일.]|\b)": r"\1-\2-\3",
    r"^((?:19|20)\d\d)(?:年|m)(\d\d?)月?$": r"\1-\2-1",
    **{rf"^(\d{{4}})[ -]?q{q}$|^q{q}[ -](\d{{4}})$": rf"\1\2-{3 * q - 2}-1" for q in (1, 2, 3, 4)},
    rf"^(\d{{4}}) ({_MONTH})( \d\d?)?\b": r"\2\3 \1",
    rf"^({_MONTH} +\d\d?) (\d\d:\d\d.*) (\d{{4}})$": r"\1 \3 \2",  # As the `date` command writes it.
    r"(\d{4}|\d{4}-\d\d-\d\d)[:_ ](\d\d)[:.-](\d\d)[:.-](\d\d)": r"\1 \2:\3:\4",
    r"^(([01]?\d|2[0-3]):[0-5]\d(:[\d.]+)?( ?[ap]m)?)$": r"1970-01-01 \1",
    r"^(0[1-9]|1[0-2])[-/]((19|20)\d\d)$": r"\2-\1",
    r"^(\d+\.) (\d+\.) ": r"\1\2",
}
_OPEN = re.compile(rf"(?:(\d\d?)[-/.](\d\d?)[-/.](\d\d|\d{{4}})|({_NAMED})(\d\d)){_TIME}")
# Unless a setting says otherwise, two-digit years from 36 to 68 could be a birth or a due date.
_EARLIEST_YEAR, _DOUBTFUL_YEARS = 1969, range(36, 69)


def look_like_dates(cells: Cells, name: str) -> np.ndarray:
    return matches(rewrite(cells.spelling(name), _PLAINER), _DATE)


def parse_dates(cells: Cells, name: str, source_order: str | None = None) -> tuple[np.ndarray, str | None]:
    """Seconds since 1970 in UTC, NaN where a cell is no date, and the order if the dates have need of one."""
    coded = cells.spelling(name).fill_null("").combine_chunks().dictionary_encode()
    plain = rewrite(pa.chunked_array([coded.dictionary]), _PLAINER)
    # Only a column that is known to hold dates gets here, so 20240131 is one too.
    shaped = matches(plain, rf"{_DATE}|^\d{{8}}$")
    texts, rows = np.where(shaped, plain.to_numpy(), ""), coded.indices.to_numpy()
    found = {at: match for at, text in enumerate(texts) if (match := _OPEN.match(text))}
    earliest = cells.options.earliest_year or _EARLIEST_YEAR
    numeric = [at for at, match in found.items() if match[1]]
    orders = ("dmy", "mdy", "ymd") if numeric else ("dmy",)
    readings = {}
    for order in orders:
        texts[list(found)] = [_year_first(match, order, earliest) for match in found.values()]
        readings[order] = _seconds(texts)
    order = _choose({order: seconds[numeric] for order, seconds in readings.items()}, cells, source_order)
    if order is None:
        problem = "may have the day, the month or the year first. Set date_order to dmy, mdy or ymd."
        cells.refuse(name, np.isin(rows, numeric), problem)
    seconds = readings[order or "dmy"]
    if not cells.options.earliest_year:
        years = {at: match[5] or match[1 if order == "ymd" else 3] for at, match in found.items()}
        doubtful = np.isin(rows, [at for at, year in years.items() if int(year) in _DOUBTFUL_YEARS])
        cells.refuse(
            name, doubtful, "may be in either century. Set earliest_year, such as earliest_year=1930."
        )
    # Dates that read the same both ways, such as 01/01/2024, say nothing about later ones.
    shown = numeric and not np.array_equal(readings["dmy"], readings["mdy"], equal_nan=True)
    return seconds[rows], order if shown or order == "ymd" else None


def _year_first(match: re.Match, order: str, earliest: int) -> str:
    *fields, named, short_year, time = match.groups("")
    parts = dict(zip(order, fields, strict=True))
    year = short_year or parts["y"]
    year = year if len(year) == 4 else earliest + (int(year) - earliest) % 100
    return f"{named}{year}{time}" if named else f"{year}-{parts['m']:0>2}-{parts['d']:0>2}{time}"


def _seconds(texts: np.ndarray) -> np.ndarray:
    import pandas as pd

    seconds = np.full(len(texts), np.nan)
    for form in ("ISO8601", "mixed"):  # The first is far quicker, and the second takes what it leaves.
        left = np.isnan(seconds)
        moments = pd.to_datetime(
            [text.upper() for text in texts[left]], format=form, errors="coerce", utc=True
        )
        seconds[left] = (moments.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(
            1, "s"
        )
    return seconds


def _choose(readings: dict[str, np.ndarray], cells: Cells, source_order: str | None) -> str | None:
    """The order that reads the most dates; among equals the setting's, or else the source's."""
    counts = {order: np.count_nonzero(~np.isnan(seconds)) for order, seconds in readings.items()}
    best = {order: readings[order] for order, count in counts.items() if count == max(counts.values())}
    if cells.options.date_order in best:
        return cells.options.date_order
    usual = [order for order in best if order != "ymd"] or ["ymd"]
    agreed = np.array_equal(best[usual[0]], best[usual[-1]], equal_nan=True)
    order = source_order if source_order in best else usual[0] if agreed else None
    if order is None or max(counts.values()) < 3:
        return order
    # The 11th of five months in a row is more likely five days in November.
    spans = {order: np.nanmax(seconds) - np.nanmin(seconds) for order, seconds in best.items()}
    return order if 2 * min(spans.values()) >= spans[order] else None
