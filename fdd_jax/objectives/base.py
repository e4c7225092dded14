"""The contract between a method and the train step, which knows no method by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from fdd_jax.data.augment import Augment
from fdd_jax.models.network import Activations

Metrics = dict[str, Array]


class View(NamedTuple):
    """One version of a domain's batch. `augment` replaces the recipe's usual augmentation."""

    domain: Literal["source", "target"]
    augment: Augment | None = None


BOTH_DOMAINS = {"source": View("source"), "target": View("target")}


class Outputs(NamedTuple):
    """All that a loss may see, for the batch of all devices together. There is no field for target labels.

    Attributes:
        views: The network's results for each view that was asked for.
        source_weights: Per source row, its class's share of the target over its share of the source.
            They are all 1 while the shares are assumed alike.
        target_shares: Each class's assumed share of the target.
        target_guesses, guess_weights: Per target row, its class as last predicted for the whole target, and
            how much that guess counts. Only recipes with `self_training` keep them up to date.
        target_margin: How sure the warmed-up model was of the target, relative to the source.
        progress: From 0 at the first step towards 1 at the last.
    """

    views: Mapping[str, Activations]
    source_labels: Array
    source_weights: Array
    target_shares: Array
    target_guesses: Array
    guess_weights: Array
    target_margin: Array
    progress: Array


@dataclass(frozen=True)
class Objective:
    """A method, or one term of a recipe.

    Attributes:
        loss: A pure function `(outputs, state) -> (loss, state, metrics)`.
        heads: The critics that it needs, each with its number of outputs; None means one per class.
        views: The views that it needs, by name.
        state: The first value of its state: any tree of arrays. Checkpoints keep it.
        latent: A layer between the bottleneck and the heads, as in `Network`.
    """

    loss: Callable[[Outputs, Any], tuple[Array, Any, Metrics]]
    heads: Mapping[str, int | None] = field(default_factory=dict)
    views: Mapping[str, View] = field(default_factory=BOTH_DOMAINS.copy)
    state: Any = None
    latent: nn.Module | None = None


def weighted_sum(terms: Mapping[str, tuple[float, Objective]]) -> Objective:
    """One objective from named terms and their weights. Terms share heads and views of the same name."""
    objectives = [objective for _, objective in terms.values()]

    def loss(outputs: Outputs, states: dict[str, Any]) -> tuple[Array, Any, Metrics]:
        total, new_states = jnp.zeros(()), {}
        metrics: Metrics = {}
        for name, (weight, objective) in terms.items():
            value, new_states[name], term_metrics = objective.loss(outputs, states[name])
            total += weight * value
            metrics |= term_metrics
        return total, new_states, metrics

    return Objective(
        loss,
        heads={name: size for objective in objectives for name, size in objective.heads.items()},
        views={name: view for objective in objectives for name, view in objective.views.items()},
        state={name: objective.state for name, (_, objective) in terms.items()},
        latent=next((objective.latent for objective in objectives if objective.latent is not None), None),
    )


def only_when(holds: Callable[[Outputs], Array], objective: Objective) -> Objective:
    """Counts for nothing in the steps where `holds` is false."""

    def loss(outputs: Outputs, state: Any) -> tuple[Array, Any, Metrics]:
        value, state, metrics = objective.loss(outputs, state)
        return jnp.where(holds(outputs), value, 0), state, metrics

    return replace(objective, loss=loss)


def at_predicted_class(values: Array, view: Activations) -> Array:
    """Each row's value for the class that the classifier predicts."""
    return jnp.take_along_axis(values, view.logits.argmax(axis=1, keepdims=True), axis=1)[:, 0]
