"""What the shift means for a linear classifier trained on the source: its f-DD, and its target error."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import softmax

from fdd_jax.boosting.lbfgs import Accuracy
from fdd_jax.boosting.losses import class_targets
from fdd_jax.boosting.solver import scores_of, solve
from fdd_jax.theory.bound import Bound
from fdd_jax.theory.discrepancy import f_dd, localised_f_dd
from fdd_jax.theory.target_risk import f_dd_bound, largest_c1, localised_bound

L2_GRID = np.array([1e-3, 1e-4, 1e-5])
# How much each rival cares to contradict the classifier on the target, against agreeing on the source.
CONTRARINESS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5])
# The localised bound admits the rivals whose source error is at most this much above the classifier's.
SLACK = 0.05
_ACCURACY = Accuracy(tolerance=1e-4, max_steps=60)


class Impact(NamedTuple):
    """All on held-out rows. Both bounds take the joint risk λ* to be 0, which no unlabelled data can show."""

    classes: int
    source_error: float
    source_confidence: float
    target_confidence: float
    f_dd: float
    bound: Bound
    localised_f_dd: float
    localised_bound: Bound


@partial(jax.jit, static_argnums=0)
def _logits(classes: int, x: jax.Array, labels: jax.Array, weights: jax.Array, l2: jax.Array) -> jax.Array:
    """One classifier for each row of `weights` and entry of `l2`; shape (classifiers, classes, rows)."""
    targets = class_targets(labels, classes)

    def fit(weights: jax.Array, l2: jax.Array) -> jax.Array:
        scores = scores_of(
            solve(x, targets, weights, l2, jnp.zeros((len(targets), x.shape[1])), _ACCURACY), x
        )
        return jnp.concatenate([jnp.zeros_like(scores), scores]) if classes == 2 else scores

    return jax.lax.map(lambda problem: fit(*problem), (weights, l2))


def _best_localised_bound(source_error: float, source: np.ndarray, target: np.ndarray) -> Bound:
    bounds = [
        localised_bound(source_error, source, target, 0.0, c1=0.999 * min(largest_c1(c2, source), 1e3), c2=c2)
        for c2 in np.geomspace(0.01, 100, 25)
    ]
    return min(bounds, key=lambda bound: bound.total)


def _rates(differs: np.ndarray) -> np.ndarray:
    """Adds half a row each way, since a rate of exactly 0 in a sample would make the f-DD infinite."""
    return (differs.sum(axis=1) + 0.5) / (differs.shape[1] + 1)


def measure_impact(components: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> Impact:
    """`components` holds the source's rows, whose class indices are `labels`, and then the target's."""
    classes, counts = int(labels.max()) + 1, [len(labels), len(components) - len(labels)]
    # The source alone sets the origin and the unit, so a distant target does not stiffen the penalty.
    centred = components - components[: counts[0]].mean(axis=0)
    unit = np.linalg.norm(centred[: counts[0]].std(axis=0))
    x = np.column_stack([np.full(len(centred), 0.5), centred / max(unit, 1e-4)]).astype(np.float32)
    in_target = np.repeat([False, True], counts)
    labels = np.pad(labels, (0, counts[1]))
    piles = np.concatenate([rng.permutation(count) % 10 for count in counts])
    seen_source, seen_target = ~in_target & (piles < 6), in_target & (piles < 6)
    held_source, held_target = ~in_target & ~seen_source, in_target & ~seen_target

    def train(labels: np.ndarray, weights: np.ndarray, l2: np.ndarray) -> np.ndarray:
        weights = np.broadcast_to(weights / weights.sum(axis=-1, keepdims=True), (len(l2), len(x)))
        return np.asarray(_logits(classes, x, labels, weights, l2))

    tuning = np.flatnonzero(seen_source & (piles == 0))
    by_l2 = train(labels, seen_source & (piles > 0), L2_GRID)
    likelihoods = softmax(by_l2, axis=1)[:, labels[tuning], tuning]
    best = int(np.log(likelihoods + 1e-9).sum(axis=1).argmax())
    runner_up, predicted = np.argsort(by_l2[best], axis=0)[-2:]
    confidence = softmax(by_l2[best], axis=0).max(axis=0)

    # A rival learns the classifier's answers on the source, and its second choices on the target.
    shares = CONTRARINESS[:, None]
    weights = (1 - shares) * seen_source / seen_source.sum() + shares * seen_target / seen_target.sum()
    contrary = np.where(in_target, runner_up, predicted)
    rivals = train(contrary, weights, np.full(len(weights), L2_GRID[best])).argmax(axis=1)
    rivals = np.vstack([predicted, rivals])

    errors = (rivals != labels)[:, held_source].mean(axis=1)
    source, target = (_rates((rivals != predicted)[:, held]) for held in (held_source, held_target))
    # A classifier never disagrees with itself, and that needs no smoothing.
    source[0] = target[0] = 0
    local = errors <= errors[0] + SLACK
    bound = f_dd_bound(errors[0], source, target, 0.0)
    localised = _best_localised_bound(errors[0], source[local], target[local])
    guessing = 1 - 1 / classes
    return Impact(
        classes=classes,
        source_error=float(errors[0]),
        source_confidence=float(confidence[held_source].mean()),
        target_confidence=float(confidence[held_target].mean()),
        f_dd=f_dd(source, target),
        bound=replace(bound, trivial=guessing),
        localised_f_dd=localised_f_dd(source[local], target[local]),
        localised_bound=replace(localised, trivial=guessing),
    )
