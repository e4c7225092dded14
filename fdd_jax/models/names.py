"""A classifier that also compares an image's features with those of the class names."""

from dataclasses import dataclass
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from fdd_jax.models.heads import unit_length
from fdd_jax.models.linear import LinearFunction


@dataclass(frozen=True)
class NamesFunction:
    """A `linear` model, whose probability for the `named` classes is shared out again with the names' help.

    So a class with no usable name keeps the linear model's probability. The names' logits are the products of
    a row, at unit length, with the columns of `names`.
    """

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        named, plain = variables["named"], LinearFunction()(variables["linear"], rows, domain)[0]
        joint = plain + unit_length(rows) @ variables["names"]
        together = jax.nn.logsumexp(plain, axis=1, where=named, keepdims=True)
        return jnp.where(named, jax.nn.log_softmax(joint, where=named) + together, plain), rows

    def describe(self) -> dict[str, Any]:
        return {"kind": "names"}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        return cls()
