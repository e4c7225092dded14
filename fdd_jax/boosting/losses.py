"""The weighted learner's losses. Scores and targets have shape (outputs, rows).

Two classes have one output, and more have one each. A class's target is +1 on its own rows and −1 elsewhere.
"""

from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp

LossName = Literal["logistic", "hinge", "lq"]


class Terms(NamedTuple):
    """A loss on each row, with its first and second derivatives in each score."""

    value: jax.Array
    slope: jax.Array
    curvature: jax.Array


def class_targets(labels: jax.Array, classes: int) -> jax.Array:
    own = jnp.arange(1 if classes == 2 else 0, classes)
    return jnp.where(own[:, None] == labels, 1.0, -1.0)


def predicted_class(scores: jax.Array) -> jax.Array:
    return (scores[0] > 0).astype(jnp.int32) if len(scores) == 1 else jnp.argmax(scores, axis=0)


def logistic(scores: jax.Array, targets: jax.Array) -> Terms:
    """Binary with one output, and multinomial with more."""
    if len(scores) == 1:
        margin = targets * scores
        odds = jnp.exp(-jnp.abs(margin))
        wrong = jnp.where(margin > 0, odds, 1) / (1 + odds)
        value = jnp.maximum(-margin, 0) + jnp.log(1 + odds)
        return Terms(value[0], -targets * wrong, wrong * (1 - wrong))
    shifted = scores - scores.max(axis=0)
    odds = jnp.exp(shifted)
    total = odds.sum(axis=0)
    share, own = odds / total, targets > 0
    return Terms(jnp.log(total) - jnp.where(own, shifted, 0).sum(axis=0), share - own, share * (1 - share))


def power(scores: jax.Array, targets: jax.Array, q: float) -> Terms:
    """|score − target|^q, for q > 1. The curvature, which only scales steps, is that at a residual of 1."""
    residual = scores - targets
    size = jnp.abs(residual)
    slope = q * jnp.sign(residual) * size ** (q - 1)
    return Terms((size**q).sum(axis=0), slope, jnp.full_like(scores, q * (q - 1)))


def slope_range(loss: LossName, targets: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The hinge and ℓ₁ losses are each the largest a·(target − score) over a range of a."""
    if loss == "hinge":
        return jnp.minimum(targets, 0), jnp.maximum(targets, 0)
    return -jnp.ones_like(targets), jnp.ones_like(targets)


def kinked(loss: LossName, scores: jax.Array, targets: jax.Array) -> jax.Array:
    """The hinge loss, one class against the rest, or the ℓ₁ loss."""
    low, high = slope_range(loss, targets)
    return jnp.maximum(low * (targets - scores), high * (targets - scores)).sum(axis=0)


def rounded(
    scores: jax.Array, targets: jax.Array, loss: LossName, multipliers: jax.Array, width: jax.Array
) -> Terms:
    """The augmented Lagrangian of a kinked loss: its corner is rounded over `width`."""
    low, high = slope_range(loss, targets)
    residual = targets - scores
    best = jnp.clip(multipliers + residual / width, low, high)
    value = best * residual - width / 2 * (best - multipliers) ** 2
    return Terms(value.sum(axis=0), -best, ((low < best) & (best < high)) / width)


def row_losses(loss: LossName, scores: jax.Array, targets: jax.Array, q: float = 2.0) -> jax.Array:
    if loss == "logistic":
        return logistic(scores, targets).value
    return kinked(loss, scores, targets) if loss == "hinge" else power(scores, targets, q).value
