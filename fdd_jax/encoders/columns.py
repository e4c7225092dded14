"""What each column of a table means, decided once from the source, and its cells read in that sense."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fdd_jax.data.cells import DATE, Cells, is_text, loose, matches

MAX_CATEGORIES = 256
MAX_WORDS = 30_000
LARGEST = float(np.finfo(np.float32).max)
# Chinese and Japanese put no spaces between words, so each character counts as one. Python's \w leaves out
# the vowel signs of Indic scripts and Thai.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[\w\u0900-\u0e7f]){{2,}}")
_ASCII_WORD = re.compile(r"\w\w+")
_DRESSED_NUMBER = r"^[(+−-]?\p{Sc}? ?(\d{1,3}([,. '’]\d{3})+|\d+)([.,]\d+)?(e[+-]?\d+)? ?[\p{Sc}%]?[)-]?$"
_NO_NUMBER = (
    "is not a plain number, though the column is numeric. Write it like -1234.5, with no thousands "
    "separators (a decimal comma needs a file separated by semicolons), empty the cell, or name the column "
    "in ignore_columns."
)
_NO_DATE = (
    "cannot be read like the source's other dates. Write it like 2024-01-31, empty the cell, or name the "
    "column in ignore_columns."
)
TOO_LARGE = "is infinite or too large. Replace it with a finite number, or leave it missing."


@dataclass(frozen=True)
class Column:
    """A feature column. An `unused` one has no value in the source, or none that repeats."""

    name: str
    meaning: Literal["number", "date", "category", "text", "unused"]
    categories: list[str] = field(default_factory=list)
    day_first: bool | None = None


def decide(cells: Cells, name: str) -> Column:
    """Refuses a column that holds numbers or dates but for a few cells."""
    values = cells.values[name]
    if pa.types.is_dictionary(values.type):
        return _text_or_category(cells, name, repeats_declared=True)
    numbers, other = cells.numbers(name)
    if not other.any():
        return Column(name, "unused" if np.isnan(numbers).all() and is_text(values) else "number")

    spelling = cells.spelling(name)
    if _mostly(matches(spelling, DATE), spelling):
        return Column(name, "date", day_first=_day_first(cells, name))
    numeric = (~np.isnan(numbers) | matches(spelling, _DRESSED_NUMBER)) & ~matches(spelling, "^(true|false)$")
    exceptions = np.count_nonzero(other & ~numeric)
    few = exceptions <= max(3, numeric.sum() / 4) or pc.count_distinct(spelling.filter(numeric)).as_py() > 20
    if _mostly(numeric, spelling) and few:
        cells.refuse(name, other, _NO_NUMBER)
    return _text_or_category(cells, name)


def read_numbers(cells: Cells, name: str, column: Column) -> np.ndarray:
    """A number or date column as float64, with NaN where it is missing."""
    is_date = column.meaning == "date"
    values, other = cells.seconds(name, column.day_first) if is_date else cells.numbers(name)
    if other.any():
        cells.refuse(name, other, _NO_DATE if is_date else _NO_NUMBER)
    if (too_large := np.abs(values) > LARGEST).any():
        cells.refuse(name, too_large, TOO_LARGE)
    return values


def read_categories(cells: Cells, name: str, column: Column) -> np.ndarray:
    """Each cell's position among the column's categories, or -1."""
    exact = {category: position for position, category in enumerate(column.categories)}
    similar = {loose(category): position for category, position in exact.items()}
    coded = _category_text(cells, name).combine_chunks().dictionary_encode()
    positions = [exact.get(text, similar.get(loose(text), -1)) for text in coded.dictionary.to_pylist()]
    return np.array(positions, np.int32)[coded.indices.to_numpy()]


def read_documents(cells: Cells, names: Sequence[str]) -> list[str]:
    """Each row's free text, from all such columns together."""
    return [" ".join(texts) for texts in zip(*(cells.text(name).to_pylist() for name in names), strict=True)]


def find_vocabulary(documents: Sequence[str]) -> list[str]:
    """The words that most documents hold, leaving out any that only one does."""
    counts = Counter(word for document in documents for word in set(_words(document)))
    common = sorted((word for word in counts if counts[word] > 1), key=lambda word: (-counts[word], word))
    return sorted(common[:MAX_WORDS])


def count_words(documents: Sequence[str], vocabulary: dict[str, int]) -> sparse.csr_array:
    indices: list[int] = []
    ends = [0]
    for document in documents:
        indices += [vocabulary[word] for word in _words(document) if word in vocabulary]
        ends.append(len(indices))
    ones = np.ones(len(indices), np.float32)
    counts = sparse.csr_array((ones, np.array(indices, np.int32), ends), (len(documents), len(vocabulary)))
    counts.sum_duplicates()
    return counts


def _words(document: str) -> list[str]:
    text = unicodedata.normalize("NFKC", document).lower()
    return (_ASCII_WORD if text.isascii() else WORD).findall(text)


def _mostly(chosen: np.ndarray, spelling: pa.ChunkedArray) -> bool:
    return bool(chosen.any() and 2 * chosen.sum() >= len(spelling) - spelling.null_count)


def _day_first(cells: Cells, name: str) -> bool | None:
    """The order of day and month, where the dates show it. None if they have no need of one."""
    if not cells.seconds(name, None)[1].any():
        return None
    (by_day, not_by_day), (by_month, not_by_month) = cells.seconds(name, True), cells.seconds(name, False)
    if not_by_day.sum() != not_by_month.sum():
        return bool(not_by_day.sum() < not_by_month.sum())
    if (differ := np.abs(by_day - by_month) > 0).any():
        cells.refuse(
            name,
            differ,
            "may have the day or the month first. Write the dates like 2024-01-31, or name the column in "
            "ignore_columns.",
        )
    return None


def _category_text(cells: Cells, name: str) -> pa.ChunkedArray:
    return pc.utf8_normalize(cells.text(name), "NFKC")


def _text_or_category(cells: Cells, name: str, repeats_declared: bool = False) -> Column:
    tally = pc.value_counts(_category_text(cells, name))
    counts = dict(zip(tally.field("values").to_pylist(), tally.field("counts").to_pylist(), strict=True))
    filled = len(cells) - counts.get("", 0)
    seldom_repeat = 2 * len(counts.keys() - {""}) > filled
    some = [text for text in sorted(counts)[:: 1 + len(counts) // 1000] if text]
    words = np.mean([len(_words(text)) for text in some] or [0])
    if not repeats_declared and (
        (words >= 1.5 and len(counts) > MAX_CATEGORIES)
        or (words >= (1.5 if len(counts) > 20 else 2.5) and seldom_repeat)
        or (words >= 8 and len(counts) > 20)
    ):
        return Column(name, "text")
    # Among many values, one that is seen once only names its row.
    kept = [text for text in counts if counts[text] > 1 or len(counts) <= 10]
    common = sorted(kept, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES]
    if not any(common):
        return Column(name, "unused")
    return Column(name, "category", sorted(common, key=lambda text: (text.casefold(), text)))
