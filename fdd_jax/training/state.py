"""What a train step carries over, and what it is given."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class TrainState(NamedTuple):
    """All that a checkpoint holds. Randomness comes from `seed` and `step` alone.

    Attributes:
        collections: The network's variables other than `params`.
        diverged_at: The first step, counted from 1, whose loss or gradient was not finite; or 0.
    """

    seed: Array
    step: Array
    params: Any
    collections: Any
    optimizer: Any
    objective: Any
    diverged_at: Array

    @property
    def variables(self) -> dict[str, Any]:
        return {"params": self.params, **self.collections}


class Batch(NamedTuple):
    """Rows of both domains, and the target rows' numbers. There is no field for target labels."""

    source: Array
    source_labels: Array
    source_weights: Array
    target: Array
    target_rows: Array
    source_domains: Any = None


def step_key(seed: Array, step: Array, purpose: str) -> Array:
    key = jax.random.fold_in(jax.random.key(seed), step)
    return jax.random.fold_in(key, jnp.uint32(("init", "rows", "augment", "dropout").index(purpose)))
