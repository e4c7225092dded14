"""Matrices and stacks of images, from files and from Python."""

import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fdd_jax.data.archives import refuse_escaping
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.labels import no_labels, stored_labels
from fdd_jax.errors import UserError, first_few

ARRAY_SUFFIXES = (".npz", ".npy", ".mat", ".svmlight", ".libsvm")
MAX_FEATURES = 2**24
_FEATURE_KEYS = ("x", "fts", "fea", "features", "images", "data")
_LABEL_KEYS = ("y", "labels", "label", "gnd", "target")


class OpenEndedMatrix(sparse.csr_array):
    """From a file that lists indices and states no width, so any further columns are zeros."""


def read_array(path: str | Path) -> Dataset:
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
    return from_array(x, y, str(path))


def from_array(x: Any, y: Any = None, name: str = "X") -> Dataset:
    """Reads a matrix (dense, sparse or nested lists), a stack of images, or a list of texts."""
    if not sparse.issparse(x):
        try:
            x = np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else _as_array(x)
        except ValueError as error:
            raise UserError(f"The rows of {name} differ in length. Give each the same features.") from error
    if x.dtype.kind == "c":
        raise UserError(f"Complex data not supported: split {name} into its real and imaginary parts.")
    if 0 in x.shape:
        raise UserError(f"{name} is empty: its shape is {x.shape}. It needs an item and a feature.")

    if x.dtype.kind in "OUST" and (x.ndim == 2 or (x.ndim == 1 and isinstance(x[0], str))):
        import pandas as pd

        from fdd_jax.data.tables import from_frame

        data = from_frame(pd.DataFrame(x).infer_objects(), name, ReadOptions())
    elif x.dtype.kind not in "biuf" or x.ndim not in ((2,) if sparse.issparse(x) else (2, 3, 4)):
        raise UserError(
            f"{name} has shape {x.shape} and type {x.dtype}. Reshape your data to numbers of shape "
            "(items, features), or (items, height, width, channels) for images."
        )
    elif x.ndim == 2:
        data = Dataset(name, "matrix", _matrix(x, name), range(x.shape[0]), no_labels(x.shape[0]))
    else:
        data = Dataset(name, "pixels", _pixels(x, name), range(len(x)), no_labels(len(x)))
    return data if y is None else with_labels(data, y)


def with_labels(data: Dataset, y: Any) -> Dataset:
    """The same items with labels from a list, an array or a pandas column."""
    # A pandas column's own type would turn integers beside a gap into floats.
    y = np.array(y.tolist() if hasattr(y, "isna") and y.ndim == 1 else y, dtype=object)
    if y.shape not in ((len(data),), (len(data), 1), (1, len(data))):
        raise UserError(
            f"{data.name} has {len(data)} items, but its labels have shape {y.shape}. Give one label for "
            "each item; for one-hot labels, that is their argmax."
        )
    labels, label_type = stored_labels(y.ravel(), data.name)
    return replace(data, labels=labels, label_type=label_type)


def _as_array(x: Any) -> np.ndarray:
    # NumPy would pad every text to the length of the longest.
    texts = isinstance(x, list | tuple) and any(isinstance(item, str) for item in x[:1])
    return np.asarray(x, dtype=object if texts else None)


def _matrix(x: Any, name: str) -> Any:
    if x.shape[1] > MAX_FEATURES:
        raise UserError(
            f"{name} has {x.shape[1]:,} features, past the limit of {MAX_FEATURES:,}. Hash them into fewer."
        )
    return sparse.csr_array(x) if sparse.issparse(x) and not isinstance(x, OpenEndedMatrix) else x


def _pixels(x: np.ndarray, name: str) -> np.ndarray:
    if x.ndim == 3:
        x = x[..., None]
    elif x.shape[1] in (1, 3) and x.shape[3] > 4:
        x = np.moveaxis(x, 1, 3)
    if x.shape[3] not in (1, 3, 4):
        raise UserError(
            f"{name} has shape {x.shape}, but images have 1, 3 or 4 channels. If these are not images, "
            "reshape them to (items, features)."
        )
    if x.dtype == np.uint8 and x.shape[3] != 4:
        return x
    black, white = (0, 255) if x.dtype == np.uint8 else _pixel_range(x, name)
    pixels = np.empty((*x.shape[:3], min(x.shape[3], 3)), np.uint8)
    step = max(1, 2**22 // x[0].size)
    for start in range(0, len(x), step):
        light = np.clip((x[start : start + step].astype(np.float32) - black) / (white - black), 0, 1)
        if x.shape[3] == 4:
            light = 1 + (light[..., :3] - 1) * light[..., 3:]  # Transparent parts show white.
        pixels[start : start + step] = np.rint(255 * light)
    return pixels


def _pixel_range(x: np.ndarray, name: str) -> tuple[int, int]:
    low, high = float(x.min()), float(x.max())
    for black, white in [(0, 65535)] if x.dtype == np.uint16 and high > 255 else [(0, 1), (-1, 1), (0, 255)]:
        slack = 0.02 * abs(high - black) if x.dtype.kind == "f" else 0  # Resizing overshoots a little.
        if black - slack <= low and high <= white + slack:
            return black, white
    raise UserError(
        f"{name} holds values from {low:g} to {high:g}, but pixels lie in [0, 1], [-1, 1] or [0, 255]. "
        "Rescale them or, if these are not images, reshape them to (items, features)."
    )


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
        stored = {key: value for key, value in scipy.io.loadmat(path).items() if not key.startswith("__")}
    except (NotImplementedError, TypeError, scipy.io.matlab.MatReadError) as error:
        raise UserError(f"Cannot read {path}: {error}. Save it again with MATLAB's option -v7.") from error
    x_key, y_key = _keys(stored, path)
    y = stored.get(y_key)
    if y is not None and y.dtype.kind in "OU":
        # A cell array wraps each label in an array, and a character matrix pads it with spaces.
        y = [cell.item() if cell.size == 1 else None for cell in map(np.asarray, y.ravel())]
        y = [label.strip() if isinstance(label, str) else label for label in y]
    return stored[x_key], y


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
