"""Decision trees, as a function of plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import jax.numpy as jnp
from jax import Array, lax


@dataclass(frozen=True)
class TreesFunction:
    """The sum of the values of the leaves that a row reaches, plus a `bias`.

    The nodes of all trees are numbered together, the leaves first. The variables are:

    - `roots`, of shape (trees, groups). Each group of trees gives its own block of the outputs.
    - `column`, `threshold` and `children`, for each node. A row goes to the second child if its value in
      the column is above the threshold. A leaf is its own child.
    - `values`, of shape (leaves, outputs / groups).

    Attributes:
        logarithm: Whether the sum holds probabilities, whose logarithms are the outputs.
    """

    logarithm: bool = False

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        column, threshold, children, values = (
            jnp.asarray(variables[name]) for name in ("column", "threshold", "children", "values")
        )
        count = rows.shape[0]

        def descend(nodes: Array) -> Array:
            above = jnp.take_along_axis(rows, column[nodes], axis=1, mode="clip") > threshold[nodes]
            return children[nodes, above.astype(jnp.int32)]

        def add(total: Array, roots: Array) -> tuple[Array, None]:
            nodes = jnp.broadcast_to(roots, (count, len(roots)))
            leaves = lax.while_loop(lambda nodes: jnp.any(nodes >= len(values)), descend, nodes)
            return total + values[leaves].reshape(total.shape), None

        # One tree at a time stays in the processor's cache, and stops at its own depth.
        bias = jnp.broadcast_to(variables["bias"], (count, len(variables["bias"])))
        total, _ = lax.scan(add, bias, jnp.asarray(variables["roots"]))
        return jnp.log(total) if self.logarithm else total, rows

    def describe(self) -> dict[str, Any]:
        return {"kind": "trees", "logarithm": self.logarithm}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        return cls(description["logarithm"])
