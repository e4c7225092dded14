"""CDAN (Long et al. 2018): DANN's domain classifier, reading the features times the predictions."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from fdd_jax.models.network import Critic
from fdd_jax.objectives.base import Metrics, Objective, Outputs
from fdd_jax.objectives.dann import domain_loss


def outer_product(features: Array, logits: Array) -> Array:
    probabilities = lax.stop_gradient(jax.nn.softmax(logits))
    return (probabilities[:, :, None] * features[:, None, :]).reshape(len(features), -1)


def certainty(logits: Array) -> Array:
    """`1 + exp(−entropy)` for each row, with no gradient."""
    negative_entropy = jnp.sum(jax.nn.softmax(logits) * jax.nn.log_softmax(logits), axis=1)
    return lax.stop_gradient(1 + jnp.exp(negative_entropy))


def cdan(entropy: bool = True) -> Objective:
    """With `entropy`, sure rows count for more, as in the paper's CDAN+E."""

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        source, target = (certainty(outputs.views[name].logits) ** entropy for name in ("source", "target"))
        value = domain_loss(outputs, source * outputs.source_weights, target)
        return value, state, {"domain_loss": value}

    return Objective(loss, heads={"domain": Critic(1, outer_product)})
