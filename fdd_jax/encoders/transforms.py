"""The arithmetic of tabular encoding. `xp` is NumPy when encoding and `jax.numpy` when exporting."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

COMPONENTS = 512
MAX_SPARSE_COLUMNS = 30_000
_LINEAR_RANGE = 4.0
_LEAST_WEIGHT = 0.25
_TINY = 1e-30


@dataclass(frozen=True)
class Scaler:
    """Standardises columns, compresses their outliers, and marks their missing values."""

    centre: np.ndarray  # The mean of each column's ordinary values.
    stretch: np.ndarray  # One over their standard deviation; zero for a constant column.
    gain: np.ndarray  # Takes a column with many outliers back down to unit variance.
    gaps: np.ndarray  # The columns that get an indicator, because the source had missing values there.

    @classmethod
    def fit(cls, x: np.ndarray, channels: int = 0) -> Self:
        if channels:  # The steps of a signal share their channel's scale.
            *scales, gaps = vars(cls.fit(x.reshape(-1, channels))).values()
            centre, stretch, gain = (np.resize(scale, x.shape[1]) for scale in scales)
            return cls(centre, stretch, gain, np.flatnonzero(np.isin(np.arange(x.shape[1]) % channels, gaps)))
        columns = np.array(x.T, order="C")
        columns.sort()  # NaN goes last.
        present = np.count_nonzero(~np.isnan(columns), axis=1)
        centre, stretch = np.zeros((2, x.shape[1]), np.float32)
        gain = np.ones_like(centre)
        for position in np.flatnonzero(present):
            values = columns[position, : present[position]].astype(np.float64)
            low, high = values[len(values) // 10], values[-1 - len(values) // 10]
            reach = 3 * (high - low) or np.inf
            ordinary = values[values.searchsorted(low - reach) : values.searchsorted(high + reach, "right")]
            centre[position], spread = ordinary.mean(), ordinary.std()
            if ordinary[0] < ordinary[-1] and spread > _TINY:
                stretch[position] = 1 / spread
                if len(ordinary) < len(values):
                    gain[position] = 1 / max(1, _compress(np, (values - centre[position]) / spread).std())
        return cls(centre, stretch, gain, np.flatnonzero(present < len(x)).astype(np.int32))

    def __call__(self, xp: Any, x: Any) -> list[Any]:
        with np.errstate(over="ignore", invalid="ignore"):
            z = (x - self.centre) * self.stretch
        values = _compress(xp, xp.where(xp.isnan(z), 0, z)) * self.gain
        return [values, xp.isnan(x[:, self.gaps]).astype(np.float32)]


@dataclass(frozen=True)
class Projection:
    """The leading directions of a truncated SVD, not whitened: only the widest has variance 1."""

    basis: np.ndarray
    centre: np.ndarray

    @classmethod
    def fit(cls, x: Any) -> Self:
        from sklearn.utils.extmath import randomized_svd

        _, sizes, directions = randomized_svd(x, min(COMPONENTS, *x.shape), n_iter=2, random_state=0)
        if sparse.issparse(x) and len(sizes) > 1 and sizes[1] > 0:
            # Broad topics carry over between domains and fine detail does not, so each direction is weighted
            # by its singular value once more. The first is mostly the mean, and sets no scale.
            directions *= np.clip(sizes / sizes[1], _LEAST_WEIGHT, 1)[:, None]
        basis = np.ascontiguousarray(directions.T, np.float32)
        rows = x @ basis
        widest = rows.std(axis=0).max()
        stretch = np.float32(1 / widest if widest > 1e-6 else 1)
        return cls(basis * stretch, rows.mean(axis=0) * stretch)

    def __call__(self, xp: Any, x: Any) -> Any:
        # Accelerators would round the product's inputs to fewer bits.
        return (x @ self.basis if xp is np else xp.matmul(x, self.basis, precision="highest")) - self.centre


@dataclass(frozen=True)
class TfIdf:
    """Sublinear tf-idf of unit length, over the `kept` columns. Signs are kept."""

    kept: np.ndarray
    idf: np.ndarray

    @classmethod
    def fit(cls, x: sparse.csr_array) -> Self:
        used, rows_using = np.unique(x.indices[x.data != 0], return_counts=True)
        if not len(used):
            return cls(np.zeros(1, np.int32), np.ones(1, np.float32))
        # A column that one row uses says nothing about any other.
        count = min(np.count_nonzero(rows_using > 1) or len(used), MAX_SPARSE_COLUMNS)
        common = np.sort(np.argsort(-rows_using, kind="stable")[:count])
        idf = 1 + np.log((1 + x.shape[0]) / (1 + rows_using[common]))
        if np.any(x.data != np.rint(x.data)):
            idf[:] = 1  # These are not counts, so someone has weighted them already.
        return cls(used[common].astype(np.int32), idf.astype(np.float32))

    def __call__(self, xp: Any, x: Any) -> Any:
        x = x[:, self.kept]
        if sparse.issparse(x):
            x.data = _weigh(np, x.data, self.idf[x.indices])
            x.data /= np.repeat(_length(np, (x * x).sum(axis=1)), np.diff(x.indptr))
            return x
        x = _weigh(xp, x, self.idf)
        return x / _length(xp, (x * x).sum(axis=1, keepdims=True))


def root_shares(xp: Any, counts: Any) -> Any:
    """Evens out the variance of counts: the root of each one's share of its row, then the row's log total."""
    present = xp.where(xp.isnan(counts), 0, xp.abs(counts))
    total = present.sum(axis=1, keepdims=True)
    return xp.concatenate(
        [xp.sign(counts) * xp.sqrt(present / xp.maximum(total, 1)), xp.log1p(total)], axis=1
    )


def _compress(xp: Any, z: Any) -> Any:
    """Linear for ordinary values and logarithmic beyond them."""
    inner = xp.clip(z, -_LINEAR_RANGE, _LINEAR_RANGE)
    return inner + xp.arcsinh(xp.clip(z - inner, -1e4, 1e4))


def _weigh(xp: Any, values: Any, idf: Any) -> Any:
    size = xp.abs(values)
    weight = xp.where(size > 1, 1 + xp.log(xp.maximum(size, 1)), size)
    return xp.where(xp.isnan(values), 0, xp.sign(values) * weight * idf)


def _length(xp: Any, squares: Any) -> Any:
    return xp.sqrt(xp.maximum(squares, _TINY))
