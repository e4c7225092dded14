"""What every bound returns, and the checks on what it is given."""

import math
from dataclasses import dataclass
from typing import Any

from fdd_jax.errors import UserError


@dataclass(frozen=True)
class Bound:
    """An upper bound, as a sum of named terms.

    Attributes:
        terms: Each term's value.
        omitted: Terms that the paper gives only in O(·) form. With any, `total` is not the whole bound.
        trivial: The most that the bounded quantity could be anyway.
    """

    terms: dict[str, float]
    omitted: tuple[str, ...] = ()
    trivial: float = 1.0

    @property
    def total(self) -> float:
        return float(sum(self.terms.values()))

    @property
    def vacuous(self) -> bool:
        return self.total >= self.trivial


def require_non_negative(**values: Any) -> None:
    for name, value in values.items():
        if not value >= 0:
            raise UserError(f"{name} must be at least 0, not {value}.")


def require_positive(**values: Any) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise UserError(f"{name} must be above 0 and finite, not {value}.")


def require_between(low: float, high: float, **values: Any) -> None:
    for name, value in values.items():
        if not low < value < high:
            raise UserError(f"{name} must lie strictly between {low} and {high}, not {value}.")
