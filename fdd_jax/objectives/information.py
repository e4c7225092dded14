"""Target predictions should be confident one by one, and keep the assumed class shares together."""

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax.objectives.base import Metrics, Objective, Outputs, View


def information() -> Objective:
    """Mean entropy plus KL(mean prediction ‖ shares). For equal shares: minus the mutual information."""

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        log_p = jax.nn.log_softmax(outputs.views["target"].logits)
        entropy = -jnp.sum(jnp.exp(log_p) * log_p, axis=1).mean()
        log_mean = jax.nn.logsumexp(log_p, axis=0) - jnp.log(len(log_p))
        imbalance = jnp.sum(jnp.exp(log_mean) * (log_mean - jnp.log(outputs.target_shares)))
        return entropy + imbalance, state, {"target_entropy": entropy}

    return Objective(loss, views={"target": View("target")})
