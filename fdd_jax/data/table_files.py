"""Delimited text, workbooks, Parquet and frames, as runs of cells under a header."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from fdd_jax.data.cells import Cells
from fdd_jax.data.table_header import PREVIEW_ROWS, column_names, extent, find_header, header_fit
from fdd_jax.errors import UserError

DELIMITED_SUFFIXES = (".csv", ".tsv")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
MAX_ROW_BYTES = 2**21
# In order of preference: commas also turn up inside the cells of the first two.
_SEPARATORS = "\t;,|"


def read_cells(path: Path, wanted: Sequence[str], encoding: str) -> Iterator[Cells]:
    """The rows below the header, which is the first row that holds the `wanted` names."""
    try:
        if path.stat().st_size == 0:
            raise UserError(f"{path} is empty. Save or export it again.")
        if path.suffix.lower() in WORKBOOK_SUFFIXES:
            yield from _workbook(path, wanted)
        elif path.suffix.lower() in PARQUET_SUFFIXES:
            yield from _parquet(path)
        else:
            yield from _delimited(path, wanted, encoding)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}. Check the path and file.") from error
    except (UnicodeError, pa.ArrowException) as error:
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise UserError(
                f"{path} is not {encoding} text. Set encoding to the one it has, such as encoding=cp1252 "
                "or encoding=utf-16, or save it as CSV UTF-8."
            ) from error
        if "straddl" in str(error):
            raise UserError(
                f"{path} has a row past the limit of {MAX_ROW_BYTES // 2**20} MiB, or a quote that is never "
                "closed. Shorten the row, or close the quote."
            ) from error
        raise UserError(f"Cannot read {path}: {error} Save or export it again.") from error


def frame_cells(frame: Any, name: str) -> Cells:
    names = [str(column).strip() for column in frame.columns]
    columns = [_frame_column(series) for _, series in frame.items()]
    return Cells(name, pa.table(columns, names=names), np.arange(len(frame)))


def _frame_column(series: Any) -> pa.Array:
    if series.dtype.name == "category" and series.cat.categories.dtype.kind == "O":
        series = series.cat.rename_categories(str)  # Such as the intervals of `pandas.cut`.
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        # Mixed types, or one that Arrow lacks.
        return pa.array(["" if gap else str(cell) for cell, gap in zip(series, series.isna(), strict=True)])


def _parquet(path: Path) -> Iterator[Cells]:
    from pyarrow import parquet

    start = 0
    with parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        for batch in file.iter_batches(4096):
            yield Cells(str(path), pa.table(batch), np.arange(start, start + len(batch)))
            start += len(batch)


def _workbook(path: Path, wanted: Sequence[str]) -> Iterator[Cells]:
    import python_calamine as calamine

    def fit(sheet: list[list[Any]]) -> tuple:
        top = _top(sheet)
        return header_fit(top[find_header(top, wanted)], wanted)

    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
            sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
            grids = (sheet.to_python(skip_empty_area=False) for sheet in sheets)
            rows = max(filter(None, grids), key=fit, default=None)
    except calamine.CalamineError as error:
        raise UserError(f"Cannot read {path} as a workbook: {error}. Save or export it again.") from error
    if rows is None:
        return
    position = find_header(_top(rows), wanted)
    names = column_names(_top(rows)[position], len(rows[0]))
    for start in range(position + 1, len(rows), 4096):
        run = rows[start : start + 4096]
        columns = [pa.array(map(_cell_text, column), pa.string()) for column in zip(*run, strict=True)]
        yield Cells(str(path), pa.table(columns, names=names), np.arange(len(run)) + start + 1)


def _top(sheet: list[list[Any]]) -> list[list[str]]:
    return [list(map(_cell_text, row)) for row in sheet[:PREVIEW_ROWS]]


def _cell_text(value: object) -> str:
    # A workbook stores every number as a float.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _delimited(path: Path, wanted: Sequence[str], encoding: str) -> Iterator[Cells]:
    try:
        codec = codecs.lookup(encoding).name.removesuffix("-sig")
    except LookupError:
        raise UserError(f"Unknown encoding {encoding!r}. Use a name such as utf-8 or cp1252.") from None
    lines = list(islice(_lines(path, codec), 2 * PREVIEW_ROWS))
    if not any(map(str.strip, lines)):
        return
    _, separator, names, header_row, header_line = max(
        (_layout(lines, separator, wanted) for separator in _SEPARATORS), key=lambda layout: layout[0]
    )
    if header_line == len(lines):
        return
    ragged: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    def refuse_ragged() -> None:
        for row in ragged:
            if row.text.replace(separator, "").strip():
                _check_quotes(path, codec, separator)
                raise UserError(
                    f"{path}, row {row.number - header_line + header_row}: {row.text[:60]!r} has "
                    f"{row.actual_columns} cells where the table has {len(names)}. Complete or delete the "
                    f"row, and put quotes around any cell that holds {separator!r}."
                )

    reader = pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(
            encoding=codec,
            skip_rows=header_line,
            column_names=names,
            use_threads=False,
            block_size=max(MAX_ROW_BYTES, 1024 * len(names)),
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    count, quotes_checked = 0, False
    with reader:
        for batch in reader:
            refuse_ragged()
            if not quotes_checked and any(b"\n" in column.buffers()[2].to_pybytes() for column in batch):
                _check_quotes(path, codec, separator)
                quotes_checked = True
            rows = np.arange(count, count + len(batch))
            gaps = [row.number - header_line - 1 - earlier for earlier, row in enumerate(ragged)]
            rows += np.searchsorted(gaps, rows, side="right") + header_row + 1
            yield Cells(str(path), pa.table(batch), rows, decimal_comma=separator == ";")
            count += len(batch)
    refuse_ragged()


def _lines(path: Path, codec: str) -> Iterator[str]:
    with path.open(encoding="utf-8-sig" if codec == "utf-8" else codec) as file:
        yield from file


def _layout(lines: Iterable[str], separator: str, wanted: Sequence[str]) -> tuple:
    """How well a separator fits the first lines, the names it gives, and the header's row and last line."""
    reader = csv.reader(lines, delimiter=separator)
    rows, ends = [[""]], [0]
    with suppress(csv.Error):  # A very long cell ends the preview.
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    position = find_header(rows, wanted)
    header = rows[position]
    widths = Counter(len(row) for row in rows[position + 1 :] if extent(row))
    usual = max(widths, key=widths.__getitem__, default=len(header))
    fit = (*header_fit(header, wanted), widths[len(header)])
    return fit, separator, column_names(header, max(usual, extent(header))), position, ends[position]


def _check_quotes(path: Path, codec: str, separator: str) -> None:
    """A cell of several lines is either meant, or made of the rows that a stray quote swallowed."""
    plain = re.compile(f'[^"{separator}\n]+')
    numbers: list[int] = []

    def quoted_lines() -> Iterator[str]:
        for number, line in enumerate(_lines(path, codec), 1):
            if '"' in line:
                numbers.append(number)
                yield plain.sub(lambda text: "x" if text[0].strip() else "", line)

    try:
        for _ in csv.reader(quoted_lines(), delimiter=separator, strict=True):
            numbers.clear()
    except csv.Error:
        raise UserError(
            f"{path}, line {numbers[0]}: a cell opens with a quote and does not close with one. Remove the "
            "quote, or put the cell in quotes and double those inside it."
        ) from None
