"""MDD (Zhang et al. 2019): a critic that agrees with the classifier on the source and not on the target."""

import jax.numpy as jnp
from jax import Array
from jax.nn import log_softmax, logsumexp
from pydantic import PositiveFloat

from fdd_jax.losses import at_predicted_class
from fdd_jax.objectives.base import Metrics, Objective, Outputs


def mdd(margin: PositiveFloat = 4.0) -> Objective:
    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        source, target = outputs.views["source"], outputs.views["target"]
        log_agrees = at_predicted_class(source.logits, log_softmax(source.heads["critic"]))
        # log(1 − σ) as a sum over the other classes, which stays finite when σ rounds to 1.
        others = jnp.arange(target.logits.shape[1]) != target.logits.argmax(axis=1, keepdims=True)
        log_disagrees = logsumexp(jnp.where(others, log_softmax(target.heads["critic"]), -jnp.inf), axis=1)
        value = -margin * jnp.average(log_agrees, weights=outputs.source_weights) - log_disagrees.mean()
        return value, state, {"margin_loss": value}

    return Objective(loss, heads={"critic": None})
