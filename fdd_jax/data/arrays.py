"""Matrices and stacks of images, from files and from Python."""

import zipfile
import zlib
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fdd_jax.data.archives import refuse_escaping
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.labels import SEVERAL_LABELS, no_labels, stored_labels
from fdd_jax.data.stacks import from_stack
from fdd_jax.data.tables import from_frame
from fdd_jax.errors import UserError, first_few

ARRAY_SUFFIXES = (".npz", ".npy", ".mat", ".svmlight", ".libsvm")
MAX_FEATURES = 2**24
_FEATURE_KEYS = ("x", "fts", "fea", "features", "images", "data")
_LABEL_KEYS = ("y", "labels", "label", "gnd", "target")


class OpenEndedMatrix(sparse.csr_array):
    """From a file that lists indices and states no width, so any further columns are zeros."""


def read_array(path: str | Path, options: ReadOptions | None = None) -> Dataset:
    path = Path(path)
    read = {".npz": _npz, ".npy": _npy, ".mat": _mat}.get(path.suffix.lower(), _svmlight)
    try:
        if path.stat().st_size == 0:
            raise UserError(f"{path} is empty. Save it again.")
        x, y = read(path)
    except UserError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        LookupError,
        OverflowError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read {path}: {reason}. Check the path, or save the file again.") from error
    return from_array(x, y, str(path), options)


def from_array(
    x: Any, y: Any = None, name: str = "X", options: ReadOptions | None = None, columns: Sequence[str] = ()
) -> Dataset:
    """Reads a matrix (dense, sparse or nested lists), a stack of images or signals, or a list of texts.

    Args:
        columns: The source's feature columns, which an array of texts then holds in that order.
    """
    options = options or ReadOptions()
    x = x if sparse.issparse(x) else as_array(x, name)
    if x.dtype.kind == "c":
        raise UserError(f"Complex data not supported: split {name} into its real and imaginary parts.")
    if 0 in x.shape:
        raise UserError(f"{name} is empty: its shape is {x.shape}. It needs an item and a feature.")

    if x.dtype.kind in "OUST" and (x.ndim == 2 or (x.ndim == 1 and any(isinstance(cell, str) for cell in x))):
        import pandas as pd

        cells = x.reshape(len(x), -1)
        frame = pd.DataFrame(cells, columns=columns if len(columns) == cells.shape[1] else None)
        data = from_frame(frame.infer_objects(), name, options, columns)
    elif x.dtype.kind not in "biuf" or x.ndim not in ((2,) if sparse.issparse(x) else (2, 3, 4)):
        raise UserError(
            f"{name} has shape {x.shape} and type {x.dtype}. Reshape your data to numbers of shape "
            "(items, features), (items, steps, channels) or (items, height, width, channels)."
        )
    elif x.ndim == 2:
        data = Dataset(
            name, "matrix", _matrix(x, name), range(x.shape[0]), no_labels(x.shape[0]), "str", options
        )
    else:
        data = from_stack(x, name, options)
    return data if y is None else with_labels(data, y)


def with_labels(data: Dataset, y: Any) -> Dataset:
    """The same items with labels from a list, an array, or a column of any frame."""
    labels, label_type = stored_labels(label_cells(y, data), data.name)
    return replace(data, labels=labels, label_type=label_type)


def label_cells(y: Any, data: Dataset) -> np.ndarray:
    """One Python object for each item. A column's own type would turn integers beside a gap into floats."""
    listed = next((getattr(y, way)() for way in ("to_pylist", "to_list") if hasattr(y, way)), y)
    y = np.asarray(listed.toarray() if sparse.issparse(listed) else listed, dtype=object)
    if y.ndim == 2 and len(y) == len(data) and y.shape[1] > 1:
        one_hot = np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all()
        fault = "has one-hot labels. Give their argmax instead." if one_hot else SEVERAL_LABELS
        raise UserError(f"{data.name} {fault}")
    if y.shape not in ((len(data),), (len(data), 1), (1, len(data))):
        raise UserError(f"{data.name} has {len(data)} items, but labels of shape {y.shape}. Give one each.")
    return y.ravel()


def as_array(x: Any, name: str) -> np.ndarray:
    if np.ma.isMaskedArray(x):
        return np.ma.filled(x.astype(float), np.nan)
    first = x[:100] if isinstance(x, list | tuple) else ()
    try:
        if any(hasattr(item, "columns") for item in first):
            raise ValueError("NumPy would stack these frames, as if each were an image.")
        # NumPy would pad every text to the length of the longest, and turn numbers beside it into text.
        cells = (cell for item in first for cell in (item if isinstance(item, list | tuple) else [item]))
        array = np.asarray(x, dtype=object if any(isinstance(cell, str) for cell in cells) else None)
    except ValueError as error:
        raise UserError(
            f"The items of {name} are whole frames, or differ in shape. Give one array or frame. Join a list "
            "of inputs side by side, and a list of domains one below another, with sample_domain to tell "
            "them apart."
        ) from error
    if array.ndim == 0:
        raise UserError(
            f"{name} is a {type(x).__name__}. Give an array, a frame or a list of texts. Collect the batches "
            "of a loader first, with numpy.concatenate."
        )
    return array


def _matrix(x: Any, name: str) -> Any:
    if x.shape[1] > MAX_FEATURES:
        raise UserError(
            f"{name} has {x.shape[1]:,} features, past the limit of {MAX_FEATURES:,}. Hash them into fewer."
        )
    return sparse.csr_array(x) if sparse.issparse(x) and not isinstance(x, OpenEndedMatrix) else x


def _npy(path: Path) -> tuple[Any, Any]:
    with path.open("rb") as file:
        _refuse_pickles(file, str(path))
    return np.load(path, mmap_mode="r", allow_pickle=False), None


def _npz(path: Path) -> tuple[Any, Any]:
    with zipfile.ZipFile(path) as archive:
        refuse_escaping(archive.namelist(), path)
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}

        def load(key: str | None) -> np.ndarray | None:
            if key is None:
                return None
            with archive.open(members[key]) as file:
                _refuse_pickles(file, f"The member {key!r} of {path}")
                file.seek(0)
                return np.lib.format.read_array(file, allow_pickle=False)

        if {"format", "shape", "data"} <= members.keys():
            x = sparse.load_npz(path)
            if hasattr(x, "check_format"):
                x.check_format(full_check=True)
            return x, load(_first_key(_LABEL_KEYS, members))
        x_key, y_key = _keys(members, path)
        return load(x_key), load(y_key)


def _refuse_pickles(file: Any, name: str) -> None:
    npy = np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    if read_header(file)[2].hasobject:
        raise UserError(
            f"{name} holds pickled objects, which are never loaded. Save it with .astype(float) for "
            "numbers or .astype(str) for labels."
        )


def _mat(path: Path) -> tuple[Any, Any]:
    import scipy.io

    try:
        stored = {
            key: value
            for key, value in scipy.io.loadmat(path, spmatrix=False).items()
            if not key.startswith("__")
        }
    except (NotImplementedError, TypeError, scipy.io.matlab.MatReadError) as error:
        raise UserError(f"Cannot read {path}: {error}. Save it again with MATLAB's option -v7.") from error
    x_key, y_key = _keys(stored, path)
    y = stored.get(y_key)
    if y is not None and y.dtype.kind in "OU":
        # A cell array wraps each label in an array, and a character matrix pads it with spaces.
        y = [cell.item() if cell.size == 1 else None for cell in map(np.asarray, y.ravel())]
        y = [label.strip() if isinstance(label, str) else label for label in y]
    x = stored[x_key]
    # MATLAB's habit, as in SVHN, is to put the items on the last axis.
    items_last = x.ndim > 2 and y is not None and len(x) != np.asarray(y).size == x.shape[-1]
    return np.moveaxis(x, -1, 0) if items_last else x, y


def _svmlight(path: Path) -> tuple[Any, Any]:
    from sklearn.datasets import load_svmlight_file

    # Indices stay as written: a guess at their base could differ between source and target.
    x, y = load_svmlight_file(path, zero_based=True)
    return OpenEndedMatrix(x), y


def _keys(stored: Collection[str], path: Path) -> tuple[str, str | None]:
    """The names of the features and the labels."""
    y_key = _first_key(_LABEL_KEYS, stored)
    others = [key for key in stored if key != y_key]
    x_key = others[0] if len(others) == 1 else _first_key(_FEATURE_KEYS, others)
    if x_key is None:
        raise UserError(
            f"{path} holds {first_few(stored) or 'nothing'}. Call the features x and the labels y."
        )
    return x_key, y_key


def _first_key(known: tuple[str, ...], stored: Collection[str]) -> str | None:
    return next((key for name in known for key in stored if key.lower() == name), None)
