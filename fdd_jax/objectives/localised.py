"""Localised f-DD (Wang and Mao 2024, Definition 5.2), whose critic must fit the source as the model does."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax.objectives.base import Metrics, Objective, Outputs
from fdd_jax.objectives.fdd import Direction, jeffreys


def localised(
    gammas: tuple[float, float],
    absolute: bool,
    direction: Direction,
    slack: float = 0.1,
    penalty: float = 1.0,
) -> Objective:
    """Jeffreys-DD, plus `penalty` times the critic's source loss beyond the model's and `slack`."""
    unlimited = jeffreys(gammas, absolute, direction)

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        value, _, metrics = unlimited.loss(outputs, state)
        source = outputs.views["source"]
        critic, model = (
            jnp.mean(outputs.source_weights * outputs.task.loss(head, outputs.source_labels))
            for head in (source.heads["critic"], jax.lax.stop_gradient(source.logits))
        )
        return value + penalty * jax.nn.relu(critic - model - slack), state, metrics

    return replace(unlimited, loss=loss)
