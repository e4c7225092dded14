"""From a config's method and weights to one objective."""

from functools import partial

import jax.numpy as jnp
from jax import Array

from fdd_jax import divergences
from fdd_jax.config import Config
from fdd_jax.data import augment
from fdd_jax.errors import UserError
from fdd_jax.objectives.base import Objective, Outputs, only_when, weighted_sum
from fdd_jax.objectives.consistency import consistency
from fdd_jax.objectives.dann import dann
from fdd_jax.objectives.fdd import fdd
from fdd_jax.objectives.gaussian_kl import gaussian_kl
from fdd_jax.objectives.mdd import mdd
from fdd_jax.objectives.self_training import self_training
from fdd_jax.objectives.source import source_loss
from fdd_jax.plugins import load_plugin

_BASELINES = {"dann": dann, "mdd": mdd, "gaussian_kl": gaussian_kl}


def build_objective(config: Config) -> Objective:
    def aligns(outputs: Outputs) -> Array:
        # Aligning a target that the model hardly recognises does harm: any matching of classes will do.
        return (outputs.progress >= config.warmup) & (
            jnp.maximum(outputs.target_margin, 0) >= config.least_margin
        )

    def trusts_guesses(outputs: Outputs) -> Array:
        # Training on its own guesses locks in a model's mistakes, so alignment gets a head start.
        return outputs.progress >= 2 * config.warmup

    terms = {"source": (1.0, source_loss())}
    if config.adapts:
        perturb = partial(augment.strong, strength=config.perturbation)
        terms |= {
            "method": (config.eta, only_when(aligns, _method(config))),
            "self_training": (config.self_training, only_when(trusts_guesses, self_training(perturb))),
            "consistency": (
                config.consistency,
                only_when(trusts_guesses, consistency(perturb, config.confidence)),
            ),
        }
    return weighted_sum({name: term for name, term in terms.items() if term[0] > 0})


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
    return fdd(estimator, config.direction == "source_target", weighted=config.class_shares != "alike")
