"""The performance gap and the Y-discrepancy (Wang, Mendez, Cai and Eaton 2019, supplement)."""

import math
from typing import NamedTuple

import jax
import numpy as np
from numpy.typing import ArrayLike

from fdd_jax.boosting.learner import encode_targets, fit_linear
from fdd_jax.boosting.losses import LossName, row_losses
from fdd_jax.errors import UserError
from fdd_jax.theory.bound import require_between, require_non_negative
from fdd_jax.theory.discrepancy import disagreement_rates


class Gap(NamedTuple):
    """Definition C. `source` is what the target's learner loses on the source, and `target` the converse."""

    source: float
    target: float
    h_source: np.ndarray
    h_target: np.ndarray
    l2: float
    eta: float

    @property
    def total(self) -> float:
        """∇."""
        return self.source + self.target


def _pool(
    x_source: ArrayLike, y_source: ArrayLike, x_target: ArrayLike, y_target: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both domains' rows and labels, and which of them are the target's."""
    xs, ys, xt, yt = map(np.asarray, (x_source, y_source, x_target, y_target))
    if xs.shape[1:] != xt.shape[1:] or not (len(xs) == len(ys) > 0 and len(xt) == len(yt) > 0):
        raise UserError("Give each domain at least one row, the same columns, and one label for each row.")
    return np.concatenate([xs, xt]), np.concatenate([ys, yt]), np.arange(len(xs) + len(xt)) >= len(xs)


def performance_gap(
    x_source: ArrayLike,
    y_source: ArrayLike,
    x_target: ArrayLike,
    y_target: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    l2: float,
    eta: float = 0.25,
    loss: LossName = "logistic",
    q: float = 2.0,
) -> Gap:
    """How much worse each domain's own learner does on the other domain.

    Each learner minimises its domain's weighted loss, not renormalised, plus η·λ‖h‖². `weights` holds γ for
    the source rows and then the target rows; the other arguments are those of `fit_linear`.
    """
    require_between(0, 0.5, eta=eta)
    x, y, in_target = _pool(x_source, y_source, x_target, y_target)
    gamma = np.full(len(x), 1 / len(x)) if weights is None else np.asarray(weights, np.float64)
    if gamma.shape != y.shape:
        raise UserError(f"Give {len(y)} weights: one for each source row, then one for each target row.")
    parts = np.stack([gamma * ~in_target, gamma * in_target])
    shape = (len(encode_targets(y, loss)), x.shape[1])
    h_source, h_target = (
        fit_linear(x, y, part, l2=eta * l2, loss=loss, q=q).coef if part.any() else np.zeros(shape)
        for part in parts
    )
    with jax.enable_x64():
        targets = jax.numpy.asarray(encode_targets(y, loss))
        of_source, of_target = (
            np.asarray(row_losses(loss, h @ x.T, targets, q)) for h in (h_source, h_target)
        )
    lost = parts @ (of_target - of_source)
    return Gap(float(lost[0]), float(-lost[1]), h_source, h_target, l2, eta)


def norm_bound(gap: Gap) -> float:
    """Lemma C: the most that ‖h‖ can be, for the h that `fit_linear` finds on both domains with λ."""
    norms = np.sum(gap.h_source**2) + np.sum(gap.h_target**2)
    return math.sqrt(max(0, gap.total / (2 * gap.l2 * (1 - 2 * gap.eta)) + norms / 2))


def hinge_loss_bound(gap: Gap, radius: float) -> float:
    """Corollary 2: that h's largest hinge loss on any row with ‖x‖ ≤ `radius`, for two classes."""
    require_non_negative(radius=radius)
    if len(gap.h_source) > 1:
        raise UserError(f"This bound is for two classes, and the gap was measured on {len(gap.h_source)}.")
    return 1 + radius * norm_bound(gap)


def lq_loss_bound(gap: Gap, radius: float, largest_y: float, q: float) -> float:
    """Corollary 3: that h's largest ℓ_q loss on any row with ‖x‖ ≤ `radius` and |y| ≤ `largest_y`."""
    require_non_negative(radius=radius, largest_y=largest_y, q=q)
    return (largest_y + radius * norm_bound(gap)) ** q


def y_discrepancy(
    on_source: ArrayLike, y_source: ArrayLike, on_target: ArrayLike, y_target: ArrayLike
) -> float:
    """Definition 6, for a finite set: the largest gap between one classifier's error rates on two samples.

    `on_source` and `on_target` are the classifiers' predictions, of shape (classifiers, rows).
    """
    return float(
        np.abs(disagreement_rates(y_source, on_source) - disagreement_rates(y_target, on_target)).max()
    )


def linear_y_discrepancy(
    x_source: ArrayLike,
    y_source: ArrayLike,
    x_target: ArrayLike,
    y_target: ArrayLike,
    *,
    l2: float = 1e-3,
    loss: LossName = "logistic",
) -> float:
    """Lemma B: a lower estimate of the Y-discrepancy of all linear classifiers, for two classes.

    It flips one domain's labels and fits both domains with equal total weights. Flipping the other domain
    gives the negated learner, whose gap has the other sign, so the absolute value covers both.
    """
    x, y, in_target = _pool(x_source, y_source, x_target, y_target)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) > 2:
        raise UserError(f"Flipping labels needs two classes, not {len(classes)}. Use y_discrepancy instead.")
    flipped = labels ^ in_target
    weights = np.where(in_target, 0.5 / in_target.sum(), 0.5 / (~in_target).sum())
    predicted = fit_linear(x, flipped, weights, l2=l2, loss=loss, intercept=True).scores(x)[:, 0] > 0
    return y_discrepancy(predicted[~in_target], labels[~in_target], predicted[in_target], labels[in_target])
