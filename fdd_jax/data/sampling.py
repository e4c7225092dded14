"""Which rows make up a step's batch: a pure function of the seed, the step and optional row weights."""

from collections.abc import Callable

import jax
from jax import Array

# (key, source labels, predicted target labels) -> each domain's row weights, or None for equal ones.
RowWeights = Callable[[Array, Array, Array], tuple[Array | None, Array | None]]


def draw_rows(key: Array, count: int | Array, batch_size: int, weights: Array | None = None) -> Array:
    """Row numbers below `count`, drawn independently in proportion to `weights`."""
    if weights is None:
        return jax.random.randint(key, (batch_size,), 0, count)
    return jax.random.choice(key, len(weights), (batch_size,), p=weights / weights.sum())


def equal_weights(key: Array, source_labels: Array, target_guesses: Array) -> tuple[None, None]:
    return None, None
