"""A linear discriminant with heavy shrinkage (Friedman 1989), for the vectors of a pretrained encoder.

Such vectors hold a class mostly in a few broad directions. The fine ones fit the source a little better, and
do not carry over.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax, softmax

from fdd_jax.learners.linear import MOST_VALUES
from fdd_jax.learners.samples import Sample, source_sample, target_sample
from fdd_jax.model import Model
from fdd_jax.models.linear import LinearFunction
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks

# What is added to the variance of each direction, as a share of the variance in all of them.
_SHRINKAGES = (0.05, 0.01, 0.002, 0.0004)
_FOLDS = 3
_ROUNDS = 3
_SMOOTHING = 0.01
_TINY = 1e-9


class _Classes(NamedTuple):
    """Each class's total weight and mean, and the scatter of the rows around their classes' means."""

    counts: np.ndarray
    means: np.ndarray
    scatter: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, memberships: np.ndarray) -> Self:
        counts = memberships.sum(axis=0)
        means = memberships.T @ rows / np.maximum(counts, _TINY)[:, None]
        scatter = (rows.T * memberships.sum(axis=1)) @ rows - (means.T * counts) @ means
        return cls(counts, means, scatter)

    def joined(self, target: "_Classes") -> "_Classes":
        """The classes in the target: the source's, moved by the domains' offset, pooled with its own."""
        offset = target.counts @ (target.means - self.means) / target.counts.sum()
        counts = self.counts + target.counts
        own = (target.counts / np.maximum(counts, _TINY))[:, None]
        return _Classes(
            counts, (1 - own) * (self.means + offset) + own * target.means, self.scatter + target.scatter
        )

    def discriminant(self, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
        """The kernel and bias that give each class's log-likelihood, but for a common factor."""
        from scipy.linalg import cho_factor, cho_solve

        # With one row in each class, the scatter is only rounding.
        total = max(np.trace(self.scatter), 1e-2 * self.counts @ np.square(self.means).sum(axis=1), _TINY)
        covariance = self.scatter / total + shrinkage * np.eye(len(self.scatter), dtype=np.float32)
        kernel = cho_solve(cho_factor(covariance), self.means.T)
        return kernel, -(self.means.T * kernel).sum(axis=0) / 2


@dataclass(frozen=True)
class DiscriminantLearner:
    """Takes the heaviest shrinkage that does about as well as any on the source.

    Attributes:
        self_training: Whether to go on with a few rounds of EM on the target.
    """

    self_training: bool = False

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        most = MOST_VALUES // max(problem.source.shape[1], problem.task.outputs)
        source = source_sample(problem, most)
        centre = source.rows.mean(axis=0)
        source = source._replace(rows=source.rows - centre)
        memberships = np.zeros((len(source.rows), problem.task.outputs), np.float32)
        memberships[np.arange(len(memberships)), source.labels] = source.weights
        classes = _Classes.of(source.rows, memberships)
        prior = np.log(classes.counts, out=np.full_like(classes.counts, -1e4), where=classes.counts > 0)
        shrinkage, sharpness = _validated(source, memberships, prior)
        kernel, bias = (sharpness * part for part in classes.discriminant(shrinkage))
        shares = prior
        if self.self_training:
            target = target_sample(problem, most) - centre
            for _ in range(_ROUNDS):
                guessed = _Classes.of(target, softmax(target @ kernel + bias + shares, axis=1))
                kernel, bias = (sharpness * part for part in classes.joined(guessed).discriminant(shrinkage))
                # Halfway, since estimated shares let one class swallow the rest.
                shares = (prior + np.log1p(guessed.counts)) / 2
        arrays = {"kernel": kernel, "bias": bias + shares - centre @ kernel}
        return Model(problem.task, LinearFunction(), {name: np.float32(x) for name, x in arrays.items()})


def _sharpness(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> float:
    """The factor that makes scores of any scale into logits, once `prior` is added."""
    from scipy.optimize import minimize_scalar

    spread = max(float(scores.std(axis=1).mean()), _TINY)

    def loss(logarithm: float) -> float:
        each = log_softmax(scores * (np.exp(logarithm) / spread) + prior, axis=1)
        # Smoothing keeps it finite where the source's classes do not overlap.
        return -weights @ (each[np.arange(len(labels)), labels] + _SMOOTHING * each.mean(axis=1))

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 0.02}).x)) / spread


def _validated(source: Sample, memberships: np.ndarray, prior: np.ndarray) -> tuple[float, float]:
    """The shrinkage and the sharpness, by cross-validation."""
    rows, labels, weights = source
    folds = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS
    scores = np.zeros((len(_SHRINKAGES), *memberships.shape), np.float32)
    for fold in range(_FOLDS):
        held = folds == fold
        kept = ~held | (np.bincount(labels)[labels] == 1)
        classes = _Classes.of(rows[kept], memberships[kept])
        for own, shrinkage in zip(scores, _SHRINKAGES, strict=True):
            kernel, bias = classes.discriminant(shrinkage)
            own[held] = rows[held] @ kernel + bias
    # Each class counts alike, so that a rare one is not given up.
    balanced = weights / memberships.sum(axis=0)[labels]
    errors = (scores.argmax(axis=2) != labels) @ balanced / balanced.sum()
    chosen = np.argmax(errors <= 1.2 * errors.min() + 0.005)
    return _SHRINKAGES[chosen], _sharpness(scores[chosen], labels, weights, prior)
