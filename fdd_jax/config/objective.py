"""From a config's method and weights to one objective. Each setting is read only where it has an effect."""

import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from fdd_jax import devices
from fdd_jax.config.schema import Config
from fdd_jax.errors import UserError, nearest
from fdd_jax.objectives.base import Objective, weighted_sum
from fdd_jax.objectives.consistency import consistency
from fdd_jax.objectives.fdd import fdd
from fdd_jax.objectives.guessing import Guesser, guessing, once_recognised
from fdd_jax.objectives.registry import METHODS
from fdd_jax.objectives.self_training import self_training
from fdd_jax.objectives.source import source_loss
from fdd_jax.plugins import load_plugin

# With more, each critic would see only a few rows of its source in a batch.
MOST_CRITICS = 8


@lru_cache(maxsize=256)
def shared(factory: Callable[..., Objective], /, *arguments: Any, **keywords: Any) -> Objective:
    """The same objective for the same arguments, so that fits share their compiled programs."""
    return factory(*arguments, **keywords)


def objective_for(config: Config, sources: int = 1) -> Objective:
    source = 1.0, shared(source_loss)
    if config.method == "source_only":
        return shared(weighted_sum, source=source)
    if config.task == "regression":
        # The other terms rest on guesses of the target's classes.
        method = shared(replace, _method(config, sources), start=config.warmup)
        return shared(weighted_sum, source=source, method=(config.eta, method))
    terms = {}
    if config.eta:
        terms["method"] = (
            config.eta,
            shared(once_recognised, _method(config, sources), config.warmup, config.least_margin),
        )
    # Training on its own guesses locks in a model's mistakes, so alignment gets a head start.
    if config.self_training:
        terms["self_training"] = (
            config.self_training,
            shared(self_training, config.perturbation, 2 * config.warmup),
        )
    if config.consistency:
        arguments = config.perturbation, config.confidence, 2 * config.warmup
        terms["consistency"] = config.consistency, shared(consistency, *arguments)
    adaptation = shared(guessing, shared(weighted_sum, **terms), _guesser(config))
    return shared(weighted_sum, source=source, adaptation=(1.0, adaptation))


def own_arguments(method: str) -> dict[str, inspect.Parameter]:
    """The parameters of a built-in method that the config fills."""
    entry = METHODS[method]
    parameters = inspect.signature(_factory(method)).parameters if entry.factory else {}
    return {n: p for n, p in parameters.items() if n not in entry.given and p.kind != p.KEYWORD_ONLY}


def require_fixed_features(config: Config, key: str) -> None:
    if getattr(config, key) and not config.fixed_features:
        raise UserError(f"{key} needs fixed features: frozen=true, or a table or array.")


def _guesser(config: Config) -> Guesser:
    guesser = Guesser(config.class_shares)
    if config.sampler == "implicit_alignment":
        guesser = replace(guesser, aligned_batch=devices.whole_batch(config.batch_size))
    if config.self_training or guesser.aligned_batch or config.class_shares == "estimated":
        for key in ("cluster_rounds", "neighbours", "joint_neighbours"):
            require_fixed_features(config, key)
            guesser = replace(guesser, **{key: getattr(config, key)})
    elif not (config.eta and config.least_margin):
        return guesser
    return replace(guesser, refreshes=config.refreshes, warmup=config.warmup)


def _method(config: Config, sources: int) -> Objective:
    if config.method in METHODS:
        factory, arguments = _factory(config.method), _arguments(config)
        if sources > 1 and "critics" in inspect.signature(factory).parameters:
            arguments["critics"] = min(sources, MOST_CRITICS)
        return shared(factory, **METHODS[config.method].given, **arguments)
    # The user's code can change under one name, so it gets a new objective, and is compiled anew.
    plugin = load_plugin(config.method)
    if isinstance(plugin, Objective):
        return replace(plugin)
    if not callable(plugin):
        raise UserError(f"method={config.method} must name an estimator `(p, q) -> scalar`, or an Objective.")
    weighted = "p_weights" in inspect.signature(plugin).parameters or (
        config.task != "regression" and config.class_shares != "alike"
    )
    return fdd(plugin, config.absolute, config.direction, weighted=weighted)


def _factory(method: str) -> Callable[..., Objective]:
    return pkgutil.resolve_name(f"fdd_jax.objectives.{METHODS[method].factory}")


def _arguments(config: Config) -> dict[str, Any]:
    given, values = config.arguments.model_extra or {}, {}
    for name in given:
        known = {name for method in METHODS for name in own_arguments(method)} - set(Config.model_fields)
        if name not in known:
            raise UserError(f"Unknown key arguments.{name}. The nearest is arguments.{nearest(name, known)}.")
    for name, parameter in own_arguments(config.method).items():
        if name in Config.model_fields:
            values[name] = getattr(config, name)
        elif name in given:
            try:
                values[name] = TypeAdapter(parameter.annotation).validate_python(
                    getattr(config.arguments, name)
                )
            except ValidationError as error:
                remedy = error.errors()[0]["msg"].lower()
                raise UserError(f"arguments.{name}={given[name]!r} is not valid: {remedy}.") from error
    return values
