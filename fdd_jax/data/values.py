"""Labels and weights as numbers, and whether the labels are measurements or classes."""

import logging
import re
from typing import Any

import numpy as np
import pyarrow as pa

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.labels import label_place
from fdd_jax.data.tables.cells import STORED, Cells
from fdd_jax.data.tables.numbers import parse_numbers
from fdd_jax.errors import UserError, first_few

logger = logging.getLogger(__name__)
_MAY_BE_FRACTION = re.compile(r"[.,]\d|%|\d[eE]-")
MANY_VALUES = 12
_TESTED_VALUES = 200
_SHUFFLES = 999


def label_values(data: Dataset, only_scored: bool = False) -> np.ndarray:
    """Each item's label as a float64, with NaN where it has none.

    Any other text is refused, unless the labels are `only_scored`. It is then named, and counts as none.
    """
    if data.members:
        return np.concatenate([label_values(member) for member in data.members])
    cells, column = _label_cells(data)
    numbers = parse_numbers(cells, column)
    faulty = numbers.other | (np.abs(numbers.values) > 1e150)
    if not only_scored:
        remedy = "Correct or empty the cell, or set task=classification."
        cells.refuse(column, numbers.other, f"is not a number, as a label for regression must be. {remedy}")
        cells.refuse(column, faulty, f"is infinite or too large. {remedy}")
    elif faulty.any():
        texts = first_few(dict.fromkeys(data.labels[faulty]))
        logger.warning(
            "%s has labels that are not finite numbers, left out of the score: %s", data.name, texts
        )
    return np.where(faulty, np.nan, numbers.values)


def has_fractions(source: Dataset) -> bool:
    """Whether the labels are numbers, but for a few at most, and not all whole."""
    if source.members:
        return any(map(has_fractions, source.members))
    if not any(map(_MAY_BE_FRACTION.search, set(source.labels.tolist()))):
        return False
    numbers = parse_numbers(*_label_cells(source))
    known = numbers.values[np.isfinite(numbers.values)]
    return bool(np.any(known % 1)) and 10 * numbers.other.sum() <= len(known)


def require_spread(values: np.ndarray, source: Dataset) -> None:
    known = values[~np.isnan(values)]
    if not len(known):
        raise UserError(f"{label_place(source)} has no labels. The source needs items with a known value.")
    if np.ptp(known) == 0:
        which = "one sample" if len(known) == 1 else "every item"
        raise UserError(
            f"{label_place(source)} has the label {known[0]:g} for {which}, so there is nothing to learn. "
            "The source needs at least two different values."
        )


def row_weights(data: Dataset) -> np.ndarray | None:
    """The values of the weight column, if there is one. An item with no label needs no weight."""
    if (column := data.options.weight_column) is None or data.annotations is None:
        return None
    weights = parse_numbers(data.annotations, column).values
    weights = np.where(np.isnan(weights) & (data.labels == ""), 0, weights)
    problem = "is not a weight. Give each labelled item a finite number of 0 or more."
    data.annotations.refuse(column, ~(np.isfinite(weights) & (weights >= 0)), problem)
    return weights


def refuse_measurements(source: Dataset, classes: list[str], rows: Any, labels: np.ndarray) -> None:
    """Refuses many whole numbers whose order the features follow. `labels` index the sorted `classes`.

    The test is whether some column, or its square, has class means that rise or fall with the label more
    clearly than under any of many shuffles of the classes.
    """
    if len(classes) <= MANY_VALUES or not all(name.lstrip("+-")[:1].isdecimal() for name in classes):
        return
    some = np.flatnonzero(labels >= 0)[:: 1 + len(labels) // 20_000]
    bins = np.unique(labels[some] * min(1, _TESTED_VALUES / len(classes)) // 1, return_inverse=True)[1]
    sizes = np.bincount(bins)
    x = np.asarray(rows[some], np.float32)
    members = (bins == np.arange(len(sizes))[:, None]).astype(np.float32)
    means = np.hstack([members @ x, members @ x**2]) / sizes[:, None]
    means = (means - np.average(means, axis=0, weights=sizes)) * np.sqrt(sizes)[:, None]
    means /= np.linalg.norm(means, axis=0) + 1e-6
    random, order = np.random.default_rng(0), np.arange(len(sizes))
    orders = np.array([order, *(random.permutation(order) for _ in range(_SHUFFLES))])
    orders = (orders - np.average(orders, axis=1, weights=sizes, keepdims=True)) * np.sqrt(sizes)
    trends = np.abs(orders @ means).max(axis=1) / (np.linalg.norm(orders, axis=1) + 1e-6)
    if trends[0] > trends[1:].max():
        raise UserError(
            f"{label_place(source)} holds {len(classes):,} numbers whose order the features predict, as with "
            f"a measurement or a count: {first_few(classes)}. To predict a number, set task=regression. If "
            "these are classes, set task=classification."
        )


def _label_cells(data: Dataset) -> tuple[Cells, str]:
    if data.annotations is not None and data.options.label in data.annotations.values.column_names:
        return data.annotations, str(data.options.label)
    texts = pa.array(data.labels.tolist(), pa.string())
    # Text that was made from numbers has a decimal point beyond doubt.
    stored = STORED if data.label_type != "str" else None
    values = pa.table([texts], schema=pa.schema([pa.field("label", pa.string(), metadata=stored)]))
    return Cells(data.name, values, np.arange(len(data)), data.options), "label"
