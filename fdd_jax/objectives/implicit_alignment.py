"""Implicit class alignment (Jiang et al. 2020): both domains' rows come from one random set of classes."""

import jax
import jax.numpy as jnp
from jax import Array


def aligned_chances(
    key: Array, source_labels: Array, target_guesses: Array, classes: int, batch_size: int
) -> tuple[Array, Array]:
    """Each row's chance, so that a batch takes evenly from half of the classes, or of as many as fit."""

    def evenly_over(chosen: Array, labels: Array) -> Array:
        return (chosen / jnp.maximum(jnp.bincount(labels, length=classes), 1))[labels]

    chosen = jax.random.permutation(key, classes) < min(classes, batch_size) // 2
    # Early on, no target row may be predicted as any of the chosen classes.
    guessed = jnp.bincount(target_guesses, length=classes) > 0
    target_chosen = jnp.where(jnp.any(chosen & guessed), chosen, True)
    return evenly_over(chosen, source_labels), evenly_over(target_chosen, target_guesses)
