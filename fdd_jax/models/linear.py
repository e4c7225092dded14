"""A linear model, as a function of its arrays."""

from dataclasses import dataclass
from typing import Any, Self

from jax import Array


@dataclass(frozen=True)
class LinearFunction:
    """Its variables are a `kernel` of shape (width, outputs) and a `bias`."""

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        return rows @ variables["kernel"] + variables["bias"], rows

    def describe(self) -> dict[str, Any]:
        return {"kind": "linear"}

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        return cls()
