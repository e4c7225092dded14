"""A critic that estimates log(target density / source density), by telling the domains apart.

It is trained with the logistic loss, whose optimum is also the best critic for KL, and which is far steadier.
"""

from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.boosting.lbfgs import Accuracy
from fdd_jax.boosting.losses import class_targets
from fdd_jax.boosting.solver import scores_of, solve
from fdd_jax.shift.features import LEVELS, Features

L2_GRID = (1e-6, 3e-4, 5e-3, 6e-2)
_SWITCHED_OFF = 1e6
_ACCURACY = Accuracy(tolerance=1e-5, max_steps=40)
# Each domain is dealt into 12 piles: 4 folds of all rows, or 3 folds of the half that the test trains on.
_PILES, _FOLDS, _INNER_FOLDS = 12, 4, 3


class Critic(NamedTuple):
    """Scores on rows that the scoring critic did not train on.

    Attributes:
        scores: One for every row, each from the fold that held it out.
        level: The kind of critic that gave them, one of `LEVELS`.
        tested: Marks the half of the rows kept for the permutation test.
        test_scores: Theirs, from a critic that was chosen and trained on the other half alone.
    """

    scores: np.ndarray
    level: str
    tested: np.ndarray
    test_scores: np.ndarray


def balanced(rows: np.ndarray, in_target: np.ndarray) -> np.ndarray:
    """Weights on the marked rows that give each domain a half."""
    target, source = (
        side / side.sum(axis=-1, keepdims=True) for side in (rows & in_target, rows & ~in_target)
    )
    return (target + source).astype(np.float32) / 2


@jax.jit
def _scores(x: jax.Array, in_target: jax.Array, weights: jax.Array, penalties: jax.Array) -> jax.Array:
    """Shape (penalties, weights, rows)."""
    targets, start = class_targets(in_target, 2), jnp.zeros((1, x.shape[1]))

    def fit(l2: jax.Array, weights: jax.Array) -> jax.Array:
        return scores_of(solve(x, targets, weights, l2, start, _ACCURACY), x)[0]

    return jax.lax.map(lambda l2: jax.vmap(fit, (None, 0))(l2, weights), penalties)


def fit_critic(features: Features, in_target: np.ndarray, rng: np.random.Generator) -> Critic:
    piles = np.concatenate([rng.permutation(count) % _PILES for count in np.bincount(in_target)])
    tested = piles % 2 == 1
    folds = piles % _FOLDS == np.arange(_FOLDS)[:, None]
    inner_folds = ~tested & (piles % _INNER_FOLDS == np.arange(_INNER_FOLDS)[:, None])
    trained_on = np.vstack([~folds, ~tested & ~inner_folds, ~tested])

    kinds = list(product(np.unique(features.levels), L2_GRID))
    penalties = np.array([np.where(features.levels <= level, l2, _SWITCHED_OFF) for level, l2 in kinds])
    scores = np.asarray(_scores(features.x, in_target, balanced(trained_on, in_target), penalties))

    def best(by_fold: np.ndarray, held_out: np.ndarray) -> tuple[int, np.ndarray]:
        gathered = (by_fold * held_out).sum(axis=1)
        losses = np.logaddexp(0, np.where(in_target, -gathered, gathered))
        index = int(np.argmin(losses @ balanced(held_out.sum(axis=0) > 0, in_target)))
        return index, gathered[index]

    index, cross_fitted = best(scores[:, :_FOLDS], folds)
    test_index, _ = best(scores[:, _FOLDS:-1], inner_folds)
    return Critic(cross_fitted, LEVELS[kinds[index][0]], tested, scores[test_index, -1, tested])
