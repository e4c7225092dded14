"""The class names as a classifier of photographs, trusted as far as the source's labels bear them out."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from fdd_jax.learners.linear import MOST_VALUES, LinearLearner
from fdd_jax.learners.samples import Sample, source_sample
from fdd_jax.model import Model
from fdd_jax.models.names import NamesFunction
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks

LEAST_CORRELATION = 0.5
# About the factor that SigLIP was trained with. Without a limit, names that fit by luck could count as much.
MOST_SHARPNESS = 100.0


@dataclass(frozen=True)
class NamesLearner:
    """A linear model, and with it the names. It needs a problem that `names_fit`.

    Attributes:
        self_training: Whether the linear model also learns from their joint guesses for the target.
    """

    self_training: bool = False

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        scored = _similarities(problem)
        named = _named(scored)
        names = {"named": named, "names": np.float32(_sharpness(scored, named)) * np.asarray(problem.names).T}

        def informed(linear: Model) -> Model:
            return replace(linear, function=NamesFunction(), variables={"linear": linear.variables, **names})

        return LinearLearner(self.self_training, informed).fit(problem, hooks)


def names_fit(problem: Problem) -> bool:
    return trusted_names(problem).sum() >= 2


def trusted_names(problem: Problem) -> np.ndarray:
    """Whether each class's name picks out that class among the source's items."""
    return np.zeros(problem.task.outputs, bool) if problem.names is None else _named(_similarities(problem))


def _similarities(problem: Problem) -> Sample:
    """The source, with each row's cosine with each name in place of its features."""
    source = source_sample(problem, MOST_VALUES // max(problem.source.shape[1], problem.task.outputs))
    lengths = np.linalg.norm(source.rows, axis=1, keepdims=True) + 1e-12
    return source._replace(rows=source.rows @ np.asarray(problem.names).T / lengths)


def _named(scored: Sample) -> np.ndarray:
    """By Matthews' correlation, which is 0 for chance whatever the number and the shares of the classes."""
    guesses, weights = scored.rows.argmax(axis=1), scored.weights / scored.weights.sum()
    true, guessed, both = (
        np.bincount(classes, counted, scored.rows.shape[1])
        for classes, counted in (
            (scored.labels, weights),
            (guesses, weights),
            (guesses, weights * (guesses == scored.labels)),
        )
    )
    spread = np.sqrt(np.abs(true * (1 - true) * guessed * (1 - guessed)))
    return both - true * guessed > LEAST_CORRELATION * spread + 1e-6


def _sharpness(scored: Sample, named: np.ndarray) -> float:
    """The factor that makes the cosines into logits, for the classes that are `named`."""
    from scipy.optimize import minimize_scalar

    cosines, labels, weights = (part[named[scored.labels]] for part in scored)

    def loss(factor: float) -> float:
        each = log_softmax(np.where(named, factor * cosines, -1e4), axis=1)
        return -weights @ each[np.arange(len(labels)), labels]

    return minimize_scalar(loss, bounds=(0, MOST_SHARPNESS), options={"xatol": 0.5}).x
