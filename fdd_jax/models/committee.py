"""Several models as one: the weighted sum of their votes."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax.model import Function, rebuild_function
from fdd_jax.problem import TARGET
from fdd_jax.tasks import Task, rebuild_task


@dataclass(frozen=True)
class CommitteeFunction:
    """Each member votes on one or more views of a target row, `row * scale + offset`.

    Under each member's name, the variables hold its own as `model`, and a `scale`, an `offset` and a
    `weight` for each view. The features are the first member's, on its first view.
    """

    task: Task
    members: tuple[tuple[str, Function], ...]

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        votes, features = [], []
        for name, function in self.members:
            own = variables[name]
            views = jnp.where(domain == TARGET, rows * own["scale"][:, None] + own["offset"][:, None], rows)
            outputs, seen = jax.lax.map(partial(_apply, function, own["model"], domain), views)
            votes.append(jnp.tensordot(own["weight"], jax.vmap(self.task.vote)(outputs), 1))
            features.append(seen[0])
        return sum(votes[1:], votes[0]), features[0]

    def describe(self) -> dict[str, Any]:
        members = [[name, function.describe()] for name, function in self.members]
        return {"kind": "committee", "task": asdict(self.task), "members": members}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        members = tuple((name, rebuild_function(function)) for name, function in description["members"])
        return cls(rebuild_task(description["task"]), members)


@dataclass(frozen=True)
class OnColumns:
    """A function of the columns from `start` to `stop` alone."""

    function: Function
    start: int
    stop: int

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        return self.function(variables, rows[:, self.start : self.stop], domain)

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "columns",
            "function": self.function.describe(),
            "start": self.start,
            "stop": self.stop,
        }

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        return cls(rebuild_function(description["function"]), description["start"], description["stop"])


def _apply(function: Function, variables: Any, domain: Any, rows: Array) -> tuple[Array, Array]:
    return function(variables, rows, domain)
