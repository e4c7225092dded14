"""Reads tables and matrices as plain numbers, in the layout that was decided from the source."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from fdd_jax.data.arrays import OpenEndedMatrix
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.tables.cells import Cells
from fdd_jax.data.tables.header import NEEDS_FEATURES, find_columns
from fdd_jax.encoders.columns import LARGEST, TOO_LARGE, Column, decide, read_categories, read_numbers
from fdd_jax.encoders.words import WORD, count_words, find_vocabulary
from fdd_jax.errors import UserError

_CHUNK_CELLS = 2**20
_SAMPLE_CELLS = 2**24
_SAMPLE_ROWS = 20_000


class Raw(NamedTuple):
    """Rows before any arithmetic: numbers (dense or sparse), category indices, and word counts."""

    numbers: Any
    categories: Any
    words: Any


@dataclass(frozen=True)
class Schema:
    """What the source's features are."""

    width: int  # How many of them are numbers.
    columns: list[Column] = field(default_factory=list)  # A matrix has none.
    vocabulary: list[str] = field(default_factory=list)
    open_ended: bool = False  # Whether the source was a file that states no width.
    channels: int = 0  # Of signals.
    word: str = WORD

    @classmethod
    def fit(cls, source: Dataset, target: Dataset | None) -> Self:
        _require_features(source)
        if source.kind == "matrix":
            open_ended = isinstance(source.content, OpenEndedMatrix)
            return cls(source.content.shape[1], open_ended=open_ended, channels=source.channels)
        cells, declared = source.content.sample, source.options.column_kinds
        found = find_columns(declared, cells, "Check the column_kinds setting.")
        kinds = {found[name]: kind for name, kind in declared.items()}
        columns = [decide(cells, name, kinds.get(name)) for name in source.content.columns]
        schema = cls(sum(column.meaning in ("number", "date") for column in columns), columns)
        if schema.having("text"):
            domains = filter(None, (source, target))
            samples = (_sample_cells(schema.check(data), len(columns)) for data in domains)
            schema = replace(schema, vocabulary=find_vocabulary([*chain(*map(schema.documents, samples))]))
        if not (schema.width or schema.having("category") or schema.vocabulary):
            remedy = "It needs numbers, categories that repeat, or free text, apart from labels and IDs."
            raise UserError(f"{source.name} has no column to learn from. {remedy}")
        return schema

    @property
    def expanded_width(self) -> int:
        """Roughly the values in a row once its categories are one-hot."""
        return 1 + self.width + sum(len(column.categories) for column in self.columns)

    def having(self, *meanings: str) -> list[Column]:
        return [column for column in self.columns if column.meaning in meanings]

    def sample(self, data: Dataset, most: int = _SAMPLE_ROWS) -> Raw:
        """All of the rows, or a seeded sample of many."""
        if self.check(data).kind == "table":
            return self._from_cells(_sample_cells(data, self.expanded_width, most))
        return self._from_matrix(data, _sampled(len(data), _cells_per_row(data.content), most))

    def chunks(self, data: Dataset) -> Iterator[Raw]:
        """All of the rows, a few at a time."""
        if self.check(data).kind == "table":
            size = max(1024, _SAMPLE_CELLS // self.expanded_width)
            return (self._from_cells(cells) for run in data.content.chunks() for cells in run.pieces(size))
        size = int(np.clip(_CHUNK_CELLS // _cells_per_row(data.content), 1, 4096))
        return (self._from_matrix(data, slice(start, start + size)) for start in range(0, len(data), size))

    def documents(self, cells: Cells) -> list[str]:
        """Each row's free text, from all such columns together. `Table.chunks` gives the cells."""
        texts = [cells.text(name).to_pylist() for name, _ in self.find(cells, "text")]
        return list(map(" ".join, zip(*texts, strict=True)))

    def find(self, cells: Cells, *meanings: str) -> list[tuple[str, Column]]:
        """The columns of these meanings, each with the name that it has in `cells`."""
        columns = self.having(*meanings)
        found = find_columns([column.name for column in columns], cells, NEEDS_FEATURES)
        return [(found[column.name], column) for column in columns]

    def check(self, data: Dataset) -> Dataset:
        """Refuses data whose features are not the source's. `find` matches a table's columns by name."""
        _require_features(data)
        if data.kind == "table" and self.columns:
            return data
        if self.having("category", "text"):
            raise UserError(f"{data.name} is a plain matrix. Give a table with the source's columns.")
        width = len(data.content.columns) if data.kind == "table" else data.content.shape[1]
        # A wider file than a source of known width probably counts its indices from 1.
        adjustable = isinstance(data.content, OpenEndedMatrix) and (self.open_ended or width < self.width)
        sizes = {"features": (width, self.width), "channels": (data.channels, self.channels)}
        for what, (given, own) in sizes.items():
            if given and own and given != own and not adjustable:
                raise UserError(f"{data.name} has {given} {what}, but the source has {own}. Match them.")
        return data

    def _from_cells(self, cells: Cells) -> Raw:
        in_order = ((name, Column(name, "number")) for name in cells.values.column_names)
        numeric = self.find(cells, "number", "date") if self.columns else in_order
        numbers = [read_numbers(cells, *found) for found in numeric]
        codes = [read_categories(cells, *found) for found in self.find(cells, "category")]
        words = count_words(self.documents(cells), self.vocabulary, self.word) if self.vocabulary else None
        return Raw(np.reshape(numbers, (-1, len(cells))).T, np.reshape(codes, (-1, len(cells))).T, words)

    def _from_matrix(self, data: Dataset, rows: slice | np.ndarray) -> Raw:
        x = data.content[rows]
        if sparse.issparse(x):
            x = sparse.csr_array(x, dtype=np.float64, copy=True)
            x.resize((x.shape[0], self.width))
            x.sum_duplicates()
        if x.dtype.kind == "f" and (too_large := abs(x) > np.float32(LARGEST)).sum():
            row, column = (int(positions[0]) for positions in too_large.nonzero())
            where = f"{data.name}, row {np.arange(len(data))[rows][row]}, column {column}"
            raise UserError(f"{where}: {x[row, column]} {TOO_LARGE}")
        return Raw(x, np.empty((x.shape[0], 0)), None)


def _require_features(data: Dataset) -> None:
    if data.kind not in ("table", "matrix"):
        raise UserError(f"{data.name} holds images, but this model takes a table or a matrix of features.")


def _cells_per_row(matrix: Any) -> int:
    """The same for a matrix whether it is stored dense or sparse, unless it is too wide to be made dense."""
    wide = sparse.issparse(matrix) and matrix.shape[1] > 2048
    return 1 + matrix.nnz // matrix.shape[0] if wide else matrix.shape[1]


def _sampled(count: int, cells_per_row: int, most: int) -> np.ndarray:
    size = np.clip(_SAMPLE_CELLS // max(1, cells_per_row), 2000, most)
    return np.ones(count, bool) if count <= size else np.random.default_rng(0).permutation(count) < size


def _sample_cells(data: Dataset, width: int, most: int = _SAMPLE_ROWS) -> Cells:
    return data.content.sample.where(_sampled(len(data.content.sample), width, most))
