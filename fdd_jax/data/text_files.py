"""Folders of .txt files, with or without a subfolder for each class."""

import codecs
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from fdd_jax.data.dataset import ColumnKind, Dataset, ReadOptions
from fdd_jax.data.image_files import IMAGE_SUFFIXES, class_folders, class_name, printable, walk
from fdd_jax.data.tables import from_frame
from fdd_jax.errors import UserError, first_few

MAX_FILES = 1_000_000
MAX_FILE_BYTES = 2**24
COLUMN = "text"
_SUFFIXES = (".txt",)


def holds_texts(folder: Path, tables: int) -> bool:
    """Text files beside images, or beside as many `tables`, are only notes or captions."""
    return not any(walk(folder, IMAGE_SUFFIXES)) and any(islice(walk(folder, _SUFFIXES), tables, None))


def read_text_folder(folder: Path, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """A table with one column of free text, sorted by relative path. Classes are found as for images.

    Args:
        columns: The source's features. If it has only one, the texts take its name.
    """
    if len(columns) > 1:
        raise UserError(
            f"{folder} holds only texts, but the source has the columns {first_few(columns)}. "
            "Give a table with those columns, or train with all but the text in ignore_columns."
        )
    items = sorted(islice(walk(folder, _SUFFIXES), MAX_FILES + 1))
    if len(items) > MAX_FILES:
        raise UserError(f"{folder} holds more than the limit of {MAX_FILES:,} texts. Use a part of it.")
    column = columns[0] if columns else COLUMN
    kinds: dict[str, ColumnKind] = {column: "text"}
    texts = pa.array([_read(folder / item, options.encoding) for item in items], pa.large_string())
    # The label and ID columns of a source table mean nothing in a folder.
    data = from_frame(pa.table({column: texts}), str(folder), ReadOptions(column_kinds=kinds), columns)
    names, sites, layout = class_folders(items, folder, options.class_depth)
    return replace(
        data,
        content=replace(data.content, of_files=True),
        items=list(map(printable, items)),
        labels=np.array(list(map(class_name, names))),
        options=replace(options, column_kinds=kinds),
        layout=layout,
        annotations=None,
        sites=sites,
    )


def _read(path: Path, encoding: str) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(
                f"{path} is not a file of at most {MAX_FILE_BYTES // 2**20} MiB. Shorten or remove it."
            )
        content = path.read_bytes()
        # Notepad marks its files, each of which may have been saved in another way.
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            encoding = "utf-16"
        elif content.startswith(codecs.BOM_UTF8):
            encoding = "utf-8-sig"
        text = content.decode(encoding)
        if "\0" in text:
            raise UnicodeError
        return text.replace("\r\n", "\n")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Fix or remove it.") from error
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"Cannot read {path} as {encoding} text. Save it as UTF-8, "
            "or set encoding, such as encoding=cp1252."
        ) from error
