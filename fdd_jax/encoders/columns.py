"""What each column of a table means, decided once from the source, and its cells read in that sense."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data.dataset import ColumnKind
from fdd_jax.data.labels import merge_spellings, positions_among
from fdd_jax.data.tables.cells import Cells, is_text, matches
from fdd_jax.data.tables.dates import look_like_dates, parse_dates
from fdd_jax.data.tables.numbers import Numbers, parse_numbers
from fdd_jax.encoders.words import find_words

MAX_CATEGORIES = 256
LARGEST = float(np.finfo(np.float32).max)
TOO_LARGE = "is infinite or too large. Replace it with a finite number, or leave it missing."
_WORDS_ONLY = r"(?i)^[^\dtfi]\D*$"  # Neither digits nor the start of true, false or inf.
_RULES = {"dmy": "day first", "mdy": "month first", "ymd": "year first", ",": "decimal comma"}
_REMEDY = (
    "Correct or empty the cell, or train with this column in ignore_columns or in column_kinds as a category."
)


@dataclass(frozen=True)
class Column:
    """A feature column. An `unused` one has no value in the source, or none that repeats."""

    name: str
    meaning: ColumnKind | Literal["unused"]
    categories: list[str] = field(default_factory=list)
    rule: str | None = None  # The decimal mark, or the order of a date's parts, if the source showed one.
    unit: str | None = None
    known: float = 1.0  # The share of the source's rows that hold one of the categories, or any number.

    def __str__(self) -> str:
        values = self.categories and f"{len(self.categories)} value{'s' * (len(self.categories) > 1)}"
        notes = [note for note in (self.unit, _RULES.get(self.rule or ""), values) if note]
        return f"{self.name} ({', '.join(notes)})" if notes else self.name


def decide(cells: Cells, name: str, kind: ColumnKind | None = None) -> Column:
    """`kind` is what the user declared. Refuses a column that holds numbers or dates but for a few cells."""
    stored = cells.values[name]
    if kind in ("category", "text") or (kind is None and pa.types.is_dictionary(stored.type)):
        return _text_or_category(cells, name, kind or "category")
    if not kind and is_text(stored) and matches(cells.filled(name), _WORDS_ONLY).mean() > 0.5:
        return _text_or_category(cells, name, None)
    if kind != "date":
        numbers = parse_numbers(cells, name)
        known = float(np.mean(~np.isnan(numbers.values)))
        column = Column(name, "number", rule=numbers.mark, unit=numbers.unit, known=known)
        # 14Mar21 and 15Mar21 are not amounts of one unit.
        if kind or not (numbers.other.any() or (numbers.unit and look_like_dates(cells, name).any())):
            _refuse_others(cells, name, numbers)
            return column if known or not is_text(stored) else Column(name, "unused")
    filled = ~cells.vacant([name])
    if kind or 2 * look_like_dates(cells, name).sum() >= filled.sum():
        return Column(name, "date", rule=parse_dates(cells, name)[1], known=float(filled.mean()))

    spelling = cells.spelling(name)
    numeric = ~np.isnan(numbers.values) & ~matches(spelling, "^(true|false)$")
    # Weights in two or three units are not categories either, but addresses have many such endings.
    numeric |= matches(spelling, r"^\W{0,3}\d[\d.,]* ?\D{0,9}$") & (1 < numbers.units <= 4)
    distinct, exceptions = pc.count_distinct(spelling.filter(numeric)).as_py(), np.sum(filled & ~numeric)
    few = distinct > filled.sum() / 2 if numbers.unit else exceptions <= max(3, numeric.sum() / 4)
    if 2 * numeric.sum() >= filled.sum() and (few or distinct > 20):
        _refuse_others(cells, name, numbers)
    return _text_or_category(cells, name, None)


def read_numbers(cells: Cells, name: str, column: Column) -> np.ndarray:
    """A number or date column as float64, with NaN where it is missing."""
    if column.meaning == "date":
        seconds = parse_dates(cells, name, column.rule)[0]
        problem = f"is not a date like the others. Dates such as 2024-01-31 are always read. {_REMEDY}"
        cells.refuse(name, np.isnan(seconds) & ~cells.vacant([name]), problem)
        return seconds
    numbers = parse_numbers(cells, name, column.rule)
    _refuse_others(cells, name, numbers)
    # A spreadsheet adds a currency sign to plain numbers when it formats them.
    if numbers.unit and column.unit not in (None, numbers.unit, "" if numbers.unit in "$€£¥₹" else None):
        problem = f"has another unit than the source, which has {column.unit or 'none'}. Convert the column."
        cells.refuse(name, ~np.isnan(numbers.values), problem)
    cells.refuse(name, np.abs(numbers.values) > LARGEST, TOO_LARGE)
    return numbers.values


def read_categories(cells: Cells, name: str, column: Column) -> np.ndarray:
    """Each cell's position among the column's categories, or -1."""
    coded = pc.utf8_normalize(cells.text(name), "NFKC").combine_chunks().dictionary_encode()
    positions = positions_among(coded.dictionary.to_pylist(), column.categories, cells.options.keep_case)
    return np.array(positions, np.int32)[coded.indices.to_numpy()]


def _refuse_others(cells: Cells, name: str, numbers: Numbers) -> None:
    like = f"a number in {numbers.unit}" if numbers.unit else "a plain number"
    mark = " with a decimal comma" * (numbers.mark == ",")
    cells.refuse(name, numbers.other, f"is not {like}{mark}, as the rest of the column is. {_REMEDY}")


def _text_or_category(cells: Cells, name: str, kind: ColumnKind | None) -> Column:
    tally = pc.value_counts(pc.utf8_normalize(cells.text(name), "NFKC"))
    counts = dict(zip(tally.field("values").to_pylist(), tally.field("counts").to_pylist(), strict=True))
    seldom_repeat = 2 * len(counts.keys() - {""}) > len(cells) - counts.get("", 0)
    some = [text for text in sorted(counts)[:: 1 + len(counts) // 1000] if text]
    words = np.mean([len(find_words(text)) for text in some] or [0])
    least_words = 1.5 if len(counts) > 20 else 2.5
    wordy = words >= least_words and (seldom_repeat or len(counts) > (20 if words >= 8 else MAX_CATEGORIES))
    if kind == "text" or (wordy and not kind):
        return Column(name, "text")
    counts = merge_spellings(counts, cells.options.keep_case)
    # Among many values, one that is seen once only names its row.
    kept = [text for text in counts if counts[text] > 1 or len(counts) <= 10]
    common = sorted(kept, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES]
    if not any(common):
        return Column(name, "unused")
    known = sum(counts[text] for text in common if text) / len(cells)
    return Column(name, "category", sorted(common, key=lambda text: (text.casefold(), text)), known=known)
