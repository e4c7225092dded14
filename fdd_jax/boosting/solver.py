"""Minimises Σ γᵢ·loss(⟨h, xᵢ⟩, yᵢ) + λ‖h‖², inside `jit` and `vmap`.

Problems that share their rows and differ in weights become one matrix product when batched.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp

from fdd_jax.boosting import losses
from fdd_jax.boosting.lbfgs import Accuracy, minimise

# Some GPUs would otherwise multiply with ten bits of precision.
matmul = partial(jnp.matmul, precision="highest")


def scores_of(h: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.einsum("of,rf->or", h, x, precision="highest")


def _solve_smooth(
    loss: Callable[[jax.Array, jax.Array], losses.Terms],
    x: jax.Array,
    targets: jax.Array,
    weights: jax.Array,
    l2: jax.Array,
    start: jax.Array,
    accuracy: Accuracy,
) -> jax.Array:
    def with_penalty(h: jax.Array, terms: losses.Terms) -> tuple[jax.Array, jax.Array]:
        value = jnp.sum(weights * terms.value) + jnp.sum(l2 * h**2)
        return value, matmul(weights * terms.slope, x) + 2 * l2 * h

    def objective(h: jax.Array) -> tuple[jax.Array, jax.Array]:
        return with_penalty(h, loss(scores_of(h, x), targets))

    terms = loss(scores_of(start, x), targets)
    # The floor keeps the first step finite where every row is far from the boundary.
    diagonal = matmul(weights * (terms.curvature.mean(axis=0) + 1e-4), x**2) + 2 * l2
    return minimise(objective, start, with_penalty(start, terms), diagonal, accuracy)


def _solve_kinked(
    loss: losses.LossName,
    x: jax.Array,
    targets: jax.Array,
    weights: jax.Array,
    l2: jax.Array,
    start: jax.Array,
    accuracy: Accuracy,
) -> jax.Array:
    """The method of multipliers: smooth problems whose solutions converge to that of the kinked one."""
    unit = jnp.sum(weights * jnp.abs(targets).mean(axis=0)) + jnp.finfo(x.dtype).eps
    State = tuple[jax.Array, jax.Array, jax.Array, jax.Array]

    def update(state: State) -> State:
        h, multipliers, count, _ = state
        width = unit * jnp.maximum(0.5**count, 0.01)
        smooth = partial(losses.rounded, loss=loss, multipliers=multipliers, width=width)
        h = _solve_smooth(smooth, x, targets, weights, l2, h, accuracy)
        scores = scores_of(h, x)
        multipliers = -smooth(scores, targets).slope
        exact = losses.kinked(loss, scores, targets)
        duality_gap = jnp.sum(weights * (exact - (multipliers * (targets - scores)).sum(axis=0)))
        value = jnp.sum(weights * exact) + jnp.sum(l2 * h**2)
        return h, multipliers, count + 1, duality_gap > 1e3 * accuracy.tolerance * value

    first = (start, jnp.zeros_like(targets), jnp.zeros((), x.dtype), jnp.bool_(True))
    return jax.lax.while_loop(lambda state: state[3] & (state[2] < accuracy.max_steps / 10), update, first)[0]


def solve(
    x: jax.Array,
    targets: jax.Array,
    weights: jax.Array,
    l2: jax.Array,
    start: jax.Array,
    accuracy: Accuracy,
    loss: losses.LossName = "logistic",
    q: float = 2.0,
) -> jax.Array:
    """The best h, of shape (outputs, features). It is found fastest when the columns are uncorrelated.

    Args:
        x: Shape (rows, features).
        targets: Shape (outputs, rows); see `losses.class_targets`.
        weights: γ, one per row.
        l2: λ, a scalar or one per feature.
        start: The h to start from.
        accuracy: When to stop.
        loss: The loss's name.
        q: The power of the `lq` loss.
    """
    if loss == "hinge" or (loss == "lq" and q == 1):
        return _solve_kinked(loss, x, targets, weights, l2, start, accuracy)
    smooth = losses.logistic if loss == "logistic" else partial(losses.power, q=q)
    return _solve_smooth(smooth, x, targets, weights, l2, start, accuracy)
