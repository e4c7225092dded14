"""What a train step carries over, and what it is given."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class TargetEstimate(NamedTuple):
    """What the model currently makes of the target. It comes from predictions, never from labels.

    Attributes:
        guesses: Each target row's predicted class, if the sampler needs them; otherwise empty.
        shares: Each class's assumed share of the target.
        class_weights: Those shares over the source's.
    """

    guesses: Array
    shares: Array
    class_weights: Array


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
    estimate: TargetEstimate
    diverged_at: Array

    @property
    def variables(self) -> dict[str, Any]:
        return {"params": self.params, **self.collections}


class Batch(NamedTuple):
    """Rows of both domains. There is no field for target labels."""

    source: Array
    source_labels: Array
    target: Array


def step_key(seed: Array, step: Array, purpose: str) -> Array:
    key = jax.random.fold_in(jax.random.key(seed), step)
    return jax.random.fold_in(key, jnp.uint32(("init", "rows", "augment", "dropout").index(purpose)))
