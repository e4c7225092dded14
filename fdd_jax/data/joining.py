"""Several sources as one `Dataset`, in which each item knows its source and its weight."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from fdd_jax.data.arrays import OpenEndedMatrix
from fdd_jax.data.dataset import UNLABELLED, Dataset
from fdd_jax.data.decoding import resize_pixels
from fdd_jax.data.tables import Table
from fdd_jax.data.tables.cells import Cells, matches
from fdd_jax.data.tables.header import NEEDS_FEATURES, find_columns
from fdd_jax.data.tables.numbers import parse_numbers
from fdd_jax.data.values import row_weights
from fdd_jax.errors import UserError

logger = logging.getLogger(__name__)
_FORMS = {
    "image_files": "image files",
    "pixels": "an array of images",
    "table": "a table",
    "matrix": "a matrix",
}


def join_sources(sources: Sequence[Dataset]) -> Dataset:
    """Items of weight 0 are left out here, so that they decide nothing, not even a scale or a class."""
    members = [_with_sites(_weighted(data)) for data in sources]
    first, names = members[0], _short_names([data.name for data in members])
    if len(members) == 1:
        return first
    for data in members:
        if data.kind != first.kind:
            forms = f"{first.name} holds {_FORMS[first.kind]}, and {data.name} {_FORMS[data.kind]}"
            raise UserError(f"{forms}. Give all sources in the same form.")
        if (data.labels == UNLABELLED).all() and (first.labels != UNLABELLED).any():
            column = f" in a column {first.options.label!r}" if first.options.label else ""
            raise UserError(
                f"{data.name} has no labels{column}. Every source needs them; the target comes last."
            )
        if (data.weights is None) != (first.weights is None):
            raise UserError(
                f"{data.name} has no column {first.options.weight_column!r}. Every source needs it."
            )
    items = list(chain(*(data.items for data in members)))
    types = {data.label_type for data in members}
    sites = [
        np.full(len(data), name, object) if data.sites is None else data.sites
        for data, name in zip(members, names, strict=True)
    ]
    join = {"table": _tables, "matrix": _matrices, "pixels": _pixels, "image_files": _files}[first.kind]
    return replace(
        first,
        name=" and ".join(data.name for data in members),
        content=join(members),
        items=items,
        labels=np.concatenate([data.labels.astype(object) for data in members]),
        label_type="float" if types == {"int", "float"} else first.label_type if len(types) == 1 else "str",
        annotations=None,
        sites=np.concatenate(sites),
        weights=None if first.weights is None else np.concatenate([data.weights for data in members]),  # type: ignore[misc]
        members=tuple(members),
    )


def _short_names(paths: list[str]) -> list[str]:
    if len(set(paths)) < len(paths):
        raise UserError(f"{max(paths, key=paths.count)} is given as a source twice. Give each once.")
    tails = ([str(Path(*Path(path).parts[-count:])) for path in paths] for count in (1, 2))
    return next((names for names in tails if len(set(names)) == len(names)), paths)


def _with_sites(data: Dataset) -> Dataset:
    if (column := data.options.domain_column) is None or data.annotations is None:
        return data
    if (in_target := matches(data.annotations.text(column), r"^-\d+([.,]0+)?$")).any():
        if in_target.all():
            raise UserError(
                f"Column {column!r} of {data.name} is negative in every row, which marks the target."
            )
        logger.warning(
            "%s rows of %s are left out, as a negative number in %r marks the target. Give them as TARGET.",
            f"{in_target.sum():,}",
            data.name,
            column,
        )
        data = _only(data, ~in_target)
    sites = data.annotations.text(column).to_numpy()
    problem = "names no source. Give one for each labelled item, or leave domain_column out."
    data.annotations.refuse(column, (sites == "") & (data.labels != UNLABELLED), problem)
    return replace(data, sites=sites)


def _weighted(data: Dataset) -> Dataset:
    if (weights := row_weights(data)) is None:
        return data
    if not weights.any():
        raise UserError(f"Every weight in {data.name} is zero. At least some items must count.")
    return _only(replace(data, weights=weights), weights > 0)


def _only(data: Dataset, keep: np.ndarray) -> Dataset:
    """Some of the rows of a table, or of the images that it lists."""
    if keep.all():
        return data
    kept, listed = data.annotations.where(keep), data.kind != "table"
    return replace(
        data,
        content=list(compress(data.content, keep)) if listed else _rows_of(data.content, keep, kept.rows),
        items=list(compress(data.items, keep)),
        labels=data.labels[keep],
        annotations=kept,
        weights=None if data.weights is None else data.weights[keep],
    )


def _rows_of(table: Table, keep: np.ndarray, numbers: np.ndarray) -> Table:
    def kept(cells: Cells) -> Cells:
        return cells.where(np.isin(cells.rows, numbers))

    reread = (lambda: filter(len, map(kept, table.chunks()))) if table.reread else None
    return replace(table, sample=kept(table.sample), vacant=table.vacant[keep], reread=reread)


def _tables(members: Sequence[Dataset]) -> Table:
    """Meanings are decided from a sample of all the files. Each file is then read by its own rules."""
    tables: list[Table] = [data.content for data in members]
    samples, columns = [table.sample for table in tables], tables[0].columns
    found = [find_columns(columns, cells, NEEDS_FEATURES) for cells in samples]
    values = {name: _column(samples, [own[name] for own in found]) for name in columns}
    rows = np.concatenate(
        [cells.rows.astype(np.dtypes.StringDType()) + f" of {Path(cells.origin).name}" for cells in samples]
    )
    sample = replace(samples[0], origin="The sources", values=pa.table(values), rows=rows)
    return replace(
        tables[0],
        sample=sample,
        vacant=np.concatenate([table.vacant for table in tables]),
        reread=lambda: chain.from_iterable(table.chunks() for table in tables),
    )


def _column(samples: Sequence[Cells], names: Sequence[str]) -> pa.ChunkedArray:
    pairs = list(zip(samples, names, strict=True))
    parts = [cells.values[name] for cells, name in pairs]
    forms = {
        (cells.values[name].type, cells.separator, bool(cells.values.field(name).metadata))
        for cells, name in pairs
    }
    if len(forms) > 1 or any(stored for *_, stored in forms):
        # Files of different kinds may write the same number in different ways.
        categorical = any(pa.types.is_dictionary(part.type) for part in parts)
        numbers = [] if categorical else [parse_numbers(*pair) for pair in pairs]
        if numbers and not any(each.other.any() or each.unit for each in numbers):
            return pa.chunked_array([pa.array(each.values, from_pandas=True) for each in numbers])
        parts = [
            cells.text(name).dictionary_encode() if categorical else cells.text(name) for cells, name in pairs
        ]
    return pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)


def _matrices(members: Sequence[Dataset]) -> Any:
    first, matrices = members[0], [data.content for data in members]
    if all(isinstance(matrix, OpenEndedMatrix) for matrix in matrices):
        width = max(matrix.shape[1] for matrix in matrices)
        wide = [sparse.csr_array((x.data, x.indices, x.indptr), (x.shape[0], width)) for x in matrices]
        return OpenEndedMatrix(sparse.vstack(wide, format="csr"))
    for data in members:
        if (data.content.shape[1], data.channels) != (first.content.shape[1], first.channels):
            raise UserError(
                f"{data.name} has {data.content.shape[1]} features, and {first.name} has "
                f"{first.content.shape[1]}. Give all sources the same features and channels."
            )
    if any(map(sparse.issparse, matrices)):
        return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
    return np.concatenate(matrices)


def _pixels(members: Sequence[Dataset]) -> np.ndarray:
    stacks = [data.content for data in members]
    if len({stack.shape[1:] for stack in stacks}) > 1:
        height, width, channels = np.max([stack.shape[1:] for stack in stacks], axis=0).tolist()
        stacks = [resize_pixels(stack, max(height, width), channels) for stack in stacks]
    return np.concatenate(stacks)


def _files(members: Sequence[Dataset]) -> list[str]:
    return [file for data in members for file in data.content]
