"""The coordinates that boosting works in: centred, on principal axes, after a constant column.

The penalty ‖h‖² is the same on any orthonormal axes, so the rotation changes no optimum. It makes the
solver's diagonal scaling nearly exact, and it shrinks wide data to its rank.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from fdd_jax.boosting.ensemble import Ensemble

EXACT_RANK = 4096
TRUNCATED_RANK = 1024
SCALE_RATIO = 5.0


class Basis(NamedTuple):
    """Rows become `[constant, (x − centre) @ axes]`. `variance` is the source's total, the unit of λ."""

    centre: np.ndarray
    axes: np.ndarray
    variance: float

    @property
    def constant(self) -> float:
        return self.variance**0.5 / 2

    def project(self, x: Any) -> np.ndarray:
        rotated = x @ self.axes - self.centre @ self.axes
        return np.concatenate([np.full((len(rotated), 1), self.constant), rotated], axis=1)

    def restore(self, ensemble: Ensemble) -> Ensemble:
        """The ensemble that scores original rows as this one scores projected rows."""
        learned = np.asarray(ensemble.kernels, np.float64)
        kernels = self.axes @ learned[:, 1 : 1 + self.axes.shape[1]]
        biases = self.constant * learned[:, 0] - self.centre @ kernels
        parts = (np.asarray(part, np.float32) for part in (kernels, biases, ensemble.votes))
        return Ensemble._make([*parts, np.asarray(ensemble.hard)])


def _moments(x: Any) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and standard deviation, which is 0 where it is only rounding."""
    if sparse.issparse(x):
        from sklearn.utils.sparsefuncs import mean_variance_axis

        mean, variance = mean_variance_axis(x.astype(np.float64), axis=0)
    else:
        mean, variance = x.mean(axis=0, dtype=np.float64), x.var(axis=0, dtype=np.float64)
    return mean, np.where(variance > 1e-24 * mean**2, variance, 0) ** 0.5


def _even_scales(deviations: np.ndarray) -> np.ndarray:
    """Factors that bring each column's deviation to within `SCALE_RATIO` of the median column's.

    One λ cannot suit columns in very different units. Yet moderate differences, as between principal
    components, tell which columns matter, and standardising them away costs accuracy.
    """
    varies = deviations > 0
    factors = np.ones_like(deviations)
    if varies.any():
        median = np.exp(np.median(np.log(deviations[varies])))
        factors[varies] = deviations[varies].clip(median / SCALE_RATIO, median * SCALE_RATIO)
        factors[varies] /= deviations[varies]
    return factors


def principal_axes(x: Any, exact: bool = False) -> np.ndarray:
    """Orthonormal columns that span the rows, by falling variance. Huge data gets only the leading ones."""
    from sklearn.utils.extmath import randomized_svd, safe_sparse_dot

    if min(x.shape) > EXACT_RANK and not exact:
        return randomized_svd(x, TRUNCATED_RANK, n_iter=2, random_state=0)[2].T
    if x.shape[1] <= x.shape[0]:
        return linalg.eigh(safe_sparse_dot(x.T, x, dense_output=True), driver="evd")[1][:, ::-1]
    values, vectors = linalg.eigh(safe_sparse_dot(x, x.T, dense_output=True), driver="evd")
    kept = np.flatnonzero(values > 1e-10 * values[-1])[::-1]
    return x.T @ (vectors[:, kept] / values[kept] ** 0.5)


def fit_basis(x: Any, source_rows: int, rescale: bool) -> Basis:
    """The basis for a dense or CSR matrix whose first rows are the source's."""
    centre, deviations = _moments(x[:source_rows])
    if not deviations.all():
        deviations = np.where(deviations > 0, deviations, _moments(x)[1])
    factors = _even_scales(deviations) if rescale else np.ones_like(deviations)
    scaled = x @ sparse.diags_array(factors) if sparse.issparse(x) else (x - centre) * factors
    variance = float(np.sum((factors * deviations) ** 2))
    return Basis(centre, factors[:, None] * principal_axes(scaled), variance or 1.0)
