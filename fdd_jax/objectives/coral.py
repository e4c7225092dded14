"""Deep CORAL (Sun and Saenko 2016): the two domains' features should have the same covariance."""

import jax.numpy as jnp
from jax import Array

from fdd_jax.objectives.base import Metrics, Objective, Outputs


def coral() -> Objective:
    """`‖C_source − C_target‖² / 4d²`, for `d` features."""

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        source = jnp.cov(outputs.views["source"].features, rowvar=False, aweights=outputs.source_weights)
        value = jnp.mean((source - jnp.cov(outputs.views["target"].features, rowvar=False)) ** 2) / 4
        return value, state, {"discrepancy": value}

    return Objective(loss)
