"""Labels are text everywhere inside the package. This turns them into text, class indices, and back."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from fdd_jax.data.dataset import UNLABELLED, Dataset, LabelType
from fdd_jax.errors import UserError, first_few

MAX_CLASSES = 10_000
SEVERAL_LABELS = (
    "gives several labels to an item, which is not supported. Keep one label for each item, or train one "
    "model for each label."
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.IGNORECASE)


def no_labels(count: int) -> np.ndarray:
    return np.full(count, UNLABELLED, dtype=object)


def stored_labels(values: Any, name: str) -> tuple[np.ndarray, LabelType]:
    """Labels of any type as text, and the type they had. None and NaN mean unlabelled."""
    import pandas as pd

    try:
        codes, distinct = pd.factorize(values if hasattr(values, "dtype") else np.fromiter(values, object))
    except TypeError as error:  # Lists and sets cannot be hashed.
        raise UserError(f"{name} {SEVERAL_LABELS}") from error
    plain = [value.item() if isinstance(value, np.generic) else value for value in distinct]
    types = {type(value) for value in plain}
    if float in types and any(value in (np.inf, -np.inf) for value in plain):
        raise UserError(f"The labels of {name} include an infinite value. Give each item a label, or NaN.")
    label_type: LabelType = "str"
    if types == {bool}:
        label_type = "bool"
    elif types and types <= {int, float}:
        label_type = "float" if float in types else "int"
    # The code of a missing value is -1, which picks the last text.
    return np.array([*map(_label_text, plain), UNLABELLED], dtype=object)[codes], label_type


def find_classes(source: Dataset, declared: bool = False) -> list[str]:
    """The source's classes in natural order. Refuses labels that cannot train a classifier.

    Args:
        declared: Whether the user has said that the labels are classes, however they look.
    """
    where = label_place(source)
    tally = Counter(label for label in source.labels.tolist() if label != UNLABELLED)
    counts = merge_spellings(tally, source.options.keep_case)
    numeric = all(_NUMBER.fullmatch(label) for label in counts)
    classes = sorted(counts, key=_numeric_order if numeric else _natural_order)
    classes = _settle_minus_one(classes, source.options.minus_one, where)
    if not classes:
        raise UserError(f"{where} has no labels. The source needs labelled items of at least two classes.")
    if len(classes) == 1:
        raise UserError(f"{where} has only one class, {classes[0]!r}. The source needs at least two.")
    if len(classes) > MAX_CLASSES and (declared or len(tally) < tally.total() / 2):
        raise UserError(
            f"{where} has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. Merge the rare ones."
        )
    if not declared and (doubt := _doubt(source, {name: counts[name] for name in classes}, numeric)):
        raise UserError(f"{where} {doubt} If these are classes all the same, set task=classification.")
    return classes


def label_place(source: Dataset) -> str:
    column = getattr(source.content, "label_column", None)
    return f"Column {column!r} of {source.name}" if column else source.name


def identity(text: str, keep_case: bool = False) -> str:
    """What is left of a label or a category once the ways to respell it are undone."""
    # pandas writes 1 as 1.0 beside a gap, and Excel writes True as TRUE.
    text = re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)
    if keep_case and text.lower() not in ("true", "false"):
        return text
    text = "".join(unicodedata.normalize("NFKC", text).replace("\0", "").split())
    text = text[:-1] if re.search(r"[^\W\d]\.$", text) else text  # A full stop, typed after a word.
    return text.casefold() if len(text) > 1 else text


def merge_spellings(counts: dict[str, int], keep_case: bool) -> dict[str, int]:
    """Adds up the counts of texts that mean the same, under the most common of them."""
    usual: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        merged[usual.setdefault(identity(text, keep_case), text)] += counts[text]
    return merged


def positions_among(texts: Iterable[str], known: Sequence[str], keep_case: bool = False) -> list[int]:
    """Where each text stands in `known`, as it is written or else respelled, or -1."""
    exact = {text: position for position, text in enumerate(known)}
    similar = {identity(text, keep_case): position for text, position in exact.items()}
    return [exact[text] if text in exact else similar.get(identity(text, keep_case), -1) for text in texts]


def class_indices(labels: np.ndarray, classes: Sequence[str]) -> np.ndarray:
    """Each label's position in `classes`, or -1 where it is unlabelled or unknown."""
    texts = np.asarray(labels).tolist()
    distinct = list(set(texts))
    kept_apart = len(set(map(identity, classes))) < len(classes)
    found = dict(zip(distinct, positions_among(distinct, classes, kept_apart), strict=True))
    return np.fromiter(map(found.__getitem__, texts), np.int32, len(texts))


def unknown_labels(labels: np.ndarray, classes: Sequence[str]) -> list[str]:
    """The labels that name none of the classes. Unless it is a class, -1 means that there is no label."""
    unknown = set(np.asarray(labels)[class_indices(labels, classes) < 0].tolist())
    return sorted(
        (label for label in unknown if identity(label) not in (UNLABELLED, "-1")), key=_natural_order
    )


def typed(classes: Sequence[str], label_type: LabelType) -> np.ndarray:
    """The classes in the type in which the labels were stored."""
    if label_type == "bool":
        return np.array([identity(name) == "true" for name in classes])
    convert = {"str": str, "int": int, "float": float}[label_type]
    return np.array([convert(name) for name in classes])


def _label_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _settle_minus_one(classes: list[str], meaning: str | None, where: str) -> list[str]:
    others = [name for name in classes if identity(name) != "-1"]
    # Beside -2, or beside 1 and 10, it is plainly one of the user's own numbers.
    counted = len(others) > 1 and (others[0] == "0" or others[:2] == ["1", "2"] or others[0].isalpha())
    if meaning is None and len(classes) > len(others) and counted:
        raise UserError(
            f"{where} has the label -1 beside {first_few(others)}, and to scikit-learn -1 means no label. "
            "Set minus_one=unlabelled or minus_one=class. Rows of the target belong in the target."
        )
    return others if meaning == "unlabelled" else classes


def _doubt(source: Dataset, counts: dict[str, int], numeric: bool) -> str | None:
    """Why the labels do not look like one class for each item."""
    seldom_repeat, features = 2 * len(counts) > sum(counts.values()), source.kind in ("table", "matrix")
    if not numeric:
        if features and seldom_repeat and len(counts) > 50:
            return f"holds values that seldom repeat, not classes: {first_few(counts)}. Name another column."
        parts = {name: frozenset(re.findall(r"[^\s|;,\[\]{}'\"]+", name)) for name in counts}
        alone = {part for found in parts.values() if len(found) == 1 for part in found}
        joined = [name for name, found in parts.items() if len(found) > 1 and found <= alone]
        if len(joined) > 1 or any(re.search(r"[|;,]", name) for name in joined):
            return f"holds {joined[0]!r}, and so {SEVERAL_LABELS}"
        return None
    if len(counts) > MAX_CLASSES or (source.kind == "table" and seldom_repeat and len(counts) > 20):
        return (
            f"holds numbers that seldom repeat, not classes: {first_few(counts)}. To predict a number, set "
            "task=regression."
        )
    return None


def _value(label: str) -> float:
    return float(label.replace(",", "."))


def _numeric_order(label: str) -> tuple:
    return _value(label), label


def _natural_order(label: str) -> tuple:
    parts = re.split(r"(\d{1,100})", label.casefold())
    return [int(part) if position % 2 else part for position, part in enumerate(parts)], label
