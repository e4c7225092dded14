"""Lists of images: text files with one `path label` line for each, and tables with a column of paths."""

import os
import re
import unicodedata
from dataclasses import replace
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from fdd_jax.data.dataset import UNLABELLED, Dataset, ReadOptions
from fdd_jax.data.image_files import (
    IMAGE_SUFFIXES,
    MAX_IMAGES,
    check_count,
    class_name,
    file_fault,
    image_set,
)
from fdd_jax.data.labels import SEVERAL_LABELS
from fdd_jax.data.tables import read_table
from fdd_jax.data.tables.cells import is_text, matches
from fdd_jax.data.tables.files import read_cells
from fdd_jax.data.tables.header import LABEL_NAMES, find_columns, loose
from fdd_jax.errors import UserError, first_few

MAX_LINE_LENGTH = 8192
_SUFFIX = "|".join(map(re.escape, IMAGE_SUFFIXES))
_IMAGE_PATH = rf"(?i)^[^:]*(:[\\/][^/].*)?({_SUFFIX})$"  # A drive's letter may have a colon, but no address.
# Paths and labels can both hold spaces, so the path ends at its last image suffix.
_PATH_AND_LABEL = re.compile(rf"""["']?(.*(?:{_SUFFIX}))["']?(?:[\s,;]+(.*))?""", re.IGNORECASE)


class _Entry(NamedTuple):
    line: int
    path: str
    label: str


def read_image_list(path: str | Path, options: ReadOptions | None = None) -> Dataset:
    """Reads a list in its own order, with its own labels.

    Relative paths start at `options.root`, or else at the list's folder. Another machine's absolute paths
    are found under `options.root` by dropping their leading folders.
    """
    options = options or ReadOptions()
    return _from_entries(_read_entries(path, options.encoding), path, options)


def is_image_list(path: Path, options: ReadOptions) -> bool:
    """Whether a text file starts with paths, where a table would have its header."""
    with path.open(encoding="latin-1") as file:
        lines = [line.strip("\ufeffï»¿ÿþ \t\n") for line in file.read(2**16).replace("\0", "").split("\n")]
    first = next((line for line in lines if line and not line.startswith("# ")), "")
    named = os.path.join(_root(path, options), first.rsplit(maxsplit=1)[0] if first else "")
    return bool(_PATH_AND_LABEL.fullmatch(first)) or os.path.exists(named)


def read_image_table(path: Path, options: ReadOptions) -> Dataset | None:
    """The images that a table lists, or None if it has no column of their paths."""
    asked = [name for name in (options.label, options.id_column, *options.ignore_columns) if name]
    first = next(read_cells(path, asked[:1], options), None)
    if first is None:
        return None
    first, names = next(first.pieces(100), first), first.values.column_names
    taken = find_columns([*asked, *options.column_kinds], first).values()
    texts = [
        name for name in names if names.count(name) == 1 and name not in taken and is_text(first.values[name])
    ]
    column = next(
        (name for name in texts if 2 * matches(first.text(name), _IMAGE_PATH).sum() > len(first)), None
    )
    # Many columns beside the names of images that are not here are features, which someone took from them.
    if not column or (
        len(names) > 12 and not (_root(path, options) / first.text(column)[0].as_py()).exists()
    ):
        return None
    usual = [name for name in names if loose(name) in LABEL_NAMES]
    label = options.label or (usual[0] if len(usual) == 1 else None)
    table = read_table(path, replace(options, label=label), [column])
    rows = (
        (row, file)
        for cells in table.content.chunks()
        for row, file in zip(cells.rows, cells.text(column).to_pylist(), strict=True)
    )
    entries = [
        _Entry(row, file.replace("\\", "/"), text)
        for (row, file), text in zip(rows, table.labels, strict=True)
    ]
    try:
        data = _from_entries(entries, path, replace(options, label=label))
    except UserError as error:
        raise UserError(f"{error} To learn from the other columns instead, set id_column={column}.") from None
    layout = f"The images are those in column {column!r}, and the labels are in {label!r}." if label else ""
    roles = {
        "label": table.options.label,
        "domain_column": table.options.domain_column,
        "weight_column": table.options.weight_column,
    }
    return replace(data, layout=layout, annotations=table.annotations, options=replace(data.options, **roles))


def _root(path: str | Path, options: ReadOptions) -> Path:
    return Path(options.root).expanduser() if options.root else Path(path).expanduser().parent


def _from_entries(entries: list[_Entry], path: str | Path, options: ReadOptions) -> Dataset:
    check_count(len(entries), path)
    root = _root(path, options)
    if not root.is_dir():
        raise UserError(f"root={options.root} is not a folder. Set root to the folder that holds the images.")
    items = [entry.path for entry in entries]
    if options.root:
        items = _without_foreign_prefix(items, root)
    files = [_as_stored(os.path.join(root.absolute(), item)) for item in items]
    faults = [
        f"line {entry.line}, {item} ({fault})"
        for entry, item, file in zip(entries, items, files, strict=True)
        if (fault := file_fault(file))
    ]
    if faults:
        raise UserError(
            f"Cannot read {len(faults)} of the {len(entries)} images in {path}: {first_few(faults)}. "
            f"Correct those lines, or set root to the folder that holds the images (now {root})."
        )
    labels = [entry.label for entry in entries]
    named = set(labels) - {UNLABELLED}
    numbered = bool(named) and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in named)
    return replace(image_set(path, files, items, labels, options), label_type="int" if numbered else "str")


def _read_entries(path: str | Path, encoding: str) -> list[_Entry]:
    try:
        with Path(path).expanduser().open(encoding=encoding) as file:
            lines = enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH + 1), ""), start=1)
            entries = (_parse(line, number, path) for number, line in lines)
            return list(islice(filter(None, entries), MAX_IMAGES + 1))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Give a list of images.") from error
    except (UnicodeError, LookupError) as error:
        raise UserError(
            f"Cannot read {path} as {encoding} text. Save it as UTF-8, or set encoding (cp1252, utf-16, ...)."
        ) from error


def _parse(line: str, number: int, path: str | Path) -> _Entry | None:
    if "\0" in line:
        raise UserError(f"{path}, line {number} is not text. Save the list as UTF-8, or set encoding=utf-16.")
    if len(line) > MAX_LINE_LENGTH:
        raise UserError(
            f"{path}, line {number} is over the limit of {MAX_LINE_LENGTH} characters. List one image a line."
        )
    # Joining lists leaves byte-order marks in the middle too.
    line = line.lstrip("\ufeff").strip()
    if not line or line.startswith("# "):
        return None
    if match := _PATH_AND_LABEL.fullmatch(line):
        file, label = match[1], (match[2] or UNLABELLED).strip("\"' \t,;")
    else:
        file, label = [*line.rsplit(maxsplit=1), UNLABELLED][:2]
    if re.fullmatch(r"[-.\d]+([\s,;]+[-.\d]+)+", label):
        raise UserError(f"{path}, line {number} ({label}) {SEVERAL_LABELS}")
    return _Entry(number, file.replace("\\", "/"), class_name(label))


def _without_foreign_prefix(paths: list[str], root: Path) -> list[str]:
    """Drops from absolute paths that are not on this machine the shortest prefix that puts them under `root`.

    One prefix serves the whole list: file names repeat between classes and domains, so matching each path
    on its own could put another image in the place of a missing one.
    """
    foreign = [path for path in paths if PureWindowsPath(path).root and not os.path.exists(_as_stored(path))]
    sample = foreign[:: len(foreign) // 100 + 1]
    prefixes = {
        path[: slash.end()]
        for path in sample
        for slash in re.finditer("/+", path)
        if os.path.isfile(_as_stored(os.path.join(root, path[slash.end() :])))
    }
    prefix, moved = min(prefixes, key=lambda text: (len(text), text), default=""), set(foreign)
    return [path.removeprefix(prefix) if path in moved else path for path in paths]


def _as_stored(path: str) -> str:
    """Accents are spelled in two ways, and a list from one system may name files on another."""
    if path.isascii():
        return path
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    utf8 = (os.fsdecode(spelling.encode(errors="surrogateescape")) for spelling in spellings)
    return next(filter(os.path.exists, utf8), path)
