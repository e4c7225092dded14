"""The discrepancies of Wang and Mao (2024), for the 0-1 loss.

Fix a classifier h. All that matters of a rival h′ is how often it disagrees with h, so each function takes
those rates, one per rival, on the source and on the target. For a finite set of rivals the results are exact.
They are computed in NumPy's float64, since they may be infinite or differences of near-equal numbers.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr, xlogy

from fdd_jax.errors import UserError

DivergenceName = Literal["kl", "reverse_kl", "chi2"]


class Phi(NamedTuple):
    """An f-divergence on Bernoulli variables.

    Attributes:
        between: (b, a) ↦ D_φ(Bernoulli(b) ‖ Bernoulli(a)).
        conjugate_mean: (a, t) ↦ I(t·ℓ) = min over α of E φ*(t·ℓ + α) − α, for ℓ ~ Bernoulli(a).
        curvature: φ″(1).
    """

    between: Callable[[np.ndarray, np.ndarray], np.ndarray]
    conjugate_mean: Callable[[np.ndarray, float], np.ndarray]
    curvature: float


def _kl(b: np.ndarray, a: np.ndarray) -> np.ndarray:
    return np.maximum(rel_entr(b, a) + rel_entr(1 - b, 1 - a), 0)


def _kl_conjugate_mean(a: np.ndarray, t: float) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-a), np.log(a) + t)


def _chi2(b: np.ndarray, a: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(a == b, 0, (b - a) ** 2 / (a * (1 - a)))


def _reverse_kl_conjugate_mean(a: np.ndarray, t: float) -> np.ndarray:
    """With φ*(y) = −log(1 − y), the best u = 1 − t − α solves u² + (t − 1)·u = a·t, for t ≥ 0."""
    if t < 0:
        return t + _reverse_kl_conjugate_mean(1 - a, -t)
    root = np.sqrt((t - 1) ** 2 + 4 * a * t)
    u = (1 - t + root) / 2 if t <= 1 else 2 * a * t / (root + t - 1)
    return u + t - 1 - xlogy(a, u) - xlogy(1 - a, u + t)


_PHIS = {
    "kl": Phi(_kl, _kl_conjugate_mean, 1.0),
    "reverse_kl": Phi(lambda b, a: _kl(a, b), _reverse_kl_conjugate_mean, 1.0),
    "chi2": Phi(_chi2, lambda a, t: t * a + t**2 * a * (1 - a) / 4, 2.0),
}


def phi(divergence: DivergenceName) -> Phi:
    if divergence not in _PHIS:
        raise UserError(f"There is no divergence {divergence!r} here. Use one of {', '.join(_PHIS)}.")
    return _PHIS[divergence]


def as_rates(*rates: ArrayLike) -> list[np.ndarray]:
    """Vectors of equal length, with values in [0, 1] but for rounding."""
    vectors = [np.atleast_1d(np.asarray(vector, np.float64)) for vector in rates]
    if not vectors[0].size or any(vector.shape != (vectors[0].size,) for vector in vectors):
        raise UserError("Give one disagreement rate per rival classifier in each domain, and at least one.")
    if not all((np.abs(vector - 0.5) <= 0.5 + 1e-9).all() for vector in vectors):
        raise UserError("Disagreement rates must lie in [0, 1].")
    return [vector.clip(0, 1) for vector in vectors]


def disagreement_rates(
    predictions: ArrayLike, rivals: ArrayLike, mass: ArrayLike | None = None
) -> np.ndarray:
    """How often each row of `rivals` (rivals, points) differs from `predictions`; `mass` weights points."""
    return np.average(np.asarray(rivals) != np.asarray(predictions), axis=-1, weights=mass)  # type: ignore[arg-type]


def absolute_discrepancy(source: ArrayLike, target: ArrayLike, divergence: DivergenceName = "kl") -> float:
    """Definition 3.1: the largest |E_source ℓ − I_target(ℓ)|. It is not 0 even for equal domains."""
    a, b = as_rates(source, target)
    return float(np.abs(a - phi(divergence).conjugate_mean(b, 1.0)).max())


def f_dd(source: ArrayLike, target: ArrayLike, divergence: DivergenceName = "kl") -> float:
    """Definition 4.1: the largest t·E_target ℓ − I_source(t·ℓ), over rivals and real t.

    >>> round(f_dd([0.1], [0.8]), 6)
    1.362738
    """
    a, b = as_rates(source, target)
    return float(phi(divergence).between(b, a).max())


def localised_f_dd(source: ArrayLike, target: ArrayLike, divergence: DivergenceName = "kl") -> float:
    """Definition 5.2: as `f_dd` with t ≥ 0. Give the rates of the rivals with source risk ≤ r only."""
    a, b = as_rates(source, target)
    return f_dd(a, np.maximum(a, b), divergence)


def cumulants(source: ArrayLike, t: float, divergence: DivergenceName = "kl") -> np.ndarray:
    """Lemma 4.1: K_h′(t) = I_source(t·ℓ) − t·E_source ℓ, for each rival."""
    (a,) = as_rates(source)
    return np.maximum(phi(divergence).conjugate_mean(a, t) - t * a, 0)


def cumulant(source: ArrayLike, t: float, divergence: DivergenceName = "kl") -> float:
    """K(t), the largest of `cumulants`."""
    return float(cumulants(source, t, divergence).max())
