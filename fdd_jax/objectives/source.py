"""The source loss, which every recipe starts from."""

import jax.numpy as jnp
from jax import Array

from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def source_loss() -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        each = outputs.task.loss(outputs.views["source"].logits, outputs.source_labels)
        value = jnp.mean(outputs.source_weights * each)
        return value, state, {"task_loss": value}

    return Objective(loss, views={"source": View("source")})
