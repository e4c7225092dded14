"""Which decimal mark and unit a column of numbers has. Arrow then reads the digits."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data.tables.cells import Cells, is_text, matches, rewrite

_MONEY = (
    r"(?:[a-z]{0,2}\p{Sc}|eur|usd|gbp|chf|jpy|cny|rmb|inr|aud|cad|nzd|hkd|sgd|twd|brl|mxn|ars|clp|sek|nok|dkk|"
    r"pln|czk|huf|ron|rub|uah|try|ils|aed|sar|egp|zar|ngn|kes|krw|thb|idr|myr|php|vnd|pkr|kr\.?|rs\.?|rp\.?)"
)
_UNIT = r'%|"|/?[\p{L}\p{Sc}°‰]\d{0,3}(?: *[\p{L}\p{Sc}°/.·^*]\d{0,3})*'
_PLAINER = {
    """^'|^="(.*)"$""": r"\1",  # How spreadsheets are told to keep a number as text.
    r"(\d[.,])[-–]+$": r"\10",
    " 1/": " /",
    r" 10\^": " x10^",
    "^true$": "1",
    "^false$": "0",
    "[−–]": "-",
    r"^([^\d(]*)\((.*\d.*)\)(\D*)$": r"-\1\2\3",
    r"^(.*\d)-$": r"-\1",
    rf"^([+-]?)({_MONEY}) ?(.*\d)$": r"\1\3 \2",
}
_PARTS = rf"^(?P<digits>[+-]?(?:(?:\d[\d.,'’ ]*?|[.,]\d+)(?:e[+-]?\d+)?|inf|infinity)) ?(?P<unit>{_UNIT})?$"
_GROUPED = r"[1-9]\d{0,2}(( \d{3})+|(['’]\d{3})+|(,\d\d)+,\d{3}|"  # The third is the Indian way.
_WRITTEN = {
    mark: rf"^[+-]?({_GROUPED}([{group}]\d{{3}})+)|\d*)([{mark}]\d*)?([ei].*)?$"
    for mark, group in (".,", ",.")
}
_BOTH_WAYS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_MARKS = {"point": ".", "comma": ",", None: None}


class Numbers(NamedTuple):
    """`values` is NaN where a cell is missing, and also where it is `other` than a number of this column."""

    values: np.ndarray
    other: np.ndarray
    mark: str | None = None
    unit: str = ""
    units: int = 1  # How many units there are, of which `unit` is the most common.


def parse_numbers(cells: Cells, name: str, source_mark: str | None = None) -> Numbers:
    """Reads a column by one rule. Refuses it if its cells, the source and the settings leave that open."""
    stored, fine = cells.values[name], np.zeros(len(cells), bool)
    if pa.types.is_duration(stored.type):
        return Numbers(stored.to_numpy() / np.timedelta64(1, "s"), fine)
    certain = not is_text(stored) or cells.values.field(name).metadata
    if certain or (cells.separator != ";" and "," not in (source_mark, _MARKS[cells.options.decimal_mark])):
        with suppress(pa.ArrowException):
            values = stored.cast(pa.float64(), safe=False).to_numpy()
            if certain or not _could_be_thousands(values):
                return Numbers(values, fine)
    text = cells.filled(name)
    marks = [mark for mark in ".," if pc.any(pc.match_substring(text, mark)).as_py()]
    if not marks or (len(marks) == 1 and (matches(text[:99], "[.,]") > matches(text[:99], _BOTH_WAYS)).any()):
        with suppress(pa.ArrowException):
            values = pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy()
            return Numbers(values, fine, marks[0] if marks else None)

    parts = pc.extract_regex(rewrite(cells.spelling(name), _PLAINER), _PARTS)
    digits = pc.struct_field(parts, "digits")
    units = rewrite(pc.struct_field(parts, "unit"), {r"([a-z]{3})s$": r"\1", "^%$": ""})
    tally = Counter(units.drop_null().to_pylist())
    # An amount may lack the currency sign of those around it, but 800 beside 5k is in another unit.
    if len(tally) == 2 and "" in tally and matches(units, f"^{_MONEY}$").any():
        units = pc.replace_substring_regex(units, "^$", max(tally))
        tally = Counter(units.drop_null().to_pylist())
    unit = max(tally, key=tally.__getitem__, default="")
    digits = pc.if_else(pc.equal(units, unit), digits, None)
    mark = _decimal_mark(cells, name, digits, source_mark)
    percent = matches(pc.struct_field(parts, "unit"), "^%$")
    values = _values(digits, mark or ".") / np.where(percent, 100, 1)
    other = text.is_valid().to_numpy() & np.isnan(values)
    if percent.any() and not other.any():  # Beside 12%, 0.15 is a share, but 15 may have lost its sign.
        bare = np.abs(values) > max(1, 2 * np.abs(values[percent]).max())
        cells.refuse(name, bare, "has no % sign, unlike other cells of the column. Write them all alike.")
    return Numbers(values, other, mark, unit, len(tally))


def _values(digits: pa.ChunkedArray, mark: str) -> np.ndarray:
    plain = rewrite(digits, {rf"[^\w+{mark}-]": "", ",": "."})
    return pc.if_else(matches(digits, _WRITTEN[mark]), plain, None).cast(pa.float64()).to_numpy()


def _decimal_mark(cells: Cells, name: str, digits: pa.ChunkedArray, source_mark: str | None) -> str | None:
    by_point, by_comma = (matches(digits, _WRITTEN[mark]) for mark in ".,")
    doubtful, commas = matches(digits, _BOTH_WAYS), matches(digits, ",")
    if cells.values.field(name).metadata:
        return "."
    if (by_point != by_comma).any():
        return "." if by_point.sum() >= by_comma.sum() else ","
    # Among words, a cell or two like this do not make a column of numbers.
    if not doubtful.any() or 2 * by_point.sum() < len(cells) - cells.vacant([name]).sum():
        return None
    if commas.any():
        mark = None if (cells.separator, source_mark) == (";", ".") else source_mark
    elif (by_point > doubtful).any() and _could_be_thousands(_values(digits, ".")):
        mark = "," if source_mark == "," else None
    else:
        mark = (
            source_mark if cells.separator == ";" else "." if cells.separator == "," else source_mark or "."
        )
    if not (mark := _MARKS[cells.options.decimal_mark] or mark):
        problem = (
            "may have a decimal mark or a mark for thousands, and no other cell of the column shows which"
        )
        cells.refuse(name, doubtful, f"{problem}. Set decimal_mark=point or decimal_mark=comma.")
    return mark


def _could_be_thousands(values: np.ndarray) -> bool:
    """Whether the largest is a whole number below 1000 among fractions, as 939 is beside 3.452."""
    largest = np.fmax.reduce(np.abs(values), initial=0)
    return bool(10 <= largest < 1000 and largest.is_integer() and (values > np.floor(values)).any())
