"""Rows in memory, for learners that take them all at once. The same problem gives the same rows."""

from typing import NamedTuple

import numpy as np

from fdd_jax.problem import Problem


class Sample(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


def at_most(numbers: np.ndarray, most: int) -> np.ndarray:
    """A random choice of the numbers, in their order."""
    if len(numbers) <= most:
        return numbers
    return numbers[np.sort(np.random.default_rng(0).choice(len(numbers), most, replace=False))]


def source_sample(problem: Problem, most: int) -> Sample:
    """About `most` of the rows to train on, with every class among them."""
    weights = np.ones(len(problem.labels)) if problem.weights is None else problem.weights
    counted = problem.train[weights[problem.train] > 0]
    one_of_each = counted[np.unique(problem.task.strata(problem.labels[counted]), return_index=True)[1]]
    chosen = np.union1d(at_most(counted, most), one_of_each)
    return Sample(np.asarray(problem.source[chosen], np.float32), problem.labels[chosen], weights[chosen])


def target_sample(problem: Problem, most: int) -> np.ndarray:
    return np.asarray(problem.target[at_most(np.arange(len(problem.target)), most)], np.float32)
