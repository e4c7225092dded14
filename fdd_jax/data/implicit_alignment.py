"""Implicit class alignment (Jiang et al. 2020): both domains' rows come from one random set of classes."""

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax.data.sampling import RowWeights


def implicit_alignment(classes: int, classes_per_batch: int) -> RowWeights:
    def weights(key: Array, source_labels: Array, target_guesses: Array) -> tuple[Array, Array]:
        priority = jax.random.permutation(key, classes)

        def evenly_over(chosen: Array, labels: Array) -> Array:
            return (chosen / jnp.maximum(jnp.bincount(labels, length=classes), 1))[labels]

        # Early on, no target row may be predicted as any of the chosen classes.
        guessed = jnp.bincount(target_guesses, length=classes) > 0
        chosen = priority < classes_per_batch
        target_chosen = jnp.where(jnp.any(chosen & guessed), chosen, True)
        return evenly_over(chosen, source_labels), evenly_over(target_chosen, target_guesses)

    return weights
