"""From a config's method and weights to one objective."""

from functools import partial

from fdd_jax import divergences
from fdd_jax.config import Config
from fdd_jax.errors import UserError
from fdd_jax.objectives.base import Objective, after_warmup, weighted_sum
from fdd_jax.objectives.consistency import consistency
from fdd_jax.objectives.dann import dann
from fdd_jax.objectives.fdd import fdd
from fdd_jax.objectives.gaussian_kl import gaussian_kl
from fdd_jax.objectives.information import information
from fdd_jax.objectives.mdd import mdd
from fdd_jax.objectives.self_training import self_training
from fdd_jax.objectives.source import source_loss
from fdd_jax.plugins import load_plugin

_BASELINES = {"dann": dann, "mdd": mdd, "gaussian_kl": gaussian_kl}


def build_objective(config: Config) -> Objective:
    terms = {"source": (1.0, source_loss())}
    if config.adapts:
        on_target = {
            "method": (config.eta, _method(config)),
            "self_training": (config.self_training, self_training()),
            "consistency": (config.consistency, consistency()),
            "information": (config.information, information()),
        }
        terms |= {
            name: (weight, after_warmup(config.warmup, term))
            for name, (weight, term) in on_target.items()
            if weight
        }
    return weighted_sum(terms)


def _method(config: Config) -> Objective:
    if config.method in _BASELINES:
        return _BASELINES[config.method]()  # type: ignore[operator]
    estimator = divergences.ESTIMATORS.get(config.method) or load_plugin(config.method)
    if isinstance(estimator, Objective):
        return estimator
    if not callable(estimator):
        raise UserError(f"method={config.method} must name an estimator `(p, q) -> scalar`, or an Objective.")
    if estimator in (divergences.jeffreys, divergences.jeffreys_shared):
        estimator = partial(estimator, gammas=config.gammas)
    if config.absolute:
        estimator = divergences.absolute(estimator)
    return fdd(estimator, config.direction == "source_target", weighted=config.class_shares == "estimated")
