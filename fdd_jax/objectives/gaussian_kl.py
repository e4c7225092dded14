"""KL-guided adaptation (Nguyen et al. 2022): Gaussian features, and no adversary."""

import jax
import jax.numpy as jnp
from jax import Array
from pydantic import PositiveInt

from fdd_jax.models.network import Activations, GaussianLatent
from fdd_jax.objectives.base import Metrics, Objective, Outputs


def log_density(points: Array, mixture: Activations, weights: Array) -> Array:
    """At each point, under the weighted mixture of the rows' Gaussians, less a constant."""
    mean, scale = mixture.heads["mean"], mixture.heads["scale"]
    each = -jnp.sum(((points[:, None] - mean) / scale) ** 2 / 2 + jnp.log(scale), axis=-1)
    return jax.nn.logsumexp(each + jnp.log(weights / weights.sum()), axis=1)


def gaussian_kl(size: PositiveInt = 64) -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        source, target = outputs.views["source"], outputs.views["target"]

        def log_ratio(points: Array) -> Array:
            under_target = log_density(points, target, jnp.ones(len(target.features)))
            return log_density(points, source, outputs.source_weights) - under_target

        forward = jnp.average(log_ratio(source.features), weights=outputs.source_weights)
        value = forward - log_ratio(target.features).mean()
        return value, state, {"discrepancy": value}

    return Objective(loss, latent=GaussianLatent(size))
