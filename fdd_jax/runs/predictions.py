"""Predictions as a file. Its suffix picks the format."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from fdd_jax.errors import UserError
from fdd_jax.files import replacing

VALUES = ("value", "low", "high")
_FORMULA = re.compile(r"\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]")


def as_text(cell: str) -> str:
    """Puts an apostrophe before what a spreadsheet would run as a formula. Numbers such as -1 are safe."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def prediction_columns(
    items: Sequence[str | int],
    predicted: np.ndarray,
    blank: np.ndarray,
    classes: Sequence[Any],
    unfamiliar: np.ndarray | None = None,
    every_class: bool = False,
) -> pa.Table:
    """With no `classes`, it is a regression. A `blank` item, which has no feature, gets empty cells."""
    columns = {"item": pa.array(items)}
    if classes:
        columns["label"] = pa.array(classes).take(pa.array(predicted.argmax(axis=1), mask=blank))
        numbers = {"confidence": predicted.max(axis=1)}
        numbers |= {f"p_{name}": predicted[:, at] for at, name in enumerate(classes) if every_class}
        numbers |= {} if unfamiliar is None else {"unfamiliar": unfamiliar}
    else:
        numbers = dict(zip(VALUES, predicted.T, strict=True))
    return pa.table(
        columns | {name: pa.array(each, pa.float64(), mask=blank) for name, each in numbers.items()}
    )


def require_format(out: Path) -> str:
    if (suffix := out.suffix.lower()) not in FORMATS:
        raise UserError(f"--out {out} must end in one of {', '.join(FORMATS)}, which picks its format.")
    return suffix


def write_predictions(path: Path, parts: Iterable[pa.Table]) -> int:
    """Writes consecutive parts, one at a time, and returns the number of rows."""
    sizes: list[int] = []

    def counted(part: pa.Table) -> pa.Table:
        sizes.append(len(part))
        return part

    with replacing(path) as unfinished:
        FORMATS[path.suffix.lower()](unfinished, map(counted, parts))
    return sum(sizes)


def _write_delimited(path: Path, parts: Iterator[pa.Table], separator: str) -> None:
    def texts(name: str, column: pa.ChunkedArray) -> Iterable[Any]:
        if pa.types.is_floating(column.type):
            form = ".10g" if name in VALUES else ".6f"
            return ("" if value is None else format(value, form) for value in column.to_pylist())
        if pa.types.is_integer(column.type):
            return column.to_pylist()
        coded = column.combine_chunks().dictionary_encode(null_encoding="encode")
        guarded = [as_text(text or "") for text in coded.dictionary.to_pylist()]
        return np.array(guarded, object)[coded.indices.to_numpy()]

    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, lineterminator="\n")
        for number, part in enumerate(parts):
            writer.writerows([part.column_names] * (number == 0))
            for start in range(0, len(part), 2**14):
                writer.writerows(
                    zip(*map(texts, part.column_names, part.slice(start, 2**14).columns), strict=True)
                )


def _write_parquet(path: Path, parts: Iterator[pa.Table]) -> None:
    from pyarrow import parquet

    first = next(parts)
    with parquet.ParquetWriter(path, first.schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)


def _write_workbook(path: Path, parts: Iterator[pa.Table]) -> None:
    import xlsxwriter

    settings = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, xlsxwriter.Workbook(file, settings) as book:
        sheet, first = book.add_worksheet("predictions"), next(parts)
        # Unlike `write_row`, this never takes text such as {=1} for a formula.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        rows = (row for part in chain([first], parts) for row in zip(*part.to_pydict().values(), strict=True))
        for number, row in enumerate(chain([first.column_names], rows)):
            if sheet.write_row(number, 0, row):
                raise UserError(
                    f"A sheet has no room for row {number + 1:,}. Write .parquet or .csv instead."
                )


FORMATS: dict[str, Callable[[Path, Iterator[pa.Table]], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
