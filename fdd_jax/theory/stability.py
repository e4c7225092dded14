"""Generalisation bounds for the weighted learner (Wang, Mendez, Cai and Eaton 2019, supplement).

Each holds with probability at least 1 − δ, for weights that were fixed before the rows were drawn.
"""

from dataclasses import asdict, dataclass
from math import log, sqrt

import numpy as np
from numpy.typing import ArrayLike

from fdd_jax.errors import UserError
from fdd_jax.theory.bound import Bound, require_between, require_non_negative, require_positive


@dataclass(frozen=True, kw_only=True)
class Constants:
    """What the bounds assume.

    Attributes:
        l2: λ.
        radius: R, the largest ‖x‖.
        largest_loss: B; see `hinge_loss_bound` and `lq_loss_bound`.
        lipschitz: ρ, the loss's Lipschitz constant: 1 for the hinge and binary logistic losses.
        delta: δ, the chance that the bound fails.
    """

    l2: float
    radius: float
    largest_loss: float
    lipschitz: float = 1.0
    delta: float = 0.05

    def __post_init__(self) -> None:
        require_positive(**asdict(self))
        require_between(0, 1, delta=self.delta)

    @property
    def sensitivity(self) -> float:
        """ρ²R²/λ: the most that replacing a row can move any loss, per unit of the row's weight."""
        return (self.lipschitz * self.radius) ** 2 / self.l2

    def log_of(self, numerator: int) -> float:
        return log(numerator / self.delta)


def _bound(trivial: float, **terms: float) -> Bound:
    require_non_negative(**terms)
    return Bound({name: float(value) for name, value in terms.items()}, trivial=trivial)


def _summarise(source_weights: ArrayLike, target_weights: ArrayLike) -> tuple[int, float, float, float]:
    """N, ‖Γ‖∞, ‖Γ‖₂ and the source's ‖Γ‖₁."""
    weights = np.append(source_weights, target_weights).astype(np.float64)
    if not (abs(weights.sum() - 1) < 1e-5 and weights.min() >= 0):
        raise UserError(
            f"The weights must be at least 0 and sum to 1 over both domains, not {weights.sum():g}."
        )
    return (
        len(weights),
        weights.max(),
        float(np.linalg.norm(weights)),
        float(np.asarray(source_weights).sum()),
    )


def weighted_bound(
    weighted_loss: float,
    source_weights: ArrayLike,
    target_weights: ArrayLike,
    discrepancy: float,
    c: Constants,
) -> Bound:
    """Theorem A: the learner's target loss, from its weighted training loss and the Y-discrepancy."""
    n, top, norm, source_share = _summarise(source_weights, target_weights)
    spread = c.sensitivity * (norm**2 + top) + top * c.largest_loss
    by_stability = top * c.sensitivity + spread * sqrt(n * c.log_of(1) / 2)
    by_complexity = 2 * top * norm * c.sensitivity * sqrt(2 * n * c.log_of(4))
    by_complexity += norm * c.largest_loss * sqrt(c.log_of(2) / 2)
    return _bound(
        c.largest_loss,
        weighted_loss=weighted_loss,
        estimation=min(by_stability, by_complexity),
        discrepancy=source_share * discrepancy,
    )


def excess_bound(
    best_loss: float,
    best_norm: float,
    source_weights: ArrayLike,
    target_weights: ArrayLike,
    discrepancy: float,
    c: Constants,
) -> Bound:
    """Corollary A: the learner's target loss, from the target loss and the norm of the best h*.

    The term λ‖h*‖², which the paper omits, is what the penalty costs.
    """
    require_non_negative(best_norm=best_norm)
    n, top, norm, source_share = _summarise(source_weights, target_weights)
    spread = c.sensitivity * (norm**2 + top) + (norm / sqrt(n) + top) * c.largest_loss
    by_stability = top * c.sensitivity + spread * sqrt(n * c.log_of(4) / 2)
    by_complexity = 2 * top * norm * c.sensitivity * sqrt(2 * n * c.log_of(8))
    by_complexity += 2 * norm * c.largest_loss * sqrt(c.log_of(4) / 2)
    return _bound(
        c.largest_loss,
        best_loss=best_loss,
        penalty=c.l2 * best_norm**2,
        estimation=min(by_stability, by_complexity),
        discrepancy=2 * source_share * discrepancy,
    )


def ensemble_bound(target_loss: float, target_rows: int, top_target_weight: float, c: Constants) -> Bound:
    """Proposition A: the ensemble's target loss, from its mean loss on the labelled target rows."""
    require_positive(target_rows=target_rows)
    return _bound(
        c.largest_loss,
        target_loss=target_loss,
        complexity=2 * c.sensitivity * top_target_weight * sqrt(2 * c.log_of(4)),
        confidence=c.largest_loss * sqrt(c.log_of(2) / (2 * target_rows)),
    )


def y_discrepancy_bound(
    empirical: float, source_rows: int, target_rows: int, c: Constants, *, zero_one: bool = False
) -> Bound:
    """Lemma A: the true Y-discrepancy, from the samples', for a Lipschitz loss or the 0-1 loss."""
    require_positive(source_rows=source_rows, target_rows=target_rows)
    sensitivity, largest_loss = (c.radius / c.l2, 1.0) if zero_one else (c.sensitivity, c.largest_loss)
    return _bound(
        largest_loss,
        empirical=empirical,
        complexity=4 * sensitivity * (1 / source_rows + 1 / target_rows) * sqrt(2 * c.log_of(4)),
        confidence=largest_loss * sum(sqrt(c.log_of(4) / (2 * rows)) for rows in (source_rows, target_rows)),
    )
