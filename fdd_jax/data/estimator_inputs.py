"""`X` and `y` as the scikit-learn estimators take them: by its conventions, and with frames and texts too."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import _safe_indexing, assert_all_finite, column_or_1d, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _num_samples, validate_data

from fdd_jax.data.arrays import as_array, from_array, label_cells, with_labels
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.labels import class_indices, find_classes
from fdd_jax.data.sources import is_frame
from fdd_jax.data.tables import from_frame
from fdd_jax.errors import UserError


class Given(NamedTuple):
    """The arguments of `fit`, with the source apart from the target. The last two are the source's."""

    source: Any
    labels: Any
    target: Any
    sites: np.ndarray | None
    weights: np.ndarray | None


def split_domains(x: Any, y: Any, target: Any, sample_domain: Any, sample_weight: Any) -> Given:
    """Items of weight 0 are left out here, so that they decide nothing, not even a scale or a class."""
    if sample_domain is None and sample_weight is None:
        return Given(x, y, target, None, None)
    count = _num_samples(x)
    weights = None if sample_weight is None else read_weights(sample_weight, count)
    sites, in_target = None, np.zeros(count, bool)
    if sample_domain is not None:
        sites = _one_each(sample_domain, "sample_domain", count)
        if pd.isna(sites).any():
            raise UserError(
                f"sample_domain is missing for item {pd.isna(sites).argmax()}. Give each item one."
            )
        in_target = pd.to_numeric(sites, errors="coerce") < 0
    if in_target.any() and target is not None:
        raise UserError(
            "X_target is given, and sample_domain marks items of the target too. Use one of the two."
        )
    if in_target.all():
        raise UserError("sample_domain is negative for every item. Give those of the source a number from 0.")
    counted = np.ones(count, bool) if weights is None else weights > 0
    if not len(kept := np.flatnonzero(counted & ~in_target)):
        raise UserError("Every sample weight of the source is zero. At least some items must count.")
    if (counted & in_target).any():
        target = rows_of(x, np.flatnonzero(counted & in_target))
    if len(kept) < count:
        if _num_samples(y) != count:
            raise UserError(f"X has {count} items, but y has {_num_samples(y)}. Give one label each.")
        x, y = rows_of(x, kept), rows_of(y, kept)
    return Given(
        x,
        y,
        target,
        None if sites is None else sites[kept].astype(str),
        None if weights is None else weights[kept],
    )


def read_weights(sample_weight: Any, count: int) -> np.ndarray:
    weights = pd.to_numeric(_one_each(sample_weight, "sample_weight", count), errors="coerce").astype(float)
    if (faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise UserError(
            f"sample_weight is {weights[faulty.argmax()]} for item {faulty.argmax()}. Give each item a "
            "finite number that is not negative."
        )
    return weights


def rows_of(data: Any, rows: np.ndarray) -> Any:
    return _safe_indexing(indexable(data.collect() if hasattr(data, "collect") else data)[0], rows)


def label_gaps(y: Any) -> np.ndarray:
    return pd.isna(np.asarray(y, object)).reshape(_num_samples(y), -1).all(axis=1)


def _one_each(values: Any, name: str, count: int) -> np.ndarray:
    values = np.asarray(values)
    if values.shape not in ((), (count,)):
        raise UserError(f"X has {count} items, but {name} has shape {values.shape}. Give one value each.")
    return np.resize(values, count)


def read_features(
    estimator: Any, x: Any, name: str, options: ReadOptions, columns: Sequence[str] = (), **checks: Any
) -> Dataset:
    """`checks` are for scikit-learn's `validate_data`, and must say whether to `reset` the estimator."""
    if is_frame(x):
        data = from_frame(x, name, options, columns)
        if checks["reset"]:  # Later, columns are matched by name, in any order.
            validate_data(estimator, x.collect() if hasattr(x, "collect") else x, skip_check_array=True)
        return data
    if not sparse.issparse(x):
        x = as_array(x, name)
        if x.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in x[:100].flat):
            return from_array(x, None, name, options, columns)
    return from_array(validate_data(estimator, x, accept_sparse="csr", **checks), None, name, options)


def read_labels(y: Any, data: Dataset) -> np.ndarray:
    """One label for each item, with None, NaN or `pd.NA` where it has none."""
    cells = label_cells(y, data)
    missing = pd.isna(cells)
    # Without gaps, the user's own type is kept. With nothing else, scikit-learn has the message.
    known = (
        np.array(cells[~missing].tolist()) if missing.any() > missing.all() else column_or_1d(y, warn=True)
    )
    assert_all_finite(known, input_name="y")
    check_classification_targets(known)
    return cells if missing.any() else known


def read_values(y: Any, data: Dataset) -> np.ndarray:
    """One number for each item, with NaN where it has None, NaN or `pd.NA`."""
    cells = label_cells(y, data)
    column_or_1d(np.zeros(np.shape(np.asarray(y, object))), warn=True)
    missing = pd.isna(cells)
    values = pd.to_numeric(np.where(missing, np.nan, cells), errors="coerce")
    if values.dtype.kind == "c":
        raise UserError("Complex data not supported: y must hold real numbers.")
    if (other := np.isnan(values) > missing).any():
        raise UserError(
            f"y holds {cells[other.argmax()]!r} for item {other.argmax()}, which is not a number. For "
            "classes, use FDDClassifier."
        )
    # With nothing but gaps, scikit-learn has the message.
    assert_all_finite(values, allow_nan=not missing.all(), input_name="y")
    return values.astype(float)


def index_labels(y: np.ndarray, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes in the type of `y`, and each item's index among them, or -1."""
    data = with_labels(data, y)
    names = find_classes(data, declared=True)
    first = dict(zip(data.labels[::-1], y[::-1], strict=True))
    classes = np.array([first[name] for name in names], None if pd.isna(y).any() else y.dtype)
    order = np.argsort(classes)
    return classes[order], class_indices(data.labels, [names[at] for at in order])
