"""Files and frames, as runs of cells under a header."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import python_calamine as calamine
from pyarrow import csv as arrow_csv

from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.tables.cells import STORED, Cells
from fdd_jax.data.tables.header import Header, find_header
from fdd_jax.errors import UserError

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_TYPED = (".parquet", ".pq", ".feather", ".arrow", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *_WORKBOOKS, *_TYPED)
MAX_ROW_BYTES = 2**21
PREVIEW_ROWS = 50
Runs = Iterator[tuple[pa.Table, np.ndarray, str]]  # The values, rows and separator of `Cells`.


def format_of(path: Path) -> str:
    """The suffix that names the format, before any that names a compression."""
    return Path(path.stem if path.suffix.lower() in COMPRESSIONS else path.name).suffix.lower()


def read_cells(path: Path, wanted: Sequence[str], options: ReadOptions) -> Iterator[Cells]:
    """The rows below the header, which is the first row that holds the `wanted` names."""
    readers = dict.fromkeys(_WORKBOOKS, _workbook) | dict.fromkeys(_TYPED, _typed)
    try:
        if path.stat().st_size == 0:
            raise UserError(f"{path} is empty. Save or export it again.")
        for values, rows, separator in readers.get(format_of(path), _delimited)(path, wanted, options):
            yield Cells(str(path), values, rows, options, separator)
    except UserError:
        raise
    except (OSError, ValueError, pa.ArrowException, calamine.CalamineError) as error:
        fault = f"{getattr(error, 'strerror', None) or error}. Check the path, or save the file again"
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            fault = f"it is not {options.encoding} text. Set encoding, such as encoding=cp1252 or utf-16"
        elif format_of(path) in (".jsonl", ".ndjson") and isinstance(error, ValueError):
            fault = f"{error}. Each line must hold one JSON object, with no array or comment around them"
        elif "straddl" in str(error):
            fault = f"a row is past the limit of {MAX_ROW_BYTES // 2**20} MiB. Shorten it, or close its quote"
        raise UserError(f"Cannot read {path}: {fault}.") from error


def frame_cells(frame: Any, name: str, options: ReadOptions) -> Cells:
    """Any frame that Narwhals knows, such as those of pandas, Polars and Arrow."""
    import narwhals as nw

    def stored(column: nw.Series) -> pa.Array:
        with suppress(pa.ArrowException, TypeError, OverflowError):
            values = column.to_arrow()
            if not isinstance(getattr(values.type, "value_type", None), pa.BaseExtensionType):
                return values
        # Mixed types, or ones that Arrow cannot spell, such as the intervals of `pandas.cut`.
        text = pa.array("" if gap else str(cell) for cell, gap in zip(column, column.is_null(), strict=True))
        return text.dictionary_encode() if column.dtype in (nw.Categorical, nw.Enum) else text

    try:
        whole = nw.from_native(frame).lazy().collect()
    except nw.exceptions.DuplicateError as error:
        raise UserError(f"{name} has more than one column of the same name. Rename them. {error}") from error
    values = pa.table(list(map(stored, whole.iter_columns())), [str(c).strip() for c in whole.columns])
    return Cells(name, values, np.arange(len(values)), options)


def _typed(path: Path, wanted: Sequence[str], options: ReadOptions) -> Runs:
    from pyarrow import parquet

    if format_of(path) in (".parquet", ".pq"):
        file = parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16)
        batches = file.iter_batches(1 + 2**18 // max(64, file.metadata.num_columns))
    elif format_of(path) in (".feather", ".arrow"):
        batches = pa.ipc.open_file(pa.memory_map(str(path))).read_all().to_batches(4096)
    else:
        import pandas as pd  # Arrow's own reader refuses the NaN that Python writes, and mixed types.

        text = io.StringIO("".join(_lines(path, "utf-8")))
        frame = pd.read_json(text, lines=True, dtype=False, precise_float=True)
        batches = frame_cells(frame, str(path), options).values.to_batches()
    start = 0
    for batch in batches:
        yield pa.table(batch), np.arange(start, start := start + len(batch)), ","


def _workbook(path: Path, wanted: Sequence[str], options: ReadOptions) -> Runs:
    def texts(values: Sequence[Any]) -> list[str]:
        # A workbook stores every number as a float.
        return [str(value).removesuffix(".0") if isinstance(value, float) else str(value) for value in values]

    with calamine.CalamineWorkbook.from_path(path) as book:
        shown = [s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in shown)
        grids = (sheet.to_python(skip_empty_area=False) or [[]] for sheet in sheets)
        layouts = ((find_header(list(map(texts, rows[:PREVIEW_ROWS])), wanted), rows) for rows in grids)
        header, rows = max(layouts, key=lambda layout: layout[0].fit[:3])
    columns = list(zip(*rows[header.row + 1 :], strict=True))
    # Where a column stores a fraction, its point is a decimal mark beyond doubt.
    notes = [STORED if any(isinstance(v, float) and v % 1 for v in column) else None for column in columns]
    fields = [
        pa.field(name, pa.string(), metadata=note) for name, note in zip(header.names, notes, strict=False)
    ]
    values = pa.table(list(map(texts, columns)), schema=pa.schema(fields))
    yield values, np.arange(len(values)) + header.row + 2, ";"


def _delimited(path: Path, wanted: Sequence[str], options: ReadOptions) -> Runs:
    try:
        codec = codecs.lookup(options.encoding).name.removesuffix("-sig")
    except LookupError:
        raise UserError(f"Unknown encoding {options.encoding!r}. Use a name such as cp1252.") from None
    lines = list(islice(_lines(path, codec), 2 * PREVIEW_ROWS))
    # In order of preference: commas also turn up inside the cells of the first two.
    layouts = [_layout(lines, separator, wanted) for separator in "\t;,|"]
    (_, header_row, names), header_line, separator = max(layouts, key=lambda layout: layout[0].fit)
    if not names or header_line == len(lines):
        return
    ragged: list[arrow_csv.InvalidRow] = []
    block = max(MAX_ROW_BYTES, 1024 * len(names))
    reading = arrow_csv.ReadOptions(use_threads=False, block_size=block, encoding=codec)
    reading.skip_rows, reading.column_names = header_line, names
    parsing = arrow_csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False)
    parsing.invalid_row_handler = lambda row: ragged.append(row) or "skip"  # type: ignore[func-returns-value]
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
    count, check_quotes = 0, cache(lambda: _check_quotes(path, codec, separator))
    with arrow_csv.open_csv(_bytes(path), reading, parsing, as_text) as reader:
        for batch in reader:
            if any(b"\n" in column.buffers()[2].to_pybytes() for column in batch):
                check_quotes()
            rows = np.arange(count, count := count + len(batch))
            gaps = [row.number - header_line - 1 - earlier for earlier, row in enumerate(ragged)]
            if any(row.text.replace(separator, "").strip() for row in ragged):
                break
            yield pa.table(batch), rows + np.searchsorted(gaps, rows, "right") + header_row + 1, separator
    for row in (row for row in ragged if row.text.replace(separator, "").strip()):
        check_quotes()
        raise UserError(
            f"{path}, row {row.number - header_line + header_row}: {row.text[:60]!r} has "
            f"{row.actual_columns} cells where the table has {len(names)}. Complete or delete the row, and "
            f"put quotes around any cell that holds {separator!r}."
        )


def _bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, COMPRESSIONS.get(path.suffix.lower()))


def _lines(path: Path, codec: str) -> Iterator[str]:
    with io.TextIOWrapper(_bytes(path), "utf-8-sig" if codec == "utf-8" else codec) as file:
        yield from file


def _layout(lines: list[str], separator: str, wanted: Sequence[str]) -> tuple[Header, int, str]:
    """The header that a separator gives, and its last line. Rows count from 1."""
    reader, rows = csv.reader(lines, delimiter=separator), {0: list[str]()}
    with suppress(csv.Error):  # A very long cell ends the preview.
        rows.update((reader.line_num, row) for row in reader)
    header = find_header(list(rows.values()), wanted)
    return header, list(rows)[header.row], separator


def _check_quotes(path: Path, codec: str, separator: str) -> None:
    """A cell of several lines is either meant, or made of the rows that a stray quote swallowed."""
    shorten = partial(re.compile(f'[^"{separator}\n]+').sub, lambda text: "x" if text[0].strip() else "")
    lines = (shorten(line) if '"' in line else "" for line in _lines(path, codec))
    reader, sound = csv.reader(lines, delimiter=separator, strict=True), 0
    try:
        for _ in reader:
            sound = reader.line_num
    except csv.Error:
        fault = "a cell opens with a quote and does not close with one. Remove the quote, or double it"
        raise UserError(f"{path}, line {sound + 1}: {fault} inside a pair of quotes.") from None
