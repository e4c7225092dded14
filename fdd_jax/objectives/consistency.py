"""A strongly perturbed target item should get the label of its usual view, where that is sure."""

import jax
import jax.numpy as jnp
import optax
from jax import Array

from fdd_jax.data.augment import Augment
from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def consistency(perturb: Augment, threshold: float) -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        guess = jax.nn.softmax(outputs.views["target"].logits)
        sure = guess.max(axis=1) > threshold
        perturbed = outputs.views["perturbed_target"].logits
        value = jnp.mean(
            sure * optax.softmax_cross_entropy_with_integer_labels(perturbed, guess.argmax(axis=1))
        )
        return value, state, {"consistency_loss": value, "confident_share": sure.mean()}

    return Objective(loss, views={"target": View("target"), "perturbed_target": View("target", perturb)})
