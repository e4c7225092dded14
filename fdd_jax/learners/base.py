"""What every learner offers."""

from typing import Protocol

from fdd_jax.model import Model
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks


class Learner(Protocol):
    """A value with its own arguments, its seed among them. It holds nothing of any fit."""

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model: ...
