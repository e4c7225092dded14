"""Variational estimators of f-divergences (Wang and Mao 2024, Lemmas 2.1 and 2.2).

Each estimator takes a critic's values `p` and `q` on samples from P and from Q, of shapes (n,) and (m,), and
returns a scalar. Maximised over the critic, it approaches its divergence from below. All are pure functions
that work under `jit`, `grad` and `vmap`, compute in at least float32, and share three keyword arguments:

- `p_weights` and `q_weights` give each value a weight of 0 or more. Only ratios count, and 0 masks a value.
- `axis_name` is the mapped axis that the batch is spread over. Every device then gets the whole batch's
  estimate. Take the mean of the devices' gradients, as for any other loss.

References:
    Wang and Mao, On f-Divergence Principled Domain Adaptation: An Improved Framework, NeurIPS 2024.

    Acuna, Zhang, Law and Fidler, f-Domain-Adversarial Learning: Theory and Algorithms, ICML 2021.
"""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

Estimator = Callable[..., Array]
Weights = ArrayLike | None
Elementwise = Callable[[Array], Array]


class _Sample(NamedTuple):
    """One device's values, with weights that sum to 1 over all devices."""

    values: Array
    weights: Array
    axis_name: Hashable | None

    def mean(self, function: Elementwise = lambda x: x) -> Array:
        return lax.psum(jnp.sum(self.weights * function(self.values)), _axes(self.axis_name))

    def variance(self) -> Array:
        mean = self.mean()
        return self.mean(lambda x: (x - mean) ** 2)

    def peak(self) -> Array:
        return lax.pmax(lax.stop_gradient(self.values).max(), _axes(self.axis_name))

    def log_mean_exp(self) -> Array:
        peak = self.peak()
        return peak + jnp.log(self.mean(lambda x: jnp.exp(x - peak)))

    def scaled(self, factor: ArrayLike) -> "_Sample":
        return self._replace(values=self.values * factor)


def _axes(axis_name: Hashable | None) -> Hashable:
    return () if axis_name is None else axis_name


def _sample(values: ArrayLike, weights: Weights, axis_name: Hashable | None) -> _Sample:
    values = jnp.asarray(values)
    values = values.astype(jnp.promote_types(values.dtype, jnp.float32))
    chex.assert_rank(values, 1)
    if weights is None:
        weights = jnp.ones_like(values)
    else:
        weights = jnp.asarray(weights, values.dtype)
        chex.assert_equal_shape([values, weights])
        # A masked value may be anything, even NaN. One that counts stands in for it, so nothing overflows.
        counted = jnp.where(weights > 0, lax.stop_gradient(values), -jnp.inf)
        values = jnp.where(weights > 0, values, lax.pmax(counted.max(), _axes(axis_name)))
    return _Sample(values, weights / lax.psum(weights.sum(), _axes(axis_name)), axis_name)


def _kl(p: _Sample, q: _Sample) -> Array:
    return p.mean() - q.log_mean_exp()


def kl(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """KL(P‖Q), as `mean(p) − log mean(exp q)`. The best critic is log(dP/dQ).

    Examples:
        >>> print(f"{kl(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        0.566
    """
    return _kl(_sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name))


def reverse_kl(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """KL(Q‖P), as `kl(q, p)`.

    Examples:
        >>> print(f"{reverse_kl(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        -1.434
    """
    return kl(q, p, p_weights=q_weights, q_weights=p_weights, axis_name=axis_name)


def chi2(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """Pearson's χ²(P‖Q), as `mean(p) − mean(q) − var(q)/4`. The best critic is 2·dP/dQ.

    Examples:
        >>> print(f"{chi2(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        0.750
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    return on_p.mean() - on_q.mean() - on_q.variance() / 4


def jeffreys(
    p: ArrayLike,
    q: ArrayLike,
    gammas: tuple[float, float] = (1.0, 1.0),
    *,
    p_weights: Weights = None,
    q_weights: Weights = None,
    axis_name: Any = None,
) -> Array:
    """γ₁·KL(P‖Q) + γ₂·KL(Q‖P), as `γ₁·kl(p, q) + γ₂·kl(−q, −p)`.

    The best critic for one direction is minus the best for the other, so one critic attains both.

    Examples:
        >>> print(f"{jeffreys(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        1.132
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    return gammas[0] * _kl(on_p, on_q) + gammas[1] * _kl(on_q.scaled(-1), on_p.scaled(-1))


def jeffreys_shared(
    p: ArrayLike,
    q: ArrayLike,
    gammas: tuple[float, float] = (1.0, 1.0),
    *,
    p_weights: Weights = None,
    q_weights: Weights = None,
    axis_name: Any = None,
) -> Array:
    """`γ₁·kl(p, q) + γ₂·kl(q, p)`, the form behind the paper's tables. With equal γ it never exceeds 0.

    Examples:
        >>> print(f"{jeffreys_shared(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        -0.868
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    return gammas[0] * _kl(on_p, on_q) + gammas[1] * _kl(on_q, on_p)


def opt_kl(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """`kl(τp, τq)`, where τ is one Newton step from 1 towards the best scale, and carries no gradient.

    τ stays 1 where the step is undefined, or overshoots to a lower estimate than `kl(p, q)`.

    Examples:
        >>> print(f"{opt_kl(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        0.651
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    gibbs = on_q._replace(weights=on_q.weights * jnp.exp(on_q.values - on_q.log_mean_exp()))
    curvature = gibbs.variance()
    newton = 1 + (on_p.mean() - gibbs.mean()) / jnp.where(curvature > 1e-8, curvature, jnp.inf)
    gains = _kl(on_p.scaled(newton), on_q.scaled(newton)) >= _kl(on_p, on_q)
    tau = lax.stop_gradient(jnp.where(gains, newton, 1))
    return _kl(on_p.scaled(tau), on_q.scaled(tau))


def opt_chi2(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """`chi2` at the critic's best scale: `(mean(p) − mean(q))² / var(q)`, with the unbiased variance.

    It is capped at a million, which keeps it finite for a constant `q`.

    Examples:
        >>> print(f"{opt_chi2(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        0.500
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    gap = (on_p.mean() - on_q.mean()) ** 2
    unbiasing = 1 - on_q.mean(lambda _: on_q.weights)  # (n − 1)/n for equal weights
    return unbiasing * gap / jnp.maximum(on_q.variance(), 1e-6 * gap + 1e-12)


def fdal_pearson(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """f-DAL's looser bound on χ²(P‖Q) (Acuna et al. 2021): `mean(p) − mean(q²/4 + q)`.

    Examples:
        >>> print(f"{fdal_pearson(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        0.500
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    return on_p.mean() - on_q.mean(lambda y: y**2 / 4 + y)


def fdal_js(
    p: ArrayLike, q: ArrayLike, *, p_weights: Weights = None, q_weights: Weights = None, axis_name: Any = None
) -> Array:
    """f-DAL's bound on twice Jensen-Shannon: `log 4 − mean(softplus(−p)) − mean(softplus(q))`.

    Examples:
        >>> print(f"{fdal_js(jnp.array([1.0, 3.0]), jnp.array([0.0, 2.0])):.3f}")
        -0.205
    """
    on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
    return jnp.log(4) - on_p.scaled(-1).mean(jax.nn.softplus) - on_q.mean(jax.nn.softplus)


def absolute(estimator: Estimator) -> Estimator:
    """The absolute value of an estimator (Definition 3.1). It bounds nothing, and can blow up in training.

    Examples:
        >>> print(absolute(kl)(jnp.array([-1.0]), jnp.array([2.0])))
        3.0
    """
    return lambda *args, **kwargs: jnp.abs(estimator(*args, **kwargs))


def from_conjugate(phi_star: Elementwise) -> Estimator:
    """The estimator `mean(p) − min over α of [mean(φ*(q + α)) − α]` for any convex conjugate φ*.

    `phi_star` acts on each element, and may be NaN or infinite above its domain. |φ′(1)| must be under 1000.

    Examples:
        >>> hellinger = from_conjugate(lambda y: jnp.where(y < 1, y / (1 - y), jnp.inf))
        >>> print(f"{hellinger(jnp.array([0.5, 0.3]), jnp.array([0.1, 0.1])):.3f}")
        0.300
    """

    def estimator(
        p: ArrayLike,
        q: ArrayLike,
        *,
        p_weights: Weights = None,
        q_weights: Weights = None,
        axis_name: Any = None,
    ) -> Array:
        on_p, on_q = _sample(p, p_weights, axis_name), _sample(q, q_weights, axis_name)
        peak = on_q.peak()
        # Measuring α from the peak keeps its precision when the values are large.
        on_q = on_q._replace(values=on_q.values - peak)
        # By the envelope theorem, no gradient has to flow through α.
        fixed = _Sample(lax.stop_gradient(on_q.values), lax.stop_gradient(on_q.weights), axis_name)

        def is_below_minimum(alpha: Array) -> Array:
            value, slope = _with_slope(phi_star, fixed.values + alpha)
            return fixed.mean(lambda _: jnp.where(jnp.isfinite(value), slope, jnp.inf)) < 1

        alpha = _bisect(is_below_minimum, jnp.full_like(peak, -1e3), fixed.scaled(-1).peak() + 1e3)
        return on_p.mean() - peak - on_q.mean(lambda y: phi_star(y + alpha)) + alpha

    return estimator


def from_phi(phi: Elementwise) -> Estimator:
    """As `from_conjugate`, given only the convex φ, with φ(1) = 0. Its conjugate over x > 0 is solved for.

    Examples:
        >>> my_kl = from_phi(lambda x: x * jnp.log(x))
        >>> print(f"{my_kl(jnp.array([0.5, -1, 2, 0]), jnp.array([1, 0.25, -0.5, 1.5])):.4f}")
        -0.4459
    """

    def phi_star(y: Array) -> Array:
        fixed = lax.stop_gradient(y)
        limit = 0 * fixed + 30  # On log x. Made from y, so that it varies over the same mapped axes.
        x = jnp.exp(_bisect(lambda log_x: _with_slope(phi, jnp.exp(log_x))[1] < fixed, -limit, limit))
        return x * y - phi(x)

    return from_conjugate(phi_star)


def _with_slope(function: Elementwise, x: Array) -> tuple[Array, Array]:
    return jax.jvp(function, (x,), (jnp.ones_like(x),))


def _bisect(is_below: Elementwise, low: Array, high: Array) -> Array:
    """The last point at which `is_below` holds, for each element."""

    def halve(_: int, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (bounds[0] + bounds[1]) / 2
        below = is_below(middle)
        return jnp.where(below, middle, bounds[0]), jnp.where(below, bounds[1], middle)

    return lax.fori_loop(0, jnp.finfo(low.dtype).nmant + 20, halve, (low, high))[0]


ESTIMATORS: dict[str, Estimator] = {
    "kl": kl,
    "reverse_kl": reverse_kl,
    "chi2": chi2,
    "jeffreys": jeffreys,
    "jeffreys_shared": jeffreys_shared,
    "opt_kl": opt_kl,
    "opt_chi2": opt_chi2,
    "fdal_pearson": fdal_pearson,
    "fdal_js": fdal_js,
}
