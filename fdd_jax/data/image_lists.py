"""Text files with one `path label` line for each image."""

import os
import re
import unicodedata
from itertools import islice
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from fdd_jax.data.dataset import UNLABELLED, Dataset, ReadOptions
from fdd_jax.data.image_files import IMAGE_SUFFIXES, MAX_IMAGES, check_count, class_name, file_fault
from fdd_jax.errors import UserError, first_few

MAX_LINE_LENGTH = 8192
# Paths and labels can both hold spaces, so the path ends at its last image suffix.
_PATH_AND_LABEL = re.compile(
    rf"""["']?(.*(?:{"|".join(map(re.escape, IMAGE_SUFFIXES))}))["']?(?:[\s,;]+(.*))?""", re.IGNORECASE
)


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
    entries = _read_entries(path, options.encoding)
    check_count(len(entries), path)
    root = Path(options.root).expanduser() if options.root else Path(path).expanduser().parent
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
    return Dataset(str(path), "image_files", files, items, np.array(labels), "int" if numbered else "str")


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
        raise UserError(f"{path}, line {number} has several labels ({label}). Give each image one.")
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
