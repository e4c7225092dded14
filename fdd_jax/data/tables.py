"""Tables from files and frames. `encoders.columns` decides what their columns mean."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data import table_files
from fdd_jax.data.cells import Cells, is_text, join, matches
from fdd_jax.data.dataset import Dataset, LabelType, ReadOptions
from fdd_jax.data.labels import no_labels, stored_labels
from fdd_jax.data.table_header import Roles, assign_roles, is_unnamed
from fdd_jax.errors import UserError

TABLE_SUFFIXES = table_files.DELIMITED_SUFFIXES + table_files.WORKBOOK_SUFFIXES + table_files.PARQUET_SUFFIXES
CHUNK_ROWS = 2**14
CHUNK_BYTES = 2**25
SAMPLE_BYTES = 2**27


@dataclass(frozen=True)
class Table:
    """A table's features. A large file is not held, but read again when its rows are needed.

    Attributes:
        columns: The feature columns.
        label_column: The column that gave the labels, if any.
        id_column: The column that gave the items their names, if any.
        sample: Every row, or rows drawn evenly from all over a large file.
        reread: Gives every row, where `sample` does not.
    """

    columns: tuple[str, ...]
    label_column: str | None
    id_column: str | None
    sample: Cells
    reread: Callable[[], Iterator[Cells]] | None = None

    def chunks(self) -> Iterator[Cells]:
        return self.reread() if self.reread else self.sample.pieces(CHUNK_ROWS)


def read_table(path: str | Path, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """Reads a CSV, TSV, workbook or Parquet file.

    Args:
        columns: The source's feature columns, when this is a target or data to predict. The header must hold
            them, and may then lack the label and ID columns.
    """
    path = Path(path)
    sample = _Sample()
    items: list[Any] = []
    labels, label_types = [], set()
    for chunk in stream_table(path, options, columns):
        sample.add(chunk.content.sample)
        items.append(chunk.items)
        labels.append(chunk.labels)
        label_types.add(chunk.label_type)
    reread = partial(_reread, path.absolute(), options, columns, _stamp(path)) if sample.share < 1 else None
    table = replace(chunk.content, sample=join(sample.runs), reread=reread)
    names = list(chain.from_iterable(items)) if table.id_column else range(sum(map(len, items)))
    # A chunk with no labels counts as text.
    label_type: LabelType = min(label_types)
    return Dataset(str(path), "table", table, names, np.concatenate(labels), label_type)


def stream_table(path: str | Path, options: ReadOptions, columns: Sequence[str] = ()) -> Iterator[Dataset]:
    """The rows of `read_table` in consecutive chunks, holding one at a time."""
    wanted = columns or [name for name in (options.label, options.id_column) if name]
    runs = map(_without_empty_rows, table_files.read_cells(Path(path), wanted, options.encoding))
    roles, count = None, 0
    for cells, is_last in _in_chunks(runs):
        if roles is None:
            _refuse_headerless(cells, wanted)
            roles = assign_roles(cells, options, columns, is_file=True)
        _refuse_unnamed(cells, roles, is_source=not columns)
        if is_last:
            _refuse_totals(cells, roles)
        yield _dataset(cells, roles, count, keep=roles.features)
        count += len(cells)
    if not count:
        raise UserError(f"{path} has no rows of data. It needs a header and at least one row below it.")


def from_frame(frame: Any, name: str, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """Reads a pandas frame. Every row is kept, and labels come only from a column that `options` names."""
    if 0 in frame.shape:
        raise UserError(f"{name} is empty: its shape is {frame.shape}. It needs a row and a column.")
    cells = table_files.frame_cells(frame, name)
    roles = assign_roles(cells, options, columns, is_file=False)
    # A column that looks like an ID in these few rows may have been a feature in the source.
    return _dataset(cells, roles, 0, keep=cells.values.column_names)


def _dataset(cells: Cells, roles: Roles, start: int, keep: Sequence[str]) -> Dataset:
    labels, label_type = _labels(cells, roles.label)
    items = cells.text(roles.id).to_pylist() if roles.id else range(start, start + len(cells))
    if list(keep) != cells.values.column_names:
        cells = replace(cells, values=cells.values.select(keep))
    table = Table(roles.features, roles.label, roles.id, cells)
    return Dataset(cells.origin, "table", table, items, labels, label_type)


def _labels(cells: Cells, column: str | None) -> tuple[np.ndarray, LabelType]:
    if column is None:
        return no_labels(len(cells)), "str"
    values = cells.values[column]
    if is_text(values) or pa.types.is_nested(values.type):
        values = pc.utf8_normalize(cells.text(column), "NFC")
    # Through Python's own values, since NumPy would turn integers beside a gap into floats.
    return stored_labels(values.to_pylist(), cells.origin)


def _reread(path: Path, options: ReadOptions, columns: Sequence[str], stamp: tuple) -> Iterator[Cells]:
    if not path.exists() or _stamp(path) != stamp:
        raise UserError(f"{path} changed while it was being read. Run the command again.")
    return (chunk.content.sample for chunk in stream_table(path, options, columns))


def _stamp(path: Path) -> tuple:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class _Sample:
    """A seeded sample that thins itself to stay within `SAMPLE_BYTES`. Labels have no say in it."""

    def __init__(self) -> None:
        self.share = 1.0
        self.runs: list[Cells] = []
        self._draws: list[np.ndarray] = []
        self._random = np.random.default_rng(0)
        self._bytes = 0

    def add(self, cells: Cells) -> None:
        self.runs.append(cells)
        self._draws.append(self._random.random(len(cells)))
        self._thin(-1)
        self._bytes += _content_bytes(cells.values)
        while self._bytes * self.share > SAMPLE_BYTES:
            self.share /= 2
            for position in range(len(self.runs)):
                self._thin(position)

    def _thin(self, position: int) -> None:
        keep = self._draws[position] < self.share
        self.runs[position] = self.runs[position].where(keep)
        self._draws[position] = self._draws[position][keep]


def _content_bytes(values: pa.Table) -> int:
    """A size that, unlike that of Arrow's buffers, does not depend on where chunks were cut."""
    texts = [column for column in values.columns if column.type in (pa.string(), pa.large_string())]
    characters = sum(pc.sum(pc.binary_length(column), min_count=0).as_py() for column in texts)
    return characters + len(values) * (8 * values.num_columns - 4 * len(texts))


def _in_chunks(runs: Iterable[Cells]) -> Iterator[tuple[Cells, bool]]:
    """Evens out the runs' lengths, and says which chunk is the last."""
    held: list[Cells] = []
    size = count = 0
    for run in runs:
        for piece in run.pieces(CHUNK_ROWS):
            if size >= CHUNK_BYTES or count + len(piece) > CHUNK_ROWS:
                yield join(held), False
                held, size, count = [], 0, 0
            held.append(piece)
            size += run.values.get_total_buffer_size() * len(piece) // len(run)
            count += len(piece)
    if held:
        yield join(held), True


def _without_empty_rows(cells: Cells) -> Cells:
    """Drops the rows that hold nothing, or only dashes."""
    empty = np.ones(len(cells), bool)
    for column in cells.values.itercolumns():
        blank = column.is_null(nan_is_null=True).to_numpy()
        empty &= blank | (is_text(column) and matches(column.cast(pa.large_string()), r"^[\s\p{Z}-]*$"))
        if not empty.any():
            break
    return cells.where(~empty)


def _refuse_headerless(cells: Cells, wanted: Sequence[str]) -> None:
    names = [name for name in cells.values.column_names if not is_unnamed(name)]
    all_numbers = matches(pa.chunked_array([names], pa.string()), r"^[+-]?\d[\d.,eE+-]*$").all()
    if not wanted and all_numbers and names != [str(position) for position in range(len(names))]:
        raise UserError(f"{cells.origin} starts with a row of numbers. Add a header that names each column.")


def _refuse_unnamed(cells: Cells, roles: Roles, is_source: bool) -> None:
    """Values under no name are a feature that would be lost, or a sign that rows and header are askew."""
    names = cells.values.column_names
    for name in filter(is_unnamed, names[1:] if is_source else names[-1:]):
        if name != roles.id and (filled := matches(cells.text(name), ".")).any():
            cells.refuse(name, filled, "has no name above it. Name the column in the header, or delete it.")


def _refuse_totals(cells: Cells, roles: Roles) -> None:
    name = cells.values.field(0).name
    if len(cells) < 3 or name == roles.label or not is_text(cells.values.column(0)):
        return
    first = pc.utf8_lower(cells.values.column(0).cast(pa.large_string()))
    totals = matches(first, r"^\s*(grand )?(totals?|sum|summe|gesamt):?\s*$")
    if totals[-1] and totals.sum() == 1:
        cells.refuse(name, totals, "starts a row of totals, which is not an item. Delete the row.")
