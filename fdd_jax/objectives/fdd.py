"""f-DD (Wang and Mao 2024) and f-DAL (Acuna et al. 2021), which differ only in the estimator."""

import jax.numpy as jnp
from jax import Array

from fdd_jax.divergences import Estimator
from fdd_jax.objectives.base import Metrics, Objective, Outputs, at_predicted_class


def fdd(estimator: Estimator, source_is_p: bool = True, weighted: bool = False) -> Objective:
    """Minus the estimate from a critic's logit at the predicted class.

    The critic raises the estimate and, through the gradient reversal, the features lower it.
    The estimator needs to take row weights only if `weighted`.
    """

    def loss(outputs: Outputs, state: None) -> tuple[Array, None, Metrics]:
        views = outputs.views["source"], outputs.views["target"]
        source, target = (at_predicted_class(view.heads["critic"], view) for view in views)
        weights = {"p_weights" if source_is_p else "q_weights": outputs.source_weights} if weighted else {}
        p, q = (source, target) if source_is_p else (target, source)
        discrepancy = jnp.asarray(estimator(p, q, **weights))
        return -discrepancy, state, {"discrepancy": discrepancy}

    return Objective(loss, heads={"critic": None})
