"""Any learner, taught by labelled target rows: they join the source, repeated so that they count."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fdd_jax.learners.base import Learner
from fdd_jax.model import Model
from fdd_jax.problem import Problem, Rows
from fdd_jax.training.hooks import NO_HOOKS, Hooks

TARGET_SHARE = 0.2
# Keeps a handful of rows, which may be mislabelled, from taking all of that share.
MOST_SHARE_OF_A_ROW = 0.01


@dataclass(frozen=True)
class Pooled:
    learner: Learner

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        return self.learner.fit(pooled(problem), hooks)


def pooled(problem: Problem) -> Problem:
    """The problem with its labelled target rows after the source's, and no target labels left."""
    known = problem.taught
    if problem.target_labels is None or not len(known):
        return replace(problem, target_labels=None)
    share = min(TARGET_SHARE, MOST_SHARE_OF_A_ROW * len(known))
    # Repeats, unlike weights, put some of these rows into every batch of a network.
    count = max(len(known), round(len(problem.train) * share / (1 - share)))
    copies = np.resize(np.arange(len(known)), count)
    return replace(
        problem,
        source=_Extended(problem.source, np.asarray(problem.target[known]), copies),
        labels=np.concatenate([problem.labels, problem.target_labels[known][copies]]),
        train=np.concatenate([problem.train, len(problem.labels) + np.arange(count)], dtype=np.int32),
        weights=None if problem.weights is None else np.pad(problem.weights, (0, count), constant_values=1),
        target_labels=None,
        domains=None if problem.domains is None else _shared_out(problem.domains, problem.train, count),
    )


def _shared_out(domains: np.ndarray, train: np.ndarray, count: int) -> np.ndarray:
    """Each source gets its share of the new rows, so that the number of sources stays."""
    return np.concatenate([domains, np.random.default_rng(0).choice(domains[train], count)])


@dataclass(frozen=True, eq=False)
class _Extended:
    """The rows of `first`, then those of `extra` that `copies` lists. `first` may stay on disk."""

    first: Rows
    extra: np.ndarray
    copies: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.first.shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self.first.dtype

    def __len__(self) -> int:
        return len(self.first) + len(self.copies)

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        numbers = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        found, is_first = np.empty((*numbers.shape, *self.shape[1:]), self.dtype), numbers < len(self.first)
        if is_first.any():
            found[is_first] = self.first[numbers[is_first]]
        found[~is_first] = self.extra[self.copies[numbers[~is_first] - len(self.first)]]
        return found
