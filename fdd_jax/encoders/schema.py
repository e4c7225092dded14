"""Reads tables and matrices as plain numbers, in the layout that was decided from the source."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fdd_jax.data.arrays import OpenEndedMatrix
from fdd_jax.data.cells import Cells
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.table_header import require_features
from fdd_jax.encoders import columns as reading
from fdd_jax.encoders.columns import Column
from fdd_jax.errors import UserError

_CHUNK_CELLS = 2**20
_SAMPLE_CELLS = 2**24
_SAMPLE_ROWS = 20_000


class Raw(NamedTuple):
    """Rows before any arithmetic: numbers (dense or sparse), category indices, and word counts."""

    numbers: Any
    categories: Any
    words: Any

    def take(self, rows: slice) -> "Raw":
        return Raw(*(None if part is None else part[rows] for part in self))


@dataclass(frozen=True)
class Schema:
    """What the source's features are.

    Attributes:
        width: How many of them are numbers.
        columns: A table's feature columns; none for a matrix.
        vocabulary: The words that are counted in its free text.
        open_ended: Whether the source was a file that states no width.
    """

    width: int
    columns: list[Column] = field(default_factory=list)
    vocabulary: list[str] = field(default_factory=list)
    open_ended: bool = False

    @classmethod
    def fit(cls, source: Dataset, target: Dataset | None) -> Self:
        _require_features(source)
        if source.kind == "matrix":
            return cls(source.content.shape[1], open_ended=isinstance(source.content, OpenEndedMatrix))
        columns = [reading.decide(source.content.sample, name) for name in source.content.columns]
        schema = cls(sum(column.meaning in ("number", "date") for column in columns), columns)
        if schema.having("text"):
            documents = []
            for data in [source] if target is None else [source, target]:
                names = schema._names_in(data)
                texts = [names[column.name] for column in schema.having("text")]
                documents += reading.read_documents(_sample_cells(data, len(columns)), texts)
            schema = replace(schema, vocabulary=reading.find_vocabulary(documents))
        if not (schema.width or schema.having("category") or schema.vocabulary):
            raise UserError(
                f"{source.name} has no column to learn from, apart from labels and IDs. It needs numbers, "
                "categories that repeat, or free text."
            )
        return schema

    @property
    def expanded_width(self) -> int:
        """Roughly the values in a row once its categories are one-hot."""
        return 1 + self.width + sum(len(column.categories) for column in self.columns)

    def having(self, *meanings: str) -> list[Column]:
        return [column for column in self.columns if column.meaning in meanings]

    def sample(self, data: Dataset) -> Raw:
        """All of the rows, or a seeded sample of many."""
        self.check(data)
        if data.kind == "table":
            return self._from_cells(_sample_cells(data, self.expanded_width), self._names_in(data))
        return self._from_matrix(data, np.flatnonzero(_sampled(len(data), _cells_per_row(data.content))))

    def chunks(self, data: Dataset) -> Iterator[Raw]:
        """All of the rows, a few at a time."""
        self.check(data)
        if data.kind == "table":
            names = self._names_in(data)
            size = max(1024, _SAMPLE_CELLS // self.expanded_width)
            for chunk in data.content.chunks():
                yield from (self._from_cells(cells, names) for cells in chunk.pieces(size))
            return
        size = int(np.clip(_CHUNK_CELLS // _cells_per_row(data.content), 1, 4096))
        for start in range(0, len(data), size):
            yield self._from_matrix(data, slice(start, start + size))

    @cached_property
    def _word_positions(self) -> dict[str, int]:
        return {word: position for position, word in enumerate(self.vocabulary)}

    def check(self, data: Dataset) -> None:
        """Refuses data whose features are not the source's."""
        _require_features(data)
        if (data.kind == "table" and self.columns) or self.having("category", "text"):
            self._names_in(data)
        if data.kind == "table" and self.columns:
            return
        width = len(data.content.columns) if data.kind == "table" else data.content.shape[1]
        # A wider file than a source of known width probably counts its indices from 1.
        adjustable = isinstance(data.content, OpenEndedMatrix) and (self.open_ended or width < self.width)
        if width != self.width and not adjustable:
            raise UserError(
                f"{data.name} has {width} features, but the source has {self.width}. "
                "Give both the same features, in the same order."
            )

    def _names_in(self, data: Dataset) -> dict[str, str]:
        """What `data` calls each of the columns in use."""
        _require_features(data)
        if data.kind != "table":
            raise UserError(
                f"{data.name} is a plain matrix, but the source is a table with more than numbers in it. "
                "Pass a table or frame with the source's columns."
            )
        wanted = [column.name for column in self.columns if column.meaning != "unused"]
        names = data.content.sample.values.column_names
        return dict(zip(wanted, require_features(wanted, names, data.name), strict=True)) or {
            name: name for name in data.content.columns
        }

    def _from_cells(self, cells: Cells, names: dict[str, str]) -> Raw:
        numeric = (
            self.having("number", "date") if self.columns else [Column(name, "number") for name in names]
        )
        numbers = [reading.read_numbers(cells, names[column.name], column) for column in numeric]
        codes = [reading.read_categories(cells, names[c.name], c) for c in self.having("category")]
        words = None
        if self.vocabulary:
            documents = reading.read_documents(cells, [names[column.name] for column in self.having("text")])
            words = reading.count_words(documents, self._word_positions)
        return Raw(_side_by_side(numbers, len(cells)), _side_by_side(codes, len(cells)), words)

    def _from_matrix(self, data: Dataset, rows: slice | np.ndarray) -> Raw:
        x = data.content[rows]
        if sparse.issparse(x):
            x = sparse.csr_array(x, dtype=np.float64, copy=True)
            x.resize((x.shape[0], self.width))
            x.sum_duplicates()
        if x.dtype.kind == "f" and (too_large := abs(x) > np.float32(reading.LARGEST)).sum():
            row, column = (int(positions[0]) for positions in too_large.nonzero())
            where = f"{data.name}, row {np.arange(len(data))[rows][row]}, column {column}"
            raise UserError(f"{where}: {x[row, column]} {reading.TOO_LARGE}")
        return Raw(x, np.empty((x.shape[0], 0)), None)


def _require_features(data: Dataset) -> None:
    if data.kind not in ("table", "matrix"):
        raise UserError(f"{data.name} holds images, but this model takes a table or a matrix of features.")


def _side_by_side(columns: Sequence[np.ndarray], count: int) -> np.ndarray:
    return np.array(columns).reshape(len(columns), count).T


def _cells_per_row(matrix: Any) -> int:
    """The same for a matrix whether it is stored dense or sparse, unless it is too wide to be made dense."""
    wide = sparse.issparse(matrix) and matrix.shape[1] > 2048
    return 1 + matrix.nnz // matrix.shape[0] if wide else matrix.shape[1]


def _sampled(count: int, cells_per_row: int) -> np.ndarray:
    size = np.clip(_SAMPLE_CELLS // max(1, cells_per_row), 2000, _SAMPLE_ROWS)
    return np.ones(count, bool) if count <= size else np.random.default_rng(0).permutation(count) < size


def _sample_cells(data: Dataset, width: int) -> Cells:
    return data.content.sample.where(_sampled(len(data.content.sample), width))
