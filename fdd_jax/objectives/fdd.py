"""f-DD (Wang and Mao 2024) and f-DAL (Acuna et al. 2021), which differ only in the estimator."""

from functools import partial
from typing import Any, Literal

from jax import Array

from fdd_jax import divergences
from fdd_jax.losses import fdd_loss
from fdd_jax.objectives.base import Metrics, Objective, Outputs

Direction = Literal["source_target", "target_source"]


def fdd(
    estimator: Any, absolute: bool = False, direction: Direction = "source_target", *, weighted: bool = True
) -> Objective:
    """`estimator` is a function of `p` and `q`, or a built-in name. It must take weights if `weighted`."""
    estimator = divergences.ESTIMATORS[estimator] if isinstance(estimator, str) else estimator
    estimator = divergences.absolute(estimator) if absolute else estimator

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        source, target = outputs.views["source"], outputs.views["target"]
        sides = [(source, outputs.source_weights if weighted else None), (target, None)]
        (p, p_weights), (q, q_weights) = sides if direction == "source_target" else reversed(sides)
        value = fdd_loss(
            *(p.logits, p.heads["critic"], q.logits, q.heads["critic"]),
            estimator=estimator,
            source_weights=p_weights,
            target_weights=q_weights,
            agreement=outputs.task.agreement,
        )
        return value, state, {"discrepancy": -value}

    return Objective(loss, heads={"critic": None})


def jeffreys(gammas: tuple[float, float], absolute: bool, direction: Direction) -> Objective:
    return fdd(partial(divergences.jeffreys, gammas=gammas), absolute, direction)


def jeffreys_shared(gammas: tuple[float, float], absolute: bool, direction: Direction) -> Objective:
    return fdd(partial(divergences.jeffreys_shared, gammas=gammas), absolute, direction)
