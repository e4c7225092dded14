"""Labels are text everywhere inside the package. This turns them into text, class indices, and back."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from fdd_jax.data.dataset import UNLABELLED, Dataset, LabelType
from fdd_jax.errors import UserError, first_few

MAX_CLASSES = 10_000
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def no_labels(count: int) -> np.ndarray:
    return np.full(count, UNLABELLED, dtype=object)


def stored_labels(values: Any, name: str) -> tuple[np.ndarray, LabelType]:
    """Labels of any type as text, and the type they had. None and NaN mean unlabelled."""
    import pandas as pd

    codes, distinct = pd.factorize(values if hasattr(values, "dtype") else np.array(values, dtype=object))
    plain = [value.item() if isinstance(value, np.generic) else value for value in distinct]
    types = {type(value) for value in plain}
    if float in types and any(value in (np.inf, -np.inf) for value in plain):
        raise UserError(f"The labels of {name} include an infinite value. Give each item a class, or NaN.")
    label_type: LabelType = "str"
    if types == {bool}:
        label_type = "bool"
    elif types and types <= {int, float}:
        label_type = "float" if float in types else "int"
    # The code of a missing value is -1, which picks the last text.
    return np.array([*map(_label_text, plain), UNLABELLED], dtype=object)[codes], label_type


def find_classes(source: Dataset) -> list[str]:
    """The source's classes in natural order. Refuses labels that cannot train a classifier."""
    column = getattr(source.content, "label_column", None)
    where = f"Column {column!r} of {source.name}" if column else source.name
    spellings = {_identity(label): label for label in sorted(_distinct(source.labels), reverse=True)}
    numeric = all(_NUMBER.fullmatch(label) for label in spellings)
    classes = sorted(spellings.values(), key=_numeric_order if numeric else _natural_order)
    if not classes:
        raise UserError(f"{where} has no labels. The source needs labelled items of at least two classes.")
    if len(classes) == 1:
        raise UserError(f"{where} has only one class, {classes[0]!r}. The source needs at least two.")

    seldom_repeat = 2 * len(classes) > np.count_nonzero(source.labels != UNLABELLED)
    fractional = numeric and any(_value(label) % 1 for label in classes)
    if (fractional and (seldom_repeat or len(classes) > 20)) or (
        seldom_repeat and len(classes) > 50 and source.kind in ("table", "matrix")
    ):
        raise UserError(
            f"{where} holds {'continuous values' if numeric else 'values that seldom repeat'}, not classes: "
            f"{first_few(classes)}. Use labels that name classes, or group these values into ranges."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{where} has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Merge the rare ones."
        )
    return classes


def class_indices(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Each label's position in `classes`, or -1 where it is unlabelled or unknown."""
    positions = {_identity(name): position for position, name in enumerate(classes)}
    texts = np.asarray(labels).tolist()
    found = {label: positions.get(_identity(label), -1) for label in set(texts)}
    return np.fromiter(map(found.__getitem__, texts), np.int32, len(texts))


def unknown_labels(labels: np.ndarray, classes: Sequence[str]) -> list[str]:
    """The labels that name none of the classes."""
    known = set(map(_identity, classes))
    return sorted((label for label in _distinct(labels) if _identity(label) not in known), key=_natural_order)


def typed(classes: Sequence[str], label_type: LabelType) -> np.ndarray:
    """The classes in the type in which the labels were stored."""
    if label_type == "bool":
        return np.array([_identity(name) == "True" for name in classes])
    convert = {"str": str, "int": int, "float": float}[label_type]
    return np.array([convert(name) for name in classes])


def _label_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _distinct(labels: np.ndarray) -> set[str]:
    return set(np.asarray(labels).tolist()) - {UNLABELLED}


def _identity(label: str) -> str:
    """Undoes how programs respell a label: pandas writes 1 as 1.0 beside a gap, and Excel True as TRUE."""
    if label.lower() in ("true", "false"):
        return label.capitalize()
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


def _value(label: str) -> float:
    return float(label.replace(",", "."))


def _numeric_order(label: str) -> tuple:
    return _value(label), label


def _natural_order(label: str) -> tuple:
    parts = re.split(r"(\d{1,100})", label.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], label
