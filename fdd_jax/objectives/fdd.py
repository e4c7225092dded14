"""f-DD (Wang and Mao 2024) and f-DAL (Acuna et al. 2021), which differ only in the estimator."""

from functools import partial
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax import divergences
from fdd_jax.losses import fdd_loss
from fdd_jax.models.network import Critic
from fdd_jax.objectives.base import Metrics, Objective, Outputs

Direction = Literal["source_target", "target_source"]


def fdd(
    estimator: Any,
    absolute: bool = False,
    direction: Direction = "source_target",
    *,
    weighted: bool = True,
    critics: int = 1,
) -> Objective:
    """`estimator` is a function of `p` and `q`, or a built-in name. It must take weights if `weighted`.

    With several `critics`, each measures its own source against the target, and the loss is their mean by
    the sources' weights in the batch. Sources beyond their number share them in turn.
    """
    estimator = divergences.ESTIMATORS[estimator] if isinstance(estimator, str) else estimator
    estimator = divergences.absolute(estimator) if absolute else estimator

    def one(outputs: Outputs, weights: Array | None, on_source: Array, on_target: Array) -> Array:
        source = outputs.views["source"].logits, on_source, weights
        target = outputs.views["target"].logits, on_target, None
        p, q = (source, target) if direction == "source_target" else (target, source)
        return fdd_loss(
            *p[:2],
            *q[:2],
            estimator=estimator,
            source_weights=p[2],
            target_weights=q[2],
            agreement=outputs.task.agreement,
        )

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        values = [outputs.views[domain].heads["critic"] for domain in ("source", "target")]
        if critics == 1:
            value = one(outputs, outputs.source_weights if weighted else None, *values)
            return value, state, {"discrepancy": -value}
        weights = outputs.source_weights * (outputs.source_domains % critics == jnp.arange(critics)[:, None])
        totals = weights.sum(axis=1)
        # A source with no row in this batch counts for nothing, but its estimate must stay finite.
        weights = jnp.where(totals[:, None] > 0, weights, 1)
        by_critic = (each.reshape(len(each), critics, -1) for each in values)
        each = jax.vmap(partial(one, outputs), (0, 1, 1))(weights, *by_critic)
        value = totals @ each / jnp.maximum(totals.sum(), 1e-30)
        return value, state, {"discrepancy": -value}

    return Objective(loss, heads={"critic": Critic(copies=critics)} if critics > 1 else {"critic": None})


def jeffreys(
    gammas: tuple[float, float], absolute: bool, direction: Direction, *, critics: int = 1
) -> Objective:
    return fdd(partial(divergences.jeffreys, gammas=gammas), absolute, direction, critics=critics)


def jeffreys_shared(
    gammas: tuple[float, float], absolute: bool, direction: Direction, *, critics: int = 1
) -> Objective:
    return fdd(partial(divergences.jeffreys_shared, gammas=gammas), absolute, direction, critics=critics)
