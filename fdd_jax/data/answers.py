"""The file of target labels that training may use: a sheet of `item,label` rows, or a labelled copy."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from fdd_jax.data.dataset import UNLABELLED, Dataset, ReadOptions
from fdd_jax.data.labels import identity, no_labels, positions_among
from fdd_jax.data.sources import read_data
from fdd_jax.data.tables.cells import MISSING, Cells, join
from fdd_jax.data.tables.files import TABLE_SUFFIXES, format_of, read_cells
from fdd_jax.data.tables.header import find_columns, loose
from fdd_jax.data.tables.numbers import parse_numbers
from fdd_jax.errors import UserError, first_few, nearest

# Follows the name of a feature that is itself called item or label, in a sheet.
FEATURE_MARK = " (feature)"


def item_names(target: Dataset) -> Sequence[str | int]:
    """What a sheet calls each item: as the predictions do, unless IDs repeat."""
    return target.items if len(set(target.items)) == len(target) else range(len(target))


def read_answers(name: str, target: Dataset, options: ReadOptions, classes: Sequence[str]) -> Dataset:
    """For a sheet, the target with the sheet's labels in place of its own. Otherwise the copy, as it is.

    Args:
        classes: The labels that are allowed. Without any, they are values.
    """
    path, features = Path(name).expanduser(), getattr(target.content, "columns", ())
    if path.is_file() and format_of(path) in TABLE_SUFFIXES and name != target.name:
        runs = list(read_cells(path, ["item", "label"], replace(options, encoding=_encoding(path, options))))
        if runs and (columns := _sheet_columns(cells := join(runs), features)):
            labels = _sheet_labels(cells, *columns, target, classes)
            return checked(
                replace(target, labels=labels, label_type="float", annotations=None), name, classes
            )
    return checked(target if name == target.name else read_data(name, options, features), name, classes)


def checked(answers: Dataset, name: str, classes: Sequence[str]) -> Dataset:
    """Refuses labels that training cannot use, and spells the others as the source does."""
    texts, first, inverse = np.unique(answers.labels.astype(str), return_index=True, return_inverse=True)
    places = (f"{name}, item {answers.items[row]}" for row in first.tolist())
    labels = [_answer(text, classes, place) for text, place in zip(texts.tolist(), places, strict=True)]
    if not any(labels):
        raise UserError(f"{name} gives no item a label. Fill in some, or train without it.")
    return replace(answers, labels=np.array(labels, object)[inverse])


def _encoding(path: Path, options: ReadOptions) -> str:
    """A sheet is written as UTF-8, but a spreadsheet saves it as it likes. A wrong guess fails to match."""
    content = path.read_bytes() if path.suffix.lower() == format_of(path) else b""
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return "utf-16"
    if content.decode(errors="ignore").encode() == content:
        return "utf-8"
    return "cp1252" if options.encoding == "utf-8" else options.encoding


def _sheet_columns(cells: Cells, features: Sequence[str]) -> tuple[str, str] | None:
    """The columns of items and labels, or None if this is no sheet."""
    names, options = cells.values.column_names, cells.options
    own = set(map(loose, features))
    is_copy = bool(own) and own <= set(map(loose, names)) and not any(FEATURE_MARK in name for name in names)

    def first(*wanted: str | None) -> str | None:
        usable = [name for name in wanted if name and not (is_copy and loose(name) in own)]
        return next(iter(find_columns(usable, cells).values()), None)

    item, label = first("item", options.id_column), first("label", options.label)
    if item and label:
        return item, label
    if (own and not is_copy) or (item and loose(item) == "item"):
        raise UserError(
            f"{cells.origin} needs the columns item and label, as `fdd sample` writes them, or else all of "
            f"the target's columns and its labels. Its columns are {first_few(map(repr, names), 20)}."
        )
    return None


def _sheet_labels(cells: Cells, item: str, label: str, target: Dataset, classes: Sequence[str]) -> np.ndarray:
    names, labels = list(map(str, item_names(target))), no_labels(len(target))
    exact, alike, first_rows = {name: row for row, name in enumerate(names)}, _by_core(names), {}
    texts = cells.text(label).to_pylist() if classes else _values(cells, label)
    for row, name, text in zip(cells.rows, cells.text(item).to_pylist(), texts, strict=True):
        where = f"{cells.origin}, row {row}"
        if (answer := _answer(text, classes, where)) == UNLABELLED:
            continue
        found = [exact[name]] if name in exact else alike[_core(name)]
        if len(found) != 1:
            raise UserError(
                f"{where}: {name!r} names no single item of {target.name}, whose items are "
                f"{first_few(names)}. Correct or delete the row. If a spreadsheet changed the names, have "
                "`fdd sample` write the sheet as .xlsx."
            )
        if labels[found[0]] not in (UNLABELLED, answer):
            raise UserError(
                f"{where} gives {name!r} the label {answer!r}, and row {first_rows[found[0]]} gives it "
                f"{labels[found[0]]!r}. Delete one of them."
            )
        labels[found[0]], first_rows[found[0]] = answer, row
    return labels


def _values(cells: Cells, label: str) -> list[str]:
    numbers = parse_numbers(cells, label)
    cells.refuse(
        label, numbers.other | np.isinf(numbers.values), "is not a finite number. Correct or empty it."
    )
    return list(map(repr, numbers.values.tolist()))


def _answer(text: str, classes: Sequence[str], where: str) -> str:
    """The class that `text` means, or no label."""
    if text in classes:
        return text
    if (position := positions_among([text], classes)[0]) >= 0:
        return classes[position]
    if text.lower() in MISSING:
        return UNLABELLED
    if not classes:
        return text
    if len(found := _by_core(classes)[_core(text)]) == 1:
        return classes[found[0]]
    if identity(text) == "-1":
        return UNLABELLED
    raise UserError(
        f"{where}: {text[:60]!r} is not one of the source's classes, which are {first_few(classes, 10)}. The "
        f"nearest is {nearest(text, classes)}. Correct it, or if it is a new class, leave the label empty or "
        "add items of that class to the source."
    )


def _by_core(texts: Sequence[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, text in enumerate(texts):
        positions[_core(text)].append(position)
    return positions


def _core(text: str) -> str:
    """What survives a spreadsheet, which drops leading zeros and may keep the apostrophe before a formula."""
    return re.sub(r"^\+?0*(?=\d+$)", "", identity(text.removeprefix("'").replace("\\", "/")))
