"""A regression's value, with the ends of a range around it."""

from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
from jax import Array

from fdd_jax.model import Function, rebuild_function


@dataclass(frozen=True)
class RangesFunction:
    """Gives `value`, `value + ends[0] · spread` and `value + ends[1] · spread`.

    The variables are the inner function's, as `model`, the two `ends`, and the `spreads` at some `knots`
    of the value, between which the spread is linear.
    """

    function: Function

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        value, features = self.function(variables["model"], rows, domain)
        spread = jnp.interp(value, variables["knots"], variables["spreads"])
        return jnp.concatenate([value, value + spread * variables["ends"]], axis=1), features

    def describe(self) -> dict[str, Any]:
        return {"kind": "ranges", "function": self.function.describe()}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        return cls(rebuild_function(description["function"]))
