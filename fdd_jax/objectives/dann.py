"""DANN (Ganin et al. 2016): a domain classifier behind the gradient reversal."""

import jax.numpy as jnp
from jax import Array
from jax.nn import softplus

from fdd_jax.objectives.base import Metrics, Objective, Outputs


def dann() -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        source, target = (outputs.views[name].heads["domain"][:, 0] for name in ("source", "target"))
        value = (jnp.average(softplus(-source), weights=outputs.source_weights) + softplus(target).mean()) / 2
        return value, state, {"domain_loss": value}

    return Objective(loss, heads={"domain": 1})
