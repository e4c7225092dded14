"""The rounds of gapBoost (Wang, Mendez, Cai and Eaton 2019), as pure functions for `jit` and `vmap`.

A row of weight 0 takes no part. So folds and repeats are just other weights on the same rows.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from fdd_jax.boosting.lbfgs import Accuracy
from fdd_jax.boosting.losses import LossName, class_targets, predicted_class
from fdd_jax.boosting.solver import scores_of, solve

# Keeps a handful of target rows, which may be mislabelled, from outweighing the source.
TOP_FIRST_WEIGHT = 0.02
ROUND_ACCURACY = Accuracy(tolerance=1e-4, max_steps=50)


@dataclass(frozen=True)
class Plan:
    """What is fixed when the program is compiled. The first `source_rows` rows are the source's."""

    source_rows: int
    classes: int = 2
    rounds: int = 20
    loss: LossName = "logistic"
    hard_vote: bool = False
    accuracy: Accuracy = ROUND_ACCURACY


class Setting(NamedTuple):
    """What may differ within a batch of runs: λ, ρ_S, ρ_T and the target's share of the first weights."""

    l2: Any
    rho_source: Any
    rho_target: Any = 0.0
    target_share: Any = 0.0


class Rounds(NamedTuple):
    """Each round's learner (rounds, outputs, features), vote, and largest weight of a target row."""

    learners: jax.Array
    votes: jax.Array
    top_target_weight: jax.Array | None = None


def normalise(weights: jax.Array) -> jax.Array:
    return weights / jnp.maximum(weights.sum(), jnp.finfo(weights.dtype).tiny)


def cap_weights(weights: jax.Array, cap: jax.Array | float) -> jax.Array:
    """`min(c·weights, cap)`, with c such that they sum to 1. Needs at least 1/cap positive weights."""

    def spread(capped: jax.Array) -> jax.Array:
        spare = jnp.maximum(1 - cap * capped.sum(), 0)
        return jnp.where(capped, cap, spare * normalise(jnp.where(capped, 0, weights)))

    def cap_more(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        capped = state[0] | (state[1] > cap)
        return capped, spread(capped)

    first = jnp.zeros(weights.shape, bool), normalise(weights)
    return jax.lax.while_loop(lambda state: jnp.any(state[1] > cap), cap_more, first)[1]


def favour_target(weights: jax.Array, source_rows: int, share: jax.Array | float) -> jax.Array:
    """Raises the target's share of the weight to `share`, or as far as `TOP_FIRST_WEIGHT` a row allows."""
    source, target = weights[:source_rows], weights[source_rows:]
    share = jnp.minimum(share, TOP_FIRST_WEIGHT * jnp.sum(target > 0))
    share = jnp.maximum(share, target.sum() / weights.sum())
    return jnp.concatenate([(1 - share) * normalise(source), share * normalise(target)])


def vote(weights: jax.Array, wrong: jax.Array, classes: int) -> jax.Array:
    """SAMME's vote. No error counts as half a row's, and a learner no better than chance gets 0."""
    error = jnp.sum(weights * wrong)
    error = jnp.where(error > 0, error, 0.5 / jnp.sum(weights > 0))
    return jnp.maximum(jnp.log(jnp.maximum(1 - error, 0) / error) + jnp.log(classes - 1.0), 0)


def reweight(weights: jax.Array, exponents: jax.Array) -> jax.Array:
    # A row whose weight underflowed could never come back.
    moved = jnp.maximum(weights * jnp.exp(exponents), 1e-20)
    return normalise(jnp.where(weights > 0, moved, 0))


def fit_and_predict(
    plan: Plan, x: jax.Array, labels: jax.Array, weights: jax.Array, l2: jax.Array, start: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """The weighted learner on these rows, and the class that it gives each."""
    h = solve(x, class_targets(labels, plan.classes), normalise(weights), l2, start, plan.accuracy, plan.loss)
    return h, predicted_class(scores_of(h, x))


def blank_learner(plan: Plan, x: jax.Array) -> jax.Array:
    return jnp.zeros((1 if plan.classes == 2 else plan.classes, x.shape[1]), x.dtype)


def adaboost(plan: Plan, x: jax.Array, labels: jax.Array, weights: jax.Array, l2: jax.Array) -> Rounds:
    """gapBoost with one domain: no gap to close, and no cap."""

    def one_round(state: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple[jax.Array, jax.Array], Rounds]:
        weights, h = state
        h, predicted = fit_and_predict(plan, x, labels, weights, l2, h)
        wrong = predicted != labels
        strength = vote(weights, wrong, plan.classes)
        return (reweight(weights, strength * wrong), h), Rounds(h, strength)

    return jax.lax.scan(one_round, (normalise(weights), blank_learner(plan, x)), length=plan.rounds)[1]


def gapboost(plan: Plan, x: jax.Array, labels: jax.Array, weights: jax.Array, setting: Setting) -> Rounds:
    """Boosts from the given first weights, which need not sum to 1."""
    if plan.source_rows == len(x):
        return adaboost(plan, x, labels, weights, setting.l2)
    source, target = slice(None, plan.source_rows), slice(plan.source_rows, None)
    cap = jnp.maximum(jnp.sum(weights[target] > 0), 1) ** -0.5
    # A domain's learner knows nothing of a class that it never saw, so its dissent there is no evidence.
    seen = [jnp.bincount(labels[part], weights[part], length=plan.classes) > 0 for part in (source, target)]
    rho = jnp.where(jnp.arange(len(x)) < plan.source_rows, setting.rho_source, setting.rho_target)
    rho = jnp.where((seen[0] & seen[1])[labels], rho, 0)

    def one_round(state: tuple[jax.Array, ...], _: None) -> tuple[tuple[jax.Array, ...], Rounds]:
        weights, h, *by_domain = state
        h, predicted = fit_and_predict(plan, x, labels, weights, setting.l2, h)
        h_source, h_target = (
            fit_and_predict(plan, x[part], labels[part], weights[part], setting.l2, start)[0]
            for part, start in zip((source, target), by_domain, strict=True)
        )
        disagree = predicted_class(scores_of(h_source, x)) != predicted_class(scores_of(h_target, x))
        wrong = predicted != labels
        strength = vote(weights, wrong, plan.classes)
        following = cap_weights(reweight(weights, strength * wrong + rho * disagree), cap)
        return (following, h, h_source, h_target), Rounds(h, strength, weights[target].max())

    blank = blank_learner(plan, x)
    weights = cap_weights(favour_target(weights, plan.source_rows, setting.target_share), cap)
    first: tuple[jax.Array, ...] = (weights, blank, blank, blank)
    return jax.lax.scan(one_round, first, length=plan.rounds)[1]
