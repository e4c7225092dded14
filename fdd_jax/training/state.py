"""What a train step carries over, and what it is given."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array


class TargetEstimate(NamedTuple):
    """What the model currently makes of the target. It comes from predictions, never from labels.

    Attributes:
        guesses: Each target row's predicted class.
        guess_weights: How much each guess should count in self-training; 0 if it is too unsure.
        shares: Each class's assumed share of the target.
        class_weights: Those shares over the source's.
        margin: The target's median margin over the source's, as the warm-up ended; negative until then.
    """

    guesses: Array
    guess_weights: Array
    shares: Array
    class_weights: Array
    margin: Array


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
    """Rows of both domains, and the target rows' numbers. There is no field for target labels."""

    source: Array
    source_labels: Array
    target: Array
    target_rows: Array


def step_key(seed: Array, step: Array, purpose: str) -> Array:
    key = jax.random.fold_in(jax.random.key(seed), step)
    return jax.random.fold_in(key, jnp.uint32(("init", "rows", "augment", "dropout").index(purpose)))
