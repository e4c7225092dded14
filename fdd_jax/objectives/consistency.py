"""A strongly perturbed target item should get the label of its usual view, where that is sure."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax.augment import strong
from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def consistency(perturbation: float, threshold: float, start: float) -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        guess = jax.nn.softmax(outputs.views["target"].logits)
        sure = guess.max(axis=1) > threshold
        each = outputs.task.loss(outputs.views["perturbed_target"].logits, guess.argmax(axis=1))
        value = jnp.mean(sure * each)
        return value, state, {"consistency_loss": value, "confident_share": sure.mean()}

    perturbed = View("target", partial(strong, strength=perturbation))
    return Objective(loss, views={"target": View("target"), "perturbed_target": perturbed}, start=start)
