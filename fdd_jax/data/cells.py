"""A run of rows from a table, and the numbers, dates and texts that its cells spell."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.errors import UserError

# A spreadsheet's error values are missing too, as they are when read from a workbook.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null", "none", "missing", "\\n"),
    *("?", ".", "-", "--", "–", "—"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:t|,? +)\d\d?:\d\d.{0,22})?$"
_ISO_DATE = rf"^\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_NAMED_DATE = rf"^(?:\d\d?\.?[ -]{_MONTH}|{_MONTH} \d\d?),?[ -](?:\d\d)?\d\d{_TIME}"
# Day and month in either order. The narrow second form keeps out version numbers such as 1.2.10.
_LOCAL_DATE = rf"^(?:\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d[-.]\d\d[-.]\d\d|\d\d?/\d\d?/\d\d){_TIME}"
DATE = f"{_ISO_DATE}|{_NAMED_DATE}|{_LOCAL_DATE}"


@dataclass(frozen=True)
class Cells:
    """Rows of a table.

    Attributes:
        origin: The file or frame, for messages.
        values: Text from delimited files and workbooks; stored types from Parquet and frames.
        rows: Each row's number as its owner sees it: from 1 in a spreadsheet, from 0 in a frame.
        decimal_comma: Whether a comma is a decimal mark.
    """

    origin: str
    values: pa.Table
    rows: np.ndarray
    decimal_comma: bool = False

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: np.ndarray) -> Self:
        return self if keep.all() else replace(self, values=self.values.filter(keep), rows=self.rows[keep])

    def pieces(self, size: int) -> Iterator[Self]:
        for start in range(0, len(self), size):
            yield replace(self, values=self.values.slice(start, size), rows=self.rows[start : start + size])

    def refuse(self, column: str, faulty: np.ndarray, problem: str) -> NoReturn:
        """Names the first cell of `column` that `faulty` marks."""
        first = int(np.argmax(faulty))
        value = str(self.values[column][first].as_py())[:60]
        raise UserError(f"{self.origin}, row {self.rows[first]}, column {column!r}: {value!r} {problem}")

    def text(self, column: str) -> pa.ChunkedArray:
        """The cells without spaces around them; a missing one is empty."""
        try:
            text = self.values[column].cast(pa.large_string())
        except pa.ArrowException:
            raise UserError(
                f"Column {column!r} of {self.origin} holds {self.values[column].type}, not one number or "
                "text a cell. Spread it over several columns, or name it in ignore_columns."
            ) from None
        return pc.utf8_trim_whitespace(text.fill_null(""))

    def spelling(self, column: str) -> pa.ChunkedArray:
        """Enough of the text to hold a number or date, in plain lower case; null where it is missing."""
        start = pc.utf8_slice_codeunits(self.text(column), 0, 100)
        return _without_missing(pc.utf8_lower(pc.utf8_normalize(start, "NFKC")))

    def numbers(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The float64 values, NaN where there is none, and which cells hold something else."""
        values = self.values[column]
        all_fine = np.zeros(len(self), bool)
        if pa.types.is_duration(values.type):
            return values.to_numpy() / np.timedelta64(1, "s"), all_fine
        if not self.decimal_comma:
            with suppress(pa.ArrowException):
                return values.cast(pa.float64(), safe=False).to_numpy(), all_fine
        with suppress(pa.ArrowException):
            plain = self._with_points(_without_missing(self.text(column)))
            return plain.cast(pa.float64()).to_numpy(), all_fine

        text = self._with_points(self.spelling(column))
        percent = matches(text, "%$")
        for pattern, meant in (("−", "-"), ("^true$", "1"), ("^false$", "0"), (r"\p{Sc} ?| ?[\p{Sc}%]$", "")):
            text = pc.replace_substring_regex(text, pattern, meant)
        valid = matches(text, _NUMBER)
        numbers = pc.if_else(valid, text, None).cast(pa.float64()).to_numpy()
        return np.where(percent, numbers / 100, numbers), text.is_valid().to_numpy() & ~valid

    def seconds(self, column: str, day_first: bool | None) -> tuple[np.ndarray, np.ndarray]:
        """Dates as seconds since 1970 in UTC, and which cells hold something else.

        With `day_first` None, a date such as 01/02/2024 is something else.
        """
        import pandas as pd

        text = self.spelling(column)
        parts = r"^(\d\d?)[-/.](\d\d?)[-/.]"
        month_first = pc.replace_substring_regex(text, parts, r"\2/\1/" if day_first else r"\1/\2/")
        spelled_out = matches(text, _NAMED_DATE)
        if day_first is not None:
            spelled_out |= matches(text, _LOCAL_DATE) & matches(month_first, r"^(0?[1-9]|1[0-2])/")

        seconds = np.full(len(self), np.nan)
        for chosen, form in ((matches(text, _ISO_DATE), "ISO8601"), (spelled_out, "mixed")):
            dates = pc.utf8_upper(month_first.filter(chosen)).to_numpy()
            moments = pd.to_datetime(dates, format=form, errors="coerce", utc=True).tz_localize(None)
            seconds[chosen] = (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return seconds, text.is_valid().to_numpy() & np.isnan(seconds)

    def _with_points(self, text: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.replace_substring(text, ",", ".") if self.decimal_comma else text


def join(runs: list[Cells]) -> Cells:
    values = pa.concat_tables(run.values for run in runs)
    return replace(runs[0], values=values, rows=np.concatenate([run.rows for run in runs]))


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type in (pa.string(), pa.large_string(), pa.string_view())


def loose(name: str) -> str:
    """A name, regardless of case, spacing, and how its accents are stored."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


def _without_missing(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)
