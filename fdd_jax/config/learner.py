"""From a config to a learner. Each setting is read only where it has an effect."""

import json
from collections.abc import Collection
from dataclasses import fields, replace
from functools import partial

import jax

from fdd_jax.config.committee import committee_for
from fdd_jax.config.objective import objective_for, require_fixed_features
from fdd_jax.config.schema import Config
from fdd_jax.errors import UserError
from fdd_jax.learners.base import Learner
from fdd_jax.learners.committee import Committee
from fdd_jax.learners.gapboost import GapBoostLearner, suits_gapboost
from fdd_jax.learners.members import Member
from fdd_jax.learners.network import NetworkLearner
from fdd_jax.learners.pooling import Pooled
from fdd_jax.learners.ranges import WithRanges
from fdd_jax.learners.teaching import Taught, TaughtCommittee
from fdd_jax.models.network import Layers
from fdd_jax.models.network_function import NetworkFunction
from fdd_jax.models.pretrained import backbone_architecture
from fdd_jax.objectives.base import Objective
from fdd_jax.objectives.registry import METHODS
from fdd_jax.plugins import is_plugin
from fdd_jax.training.optimizer import Cosine, Halving, Inverse, Sgd
from fdd_jax.training.recipe import Recipe


def learner_for(
    config: Config, pixels: bool = False, parts: Collection[str] = (), sources: int = 1
) -> Learner:
    """`pixels` tells whether the encoded rows are images, and `parts` what kinds of columns they have."""
    regression = config.task == "regression"
    if regression and config.method in METHODS and METHODS[config.method].needs_classes:
        raise UserError(
            f"method={config.method} needs classes, and this is a regression. Leave the method out, or set "
            "task=classification if the labels are classes."
        )
    if config.method != "gapboost":
        network_for = partial(network_learner, pixels=pixels, sources=sources)
        alone = set(config.members) == {"network"}
        learner = network_for(config) if alone else committee_for(config, parts, pixels, network_for)
        if config.adapts and config.target_labels:
            learner = _taught(learner, config)
        return WithRanges(learner, config.adapts, config.seed) if regression else learner
    if not config.fixed_features:
        raise UserError("method=gapboost trains no backbone. Give a pretrained one, with frozen=true.")
    return Taught(GapBoostLearner(config.seed), config.seed)


def _taught(learner: Learner, config: Config) -> Learner:
    if not isinstance(learner, Committee):
        # Only an accuracy is estimated from further fits.
        return Pooled(learner) if config.task == "regression" else Taught(Pooled(learner), config.seed)
    gapboost = Member("gapBoost model", GapBoostLearner(config.seed, brief=True), affordable=suits_gapboost)
    return TaughtCommittee(learner, () if config.task == "regression" else (gapboost,))


def network_learner(config: Config, pixels: bool = False, sources: int = 1) -> NetworkLearner:
    objective = objective_for(config, sources)
    pretrained = None if config.fixed_features or config.backbone == "lenet" else config.backbone
    recipe = Recipe(
        objective, _network(config, objective), _optimizer(config), config.steps, config.batch_size
    )
    if objective.heads:
        recipe = replace(recipe, reversal_max=config.reversal_max, reversal_steps=config.reversal_steps)
    if pixels:
        recipe = replace(
            recipe, augment=config.augment, network=replace(recipe.network, crop_size=config.crop_size)
        )
    if pretrained:
        on_accelerator = config.precision == "auto" and jax.default_backend() != "cpu"
        recipe = replace(recipe, bfloat16=on_accelerator or config.precision == "bfloat16")
    learner = NetworkLearner(recipe, config.seed, pretrained, device_data_mb=config.device_data_mb)
    if config.adapts and config.centre_domains:
        require_fixed_features(config, "centre_domains")
        return replace(learner, centring="style" if config.class_shares == "estimated" else "mean")
    return learner


def _network(config: Config, objective: Objective) -> NetworkFunction:
    layers = Layers(**{field.name: getattr(config.network, field.name) for field in fields(Layers)})
    if config.backbone == "lenet":
        architecture = {"family": "lenet", "channel_dropout": config.network.channel_dropout}
    else:
        architecture = None if config.fixed_features else backbone_architecture(config.backbone)
    latent = None
    if objective.latent is not None:
        latent = config.method if is_plugin(config.method) else objective.latent.size
    return NetworkFunction(layers, json.dumps(architecture), latent=latent)


def _optimizer(config: Config) -> Sgd:
    given = config.optimizer
    sgd = Sgd(given.learning_rate, given.momentum, given.weight_decay, given.clip_norm, Cosine())
    if given.schedule == "halving":
        sgd = replace(sgd, schedule=Halving(given.halve_every))
    elif given.schedule == "inverse":
        sgd = replace(sgd, schedule=Inverse(given.inverse_gamma, given.inverse_power))
    return sgd if config.fixed_features else replace(sgd, backbone_rate=given.backbone_rate)
