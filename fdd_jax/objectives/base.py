"""The contract between a method and the train step, which knows no method by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import Array

from fdd_jax.augment import Augment
from fdd_jax.model import Model
from fdd_jax.models.network import Activations, Critic
from fdd_jax.problem import Problem
from fdd_jax.tasks import Task

Metrics = dict[str, Array]


class View(NamedTuple):
    """One version of a domain's batch. `augment` replaces the recipe's usual augmentation."""

    domain: Literal["source", "target"]
    augment: Augment | None = None


BOTH_DOMAINS = {"source": View("source"), "target": View("target")}


class Outputs(NamedTuple):
    """All that a loss may see, for the batch of all devices together. There is no field for target labels.

    The step fills the first six fields and the last. `objectives.guessing` fills the others for the terms
    inside it, which include every `method` if the labels are classes.

    Attributes:
        views: The network's results for each view that was asked for.
        source_labels: Each source row's label.
        source_weights: How much each source row counts. Inside `guessing`, that includes its class's share
            of the target over its share of the source.
        target_rows: Each target row's number in the whole target.
        progress: From 0 at the first step towards 1 at the last.
        task: The supervised loss, and what a critic's agreement means.
        target_shares: Each class's assumed share of the target.
        target_guesses: Each target row's class, as last predicted for the whole target.
        guess_weights: How much each of those guesses counts.
        target_margin: How sure the warmed-up model was of the target, relative to the source.
        source_domains: The number of each source row's source, if there are several.
    """

    views: Mapping[str, Activations]
    source_labels: Array
    source_weights: Array
    target_rows: Array
    progress: Array
    task: Task
    target_shares: Any = None
    target_guesses: Any = None
    guess_weights: Any = None
    target_margin: Any = None
    source_domains: Any = None


class Snapshot(NamedTuple):
    """Training, paused. `coming_rows(count)` gives the target rows that so many more steps will draw."""

    step: int
    model: Model
    coming_rows: Callable[[int], np.ndarray]


class Plan(NamedTuple):
    """An objective's part in one fit.

    Attributes:
        state: Its first state.
        refreshes: For some steps, a function `(state, snapshot) -> state` to call on the host after it.
        notes: Maps its last state to JSON for the report.
    """

    state: Any
    refreshes: Mapping[int, Callable[[Any, Snapshot], Any]] = {}
    notes: Callable[[Any], dict[str, Any]] = lambda state: {}


@dataclass(frozen=True, eq=False)
class Objective:
    """A method, or one term of a recipe.

    Attributes:
        loss: A pure function `(outputs, state) -> (loss, state, metrics)`.
        heads: The critics that it needs, each a `Critic` or its number of outputs; None means one per class.
        views: The views that it needs, by name.
        state: The first value of its state: any tree of arrays. Checkpoints keep it.
        latent: A layer between the bottleneck and the heads, as in `Network`.
        start: The share of the steps before it counts, as a term of `weighted_sum`.
        planner: Maps `(problem, seed, steps)` to a `Plan`, for a state that depends on data or predictions.
        sampler: Maps `(key, state, source labels)` to each domain's chances of drawing each row.

    Examples:
        >>> def mean_gap(outputs, state):
        ...     source, target = (outputs.views[name].features.mean(0) for name in ("source", "target"))
        ...     return jnp.sum((source - target) ** 2), state, {}
        >>> list(Objective(mean_gap).views)
        ['source', 'target']
    """

    loss: Callable[[Outputs, Any], tuple[Array, Any, Metrics]]
    heads: Mapping[str, Critic | int | None] = field(default_factory=dict)
    views: Mapping[str, View] = field(default_factory=BOTH_DOMAINS.copy)
    state: Any = None
    latent: nn.Module | None = None
    start: float = 0.0
    planner: Callable[[Problem, int, int], Plan] | None = None
    sampler: Callable[[Array, Any, Array], tuple[Array, Array]] | None = None

    def plan(self, problem: Problem, seed: int, steps: int) -> Plan:
        return self.planner(problem, seed, steps) if self.planner else Plan(self.state)


def joint_plan(plans: Mapping[str, Plan]) -> Plan:
    """One plan, whose state holds each of theirs under its name."""

    def refresh(step: int, states: dict[str, Any], snapshot: Snapshot) -> dict[str, Any]:
        due = {name: plan.refreshes[step] for name, plan in plans.items() if step in plan.refreshes}
        return states | {name: update(states[name], snapshot) for name, update in due.items()}

    return Plan(
        {name: plan.state for name, plan in plans.items()},
        {step: partial(refresh, step) for plan in plans.values() for step in plan.refreshes},
        lambda states: {k: v for name, plan in plans.items() for k, v in plan.notes(states[name]).items()},
    )


def weighted_sum(**terms: tuple[float, Objective]) -> Objective:
    """One objective from named terms and their weights. Terms share heads and views of the same name."""
    objectives = {name: objective for name, (_, objective) in terms.items()}
    sampling = next((name for name, each in objectives.items() if each.sampler), "")

    def loss(outputs: Outputs, states: dict[str, Any]) -> tuple[Array, Any, Metrics]:
        total, new_states = jnp.zeros(()), {}
        metrics: Metrics = {}
        for name, (weight, objective) in terms.items():
            value, new_states[name], term_metrics = objective.loss(outputs, states[name])
            total += weight * jnp.where(outputs.progress >= objective.start, value, 0)
            metrics |= term_metrics
        return total, new_states, metrics

    def sampler(key: Array, states: dict[str, Any], labels: Array) -> tuple[Array, Array]:
        return objectives[sampling].sampler(key, states[sampling], labels)  # type: ignore[misc]

    def planner(*fit: Any) -> Plan:
        return joint_plan({name: each.plan(*fit) for name, each in objectives.items()})

    return Objective(
        loss,
        heads={name: head for each in objectives.values() for name, head in each.heads.items()},
        views={name: view for each in objectives.values() for name, view in each.views.items()},
        latent=next((each.latent for each in objectives.values() if each.latent is not None), None),
        planner=planner,
        sampler=sampler if sampling else None,
    )
