"""Minimum class confusion (Jin et al. 2020): no two classes should share the same target items."""

import jax
import jax.numpy as jnp
from jax import Array
from pydantic import PositiveFloat

from fdd_jax.objectives.base import Metrics, Objective, Outputs, View
from fdd_jax.objectives.cdan import certainty


def mcc(temperature: PositiveFloat = 2.5) -> Objective:
    """The mean share of a class's correlations, over softened predictions, that is with other classes."""

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        logits = outputs.views["target"].logits / temperature
        probabilities = jax.nn.softmax(logits)
        correlations = (probabilities * certainty(logits)[:, None]).T @ probabilities
        value = 1 - jnp.mean(jnp.diag(correlations) / (correlations.sum(axis=1) + 1e-12))
        return value, state, {"confusion_loss": value}

    return Objective(loss, views={"target": View("target")})
