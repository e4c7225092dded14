"""`X` and `y` as the scikit-learn estimators take them: by its conventions, and with frames and texts too."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from fdd_jax.data.arrays import as_array, from_array, label_cells, with_labels
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.labels import class_indices, find_classes
from fdd_jax.data.sources import is_frame
from fdd_jax.data.tables import from_frame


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


def index_labels(y: np.ndarray, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes in the type of `y`, and each item's index among them, or -1."""
    data = with_labels(data, y)
    names = find_classes(data, declared=True)
    first = dict(zip(data.labels[::-1], y[::-1], strict=True))
    classes = np.array([first[name] for name in names], None if pd.isna(y).any() else y.dtype)
    order = np.argsort(classes)
    return classes[order], class_indices(data.labels, [names[at] for at in order])
