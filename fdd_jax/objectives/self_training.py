"""A strongly perturbed target item should get the class last guessed for it."""

import jax.numpy as jnp
import optax
from jax import Array

from fdd_jax.data.augment import Augment
from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def self_training(perturb: Augment) -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        logits = outputs.views["perturbed_target"].logits
        each = optax.softmax_cross_entropy_with_integer_labels(logits, outputs.target_guesses)
        value = jnp.mean(outputs.guess_weights * each)
        return value, state, {"self_training_loss": value}

    return Objective(loss, views={"perturbed_target": View("target", perturb)})
