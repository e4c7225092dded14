"""A strongly perturbed target item should get the class last guessed for it."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from fdd_jax.augment import strong
from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def self_training(perturbation: float, start: float) -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        each = outputs.task.loss(outputs.views["perturbed_target"].logits, outputs.target_guesses)
        value = jnp.mean(outputs.guess_weights * each)
        return value, state, {"self_training_loss": value}

    perturbed = View("target", partial(strong, strength=perturbation))
    return Objective(loss, views={"perturbed_target": perturbed}, start=start)
