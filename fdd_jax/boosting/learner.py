"""The weighted linear learner on its own, solved to convergence in float64."""

from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from fdd_jax.boosting import losses
from fdd_jax.boosting.basis import principal_axes
from fdd_jax.boosting.lbfgs import Accuracy
from fdd_jax.boosting.solver import solve
from fdd_jax.errors import UserError

CONVERGED = Accuracy(tolerance=1e-17, max_steps=3000)
_solve = jax.jit(solve, static_argnames=("accuracy", "loss", "q"))


class Linear(NamedTuple):
    """A fitted learner. `coef` is (outputs, features); regression and two classes have one output."""

    coef: np.ndarray
    intercept: np.ndarray

    def scores(self, x: ArrayLike) -> np.ndarray:
        """Shape (rows, outputs)."""
        return np.asarray(x) @ self.coef.T + self.intercept


def encode_targets(y: ArrayLike, loss: losses.LossName) -> np.ndarray:
    """Shape (outputs, rows): the values for `lq`, and otherwise ±1 for each of the sorted classes."""
    if loss == "lq":
        return np.asarray(y, np.float64)[None]
    classes, labels = np.unique(y, return_inverse=True)
    return np.asarray(losses.class_targets(jax.numpy.asarray(labels), max(2, len(classes))), np.float64)


def _check(x: np.ndarray, targets: np.ndarray, weights: np.ndarray, l2: float, loss: str, q: float) -> None:
    if loss not in ("logistic", "hinge", "lq"):
        raise UserError(f"loss must be 'logistic', 'hinge' or 'lq', not {loss!r}.")
    if not (0 < l2 < np.inf and 1 <= q < np.inf):
        raise UserError(f"The learner needs l2 > 0 and q ≥ 1 to be strictly convex, not l2={l2} and q={q}.")
    if x.ndim != 2 or not len(x) or weights.shape != x.shape[:1] or targets.shape[1:] != x.shape[:1]:
        raise UserError(f"x has shape {x.shape}. Give a matrix, with one y and one weight for each row.")
    if not all(np.isfinite(part).all() for part in (x, targets, weights)):
        raise UserError("x, y and weights must be finite. Remove or fill in the rows with NaN or infinity.")
    if weights.min() < 0 or not weights.any():
        raise UserError("The weights must be at least 0, and not all 0.")


def fit_linear(
    x: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    l2: float,
    loss: losses.LossName = "logistic",
    q: float = 2.0,
    intercept: bool = False,
) -> Linear:
    """Minimises `Σ γᵢ·loss(⟨h, xᵢ⟩, yᵢ) + λ‖h‖²` (Equation 1 of the gapBoost supplement).

    Args:
        x: Shape (rows, features).
        y: Classes, or values for the `lq` loss. With two classes, a positive score means the later one.
        weights: γ, used as given. The theory has them sum to 1, as do the default, equal ones.
        l2: λ.
        loss: "logistic" (multinomial for more than two classes), "hinge" (one class against the rest), or
            "lq", which is |score − y|^q.
        q: The power of the `lq` loss, from 1.
        intercept: Whether to add an intercept, which is not penalised. The theory has none.

    >>> fit_linear([[1.0], [2.0]], [2.0, 4.0], l2=2.5, loss="lq").coef.round(6)
    array([[1.]])
    """
    x = np.asarray(x, np.float64)
    weights = np.ones(len(x)) / len(x) if weights is None else np.asarray(weights, np.float64)
    targets = encode_targets(y, loss)
    _check(x, targets, weights, l2, loss, q)

    centre = np.average(x, axis=0, weights=weights) * intercept
    axes = principal_axes((x - centre) * weights[:, None] ** 0.5, exact=True)
    rows = np.column_stack([(x - centre) @ axes, np.full(len(x), float(intercept))])
    penalty = np.append(np.full(axes.shape[1], l2), 0.0 if intercept else l2)
    with jax.enable_x64():
        start = np.zeros((len(targets), rows.shape[1]))
        h = np.asarray(_solve(rows, targets, weights, penalty, start, CONVERGED, loss, float(q)))
    coef = h[:, :-1] @ axes.T
    return Linear(coef, h[:, -1] - coef @ centre)


def mixed_weights(source_rows: int, target_rows: int, target_share: float) -> np.ndarray:
    """The weights, source first, that make the loss a convex mix of the domains' mean losses (Remark 3)."""
    if not 0 <= target_share <= 1:
        raise UserError(f"target_share must be in [0, 1], not {target_share}.")
    counts = [source_rows, target_rows]
    return np.repeat([1 - target_share, target_share] / np.maximum(counts, 1), counts)
