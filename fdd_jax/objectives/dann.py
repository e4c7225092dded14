"""DANN (Ganin et al. 2016): a domain classifier behind the gradient reversal."""

import jax.numpy as jnp
from jax import Array
from jax.nn import softplus

from fdd_jax.objectives.base import Metrics, Objective, Outputs


def domain_loss(outputs: Outputs, source_weights: Array, target_weights: Array | None = None) -> Array:
    """The binary cross-entropy of the head `domain`, in which both domains count the same."""
    source, target = (outputs.views[name].heads["domain"][:, 0] for name in ("source", "target"))
    on_source = jnp.average(softplus(-source), weights=source_weights)
    return (on_source + jnp.average(softplus(target), weights=target_weights)) / 2


def dann() -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        value = domain_loss(outputs, outputs.source_weights)
        return value, state, {"domain_loss": value}

    return Objective(loss, heads={"domain": 1})
