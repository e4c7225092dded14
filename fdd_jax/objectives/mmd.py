"""DAN (Long et al. 2015): the maximum mean discrepancy between the two domains' features."""

import jax.numpy as jnp
from jax import Array, lax
from pydantic import PositiveFloat

from fdd_jax.objectives.base import Metrics, Objective, Outputs


def mmd(bandwidths: tuple[PositiveFloat, ...] = (0.25, 0.5, 1.0, 2.0, 4.0)) -> Objective:
    """MMD² under the sum of the kernels `exp(−‖x − y‖² / (b·m))`, with `m` the batch's mean `‖x − y‖²`."""

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        target = outputs.views["target"].features
        rows = jnp.concatenate([outputs.views["source"].features, target])
        lengths = jnp.sum(rows**2, axis=1)
        distances = jnp.maximum(lengths[:, None] + lengths - 2 * rows @ rows.T, 0)
        scale = lax.stop_gradient(distances.mean()) + 1e-12
        kernel = sum(jnp.exp(-distances / (bandwidth * scale)) for bandwidth in bandwidths)
        source_shares = outputs.source_weights / outputs.source_weights.sum()
        signed = jnp.concatenate([source_shares, jnp.full(len(target), -1 / len(target))])
        value = signed @ kernel @ signed
        return value, state, {"discrepancy": value}

    return Objective(loss)
