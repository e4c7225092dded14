"""Which rows make up a step's batch: a pure function of the seed, the step and the objective's state."""

from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from fdd_jax import devices
from fdd_jax.problem import Problem
from fdd_jax.training.recipe import Recipe
from fdd_jax.training.state import step_key


class Pool(NamedTuple):
    """What rows are drawn from. The arrays may be padded beyond the counts."""

    labels: Any
    weights: Any
    train: Any
    source_count: Any
    target_count: Any
    domains: Any = None

    @classmethod
    def of(cls, problem: Problem) -> Self:
        weights = np.ones(len(problem.labels), np.float32) if problem.weights is None else problem.weights
        counts = np.int32(len(problem.train)), np.int32(len(problem.target))
        return cls(problem.labels, weights, problem.train, *counts, problem.domains)


def choose_rows(recipe: Recipe, seed: Array, step: Array, pool: Pool, state: Any) -> tuple[Array, Array]:
    """The source's and the target's row numbers, for the batch of all devices."""
    sampler_key, source_key, target_key = jax.random.split(step_key(seed, step, "rows"), 3)
    sampler, size = recipe.objective.sampler, devices.whole_batch(recipe.batch_size)
    source, target = sampler(sampler_key, state, pool.labels[pool.train]) if sampler else (None, None)
    source_rows = pool.train[draw_rows(source_key, pool.source_count, size, source)]
    return source_rows, draw_rows(target_key, pool.target_count, size, target)


def draw_rows(key: Array, count: int | Array, batch_size: int, weights: Array | None = None) -> Array:
    """Row numbers below `count`, drawn independently in proportion to `weights`."""
    if weights is None:
        return jax.random.randint(key, (batch_size,), 0, count)
    return jax.random.choice(key, len(weights), (batch_size,), p=weights / weights.sum())
