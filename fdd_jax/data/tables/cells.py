"""A run of rows from a table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.errors import UserError

# A spreadsheet's error values are missing too, as they are when read from a workbook.
MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null", "none", "missing", "\\n"),
    *("?", ".", "-", "--", "–", "—", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"),
)
STORED = {"stored": "as numbers"}  # Marks a column of text that was made from numbers.


@dataclass(frozen=True)
class Cells:
    """Rows of a table, as text from delimited files and workbooks, and otherwise in their stored types."""

    origin: str
    values: pa.Table
    rows: np.ndarray  # As their owner numbers them: from 1 in a spreadsheet, from 0 in a frame.
    options: ReadOptions
    separator: str = ","  # A hint at the decimal mark. A semicolon leaves it in doubt.

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, keep: np.ndarray) -> Self:
        return self if keep.all() else replace(self, values=self.values.filter(keep), rows=self.rows[keep])

    def run(self, start: int, size: int) -> Self:
        return replace(self, values=self.values.slice(start, size), rows=self.rows[start : start + size])

    def pieces(self, size: int) -> Iterator[Self]:
        return (self.run(start, size) for start in range(0, len(self), size))

    def refuse(self, column: str, faulty: np.ndarray, problem: str) -> None:
        """Names the first cell of `column` that `faulty` marks, if there is one."""
        if faulty.any():
            row, value = self.rows[faulty.argmax()], str(self.values[column][faulty.argmax()].as_py())
            raise UserError(f"{self.origin}, row {row}, column {column!r}: {value[:60]!r} {problem}")

    def text(self, column: str) -> pa.ChunkedArray:
        """The cells without spaces around them; a missing one is empty."""
        try:
            return pc.utf8_trim_whitespace(self.values[column].cast(pa.large_string()).fill_null(""))
        except pa.ArrowException:
            raise UserError(
                f"Column {column!r} of {self.origin} holds {self.values[column].type}, not one number or "
                "text a cell. Spread it over several columns, or name it in ignore_columns."
            ) from None

    def filled(self, column: str) -> pa.ChunkedArray:
        """The text, with null for each way to write that a value is missing."""
        text = self.text(column)
        return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)

    def spelling(self, column: str) -> pa.ChunkedArray:
        """Enough of `filled` to hold a number or a date, in plain lower case."""
        start = pc.utf8_normalize(pc.utf8_slice_codeunits(self.filled(column), 0, 100), "NFKC")
        return rewrite(pc.utf8_lower(start), {r"\p{Cf}": ""})  # Web pages leave such invisible marks.

    def vacant(self, columns: Sequence[str]) -> np.ndarray:
        """The rows that have no value in any of `columns`."""
        vacant = np.ones(len(self), bool)
        for column in columns:
            if vacant.any():
                vacant &= self.filled(column).is_null().to_numpy()
        return vacant


def join(runs: Sequence[Cells]) -> Cells:
    values = pa.concat_tables(run.values for run in runs)
    return replace(runs[0], values=values, rows=np.concatenate([run.rows for run in runs]))


def matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy()


def rewrite(text: pa.ChunkedArray, replacements: dict[str, str]) -> pa.ChunkedArray:
    for pattern, replacement in replacements.items():
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def is_text(values: pa.ChunkedArray) -> bool:
    return values.type in (pa.string(), pa.large_string(), pa.string_view())
