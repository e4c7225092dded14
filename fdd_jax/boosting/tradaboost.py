"""TrAdaBoost (Dai, Yang, Xue and Yu 2007), a baseline for two classes, on the same weighted learner."""

import jax
import jax.numpy as jnp

from fdd_jax.boosting.rounds import Plan, Rounds, blank_learner, fit_and_predict, normalise, reweight, vote


def tradaboost(plan: Plan, x: jax.Array, labels: jax.Array, weights: jax.Array, l2: jax.Array) -> Rounds:
    """Misclassified target rows gain weight, and misclassified source rows lose it.

    A learner's vote depends on its target error alone, and only the later half of the rounds vote.
    """
    in_target = jnp.arange(len(x)) >= plan.source_rows
    fade = jnp.log1p(jnp.sqrt(2 * jnp.log(jnp.sum(weights[: plan.source_rows] > 0)) / plan.rounds))

    def one_round(state: tuple[jax.Array, jax.Array], _: None) -> tuple[tuple[jax.Array, jax.Array], Rounds]:
        weights, h = state
        h, predicted = fit_and_predict(plan, x, labels, weights, l2, h)
        wrong = predicted != labels
        strength = vote(normalise(weights * in_target), wrong, plan.classes)
        return (reweight(weights, wrong * jnp.where(in_target, strength, -fade)), h), Rounds(h, strength)

    rounds = jax.lax.scan(one_round, (normalise(weights), blank_learner(plan, x)), length=plan.rounds)[1]
    return rounds._replace(votes=rounds.votes.at[: (plan.rounds - 1) // 2].set(0))
