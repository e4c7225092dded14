"""A table as a `Dataset`, whole or in chunks."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.labels import stored_labels
from fdd_jax.data.tables.cells import Cells, is_text, join, matches
from fdd_jax.data.tables.files import frame_cells, read_cells
from fdd_jax.data.tables.header import UNNAMED, assign_roles, find_columns
from fdd_jax.errors import UserError

CHUNK_ROWS = 2**14
SAMPLE_BYTES = 2**27


@dataclass(frozen=True)
class Table:
    """A table's features. A large file is not held, but read again when its rows are needed."""

    columns: tuple[str, ...]
    label_column: str | None
    id_column: str | None
    ignored: list[str]
    sample: Cells  # Every row, or rows from all over a large file.
    vacant: np.ndarray  # The rows in which every feature is spelled as missing.
    reread: Callable[[], Iterator[Cells]] | None = None
    of_files: bool = False  # Whether each row is a text file, and its label the name of a folder.

    def chunks(self) -> Iterator[Cells]:
        return self.reread() if self.reread else self.sample.pieces(CHUNK_ROWS)


def read_table(path: str | Path, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """`columns` are the source's features, if it is not the source. The label and ID are then optional."""
    whole = Path(path).absolute()

    def stamp() -> Any:
        return whole.exists() and (whole.stat().st_size, whole.stat().st_mtime_ns)

    def reread() -> Iterator[Cells]:
        if stamp() != first_stamp:
            raise UserError(f"{path} changed while it was being read. Run the command again.")
        return (chunk.content.sample for chunk in stream_table(whole, options, columns))

    first_stamp, share, size, sample, facts = stamp(), 1.0, 0, [], []
    for chunk in stream_table(path, options, columns):
        facts.append((chunk.items, chunk.labels, chunk.label_type, chunk.content.vacant, chunk.annotations))
        sample.append(_thinned(chunk.content.sample, share))
        size += chunk.content.sample.values.nbytes
        while size * share > SAMPLE_BYTES:
            share /= 2
            for position, cells in enumerate(sample):
                sample[position] = _thinned(cells, share)
    items, labels, label_types, vacant, annotations = zip(*facts, strict=True)
    table = replace(chunk.content, sample=join(sample), vacant=np.concatenate(vacant))
    chunk = replace(
        chunk, content=replace(table, reread=reread if share < 1 else None), annotations=join(annotations)
    )
    names = list(chain(*items)) if table.id_column else range(len(table.vacant))
    # A chunk with no labels counts as text, which sorts last.
    return replace(chunk, items=names, labels=np.concatenate(labels), label_type=min(label_types))


def stream_table(path: str | Path, options: ReadOptions, columns: Sequence[str] = ()) -> Iterator[Dataset]:
    """The rows of `read_table` in consecutive chunks, holding one at a time."""
    wanted = columns or [name for name in (options.label, options.id_column) if name]
    runs = filter(len, map(_without_empty_rows, read_cells(Path(path), wanted, options)))
    roles, count = None, 0
    for cells in chain.from_iterable(join(some).pieces(CHUNK_ROWS) for some in batched(runs, 6)):
        roles = roles or assign_roles(cells, columns, is_file=True)
        _refuse_strays(cells, *roles[1:], is_source=not columns)
        yield _dataset(cells, count, *roles)
        count += len(cells)
    if not count:
        raise UserError(f"{path} has no rows of data. It needs a header and at least one row below it.")


def from_frame(frame: Any, name: str, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """Reads a frame. Every row is kept, and labels come only from a column that `options` names."""
    cells = frame_cells(frame, name, options)
    if 0 in cells.values.shape:
        raise UserError(f"{name} is empty: it has no rows or no columns. It needs at least one of each.")
    return _dataset(cells, 0, *assign_roles(cells, columns, is_file=False))


def _dataset(cells: Cells, start: int, features: list[str], label: str | None, key: str | None) -> Dataset:
    values = cells.values[label] if label else pa.nulls(len(cells))
    values = pc.utf8_normalize(cells.text(label), "NFC") if label and is_text(values) else values
    # Through Python's own values, since NumPy would turn integers beside a gap into floats.
    labels, label_type = stored_labels(values.to_pylist(), cells.origin)
    items = cells.text(key).to_pylist() if key else range(start, start + len(cells))
    roles: dict[str, Any] = {
        role: getattr(cells.options, role) for role in ("domain_column", "weight_column")
    }
    roles = {role: name and find_columns([name], cells).get(name) for role, name in roles.items()} | {
        "label": label
    }
    # A copy, since each column that the CSV reader made holds on to far more memory than it uses.
    held = cells.values.select([*filter(None, dict.fromkeys(roles.values()))]).combine_chunks()
    annotations = replace(cells, values=held)
    used, kept = {*features, key, *roles.values()}, replace(cells, values=cells.values.select(features))
    ignored = [name for name in cells.values.column_names if not (name in used or name.startswith(UNNAMED))]
    table = Table(tuple(features), label, key, ignored, kept, cells.vacant(features))
    options = replace(cells.options, id_column=key, **roles)
    return Dataset(cells.origin, "table", table, items, labels, label_type, options, annotations=annotations)


def _thinned(cells: Cells, share: float) -> Cells:
    """Steps of the golden ratio pick evenly, whatever period the rows have. A smaller share is a subset."""
    return cells.where(cells.rows * 0.6180339887498949 % 1 < share)


def _without_empty_rows(cells: Cells) -> Cells:
    """Drops the rows that hold nothing, or only dashes."""
    empty = np.ones(len(cells), bool)
    for column in cells.values.itercolumns():
        blank = column.is_null(nan_is_null=True).to_numpy()
        empty &= blank | (is_text(column) and matches(column.cast(pa.large_string()), r"^[\s\p{Z}-]*$"))
        if not empty.any():
            break
    return cells.where(~empty)


def _refuse_strays(cells: Cells, label: str | None, key: str | None, is_source: bool) -> None:
    """Refuses a header that is a row of data, values that have no header, and a row of totals."""
    names = cells.values.column_names
    named = [name for name in names if not name.startswith(UNNAMED)]
    numbers = all(re.fullmatch(r"[+-]?\d[\d.,eE+-]*", name) for name in named)
    if is_source and not (label or key) and numbers and named != list(map(str, range(len(named)))):
        raise UserError(f"{cells.origin} starts with a row of numbers. Add a header that names each column.")
    # Such values are a feature that would be lost, or a sign that rows and header are askew.
    for name in sorted(set(names[1:] if is_source else names[-1:]).difference(named, [key])):
        cells.refuse(name, matches(cells.text(name), "."), "has no name above it. Name or delete the column.")
    if len(cells) > 2 and names[0] != label and is_text(first := cells.values.column(0)):
        totals = matches(first.cast(pa.large_string()), r"(?i)^\s*(grand )?(totals?|sum|summe|gesamt):?\s*$")
        if totals[-1] and totals.sum() == 1:
            cells.refuse(names[0], totals, "starts a row of totals, which is not an item. Delete the row.")
