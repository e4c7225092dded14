"""The source loss, which every recipe starts from."""

import optax
from jax import Array

from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def source_loss() -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        logits = outputs.views["source"].logits
        value = optax.softmax_cross_entropy_with_integer_labels(logits, outputs.source_labels).mean()
        return value, state, {"task_loss": value}

    return Objective(loss, views={"source": View("source")})
