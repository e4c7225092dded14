"""Linear models: of values, and of classes, which may also learn from their own guesses for the target."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import jax
import numpy as np

from fdd_jax.learners.samples import Sample, source_sample, target_sample
from fdd_jax.model import Model
from fdd_jax.models.linear import LinearFunction
from fdd_jax.objectives.guessing import margins_of, surest_of_each_class
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks

MOST_VALUES = 20_000_000
# The prior variance of a logit, over the source's rows. Texts carry over best with a tight one.
_PRIOR_VARIANCE = {"words": 3.0, "embedding": 3.0}
_USUAL_PRIOR_VARIANCE = 30.0
_STANDARDISED = ("numbers", "categories")
_TRUSTED_SHARES = (0.5, 0.7, 0.9)
# Guesses are weighted this far towards the source's class shares: at 0 one class can swallow the rest,
# and at 1 the target's shares cannot differ.
_PULL = 0.5
_REWEIGHTINGS = 4


@dataclass(frozen=True)
class LinearLearner:
    """Logistic regression.

    Attributes:
        self_training: Whether to refit a few times, adding the surest guesses of each class in the target.
        informed: Adds other knowledge to each fitted model, before it guesses.
    """

    self_training: bool = False
    informed: Callable[[Model], Model] = lambda model: model

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        most = MOST_VALUES // max(problem.source.shape[1], problem.task.outputs)
        source = source_sample(problem, most)
        target = target_sample(problem, most) if self.self_training else None
        model = self._fit(problem, source, target, column_scales(source.rows, problem))
        if target is None or set(problem.parts) != {"words"}:
            return model
        # Guesses can drift towards a broad topic, so they are hedged by a model that favours those less.
        spread = np.concatenate([source.rows, target]).std(axis=0)
        evened = 1 / np.sqrt(np.maximum(spread, 1e-3 * spread.max() + 1e-12))
        other = self._fit(problem, source, target, evened * column_scales(source.rows * evened, problem))
        halfway = jax.tree.map(lambda one, two: (one + two) / 2, model.variables, other.variables)
        return replace(model, variables=halfway)

    def _fit(self, problem: Problem, source: Sample, target: np.ndarray | None, scales: np.ndarray) -> Model:
        def fitted(sample: Sample) -> Model:
            kernel, bias = logistic_regression(sample, scales, problem.task.outputs)
            return self.informed(Model(problem.task, LinearFunction(), {"kernel": kernel, "bias": bias}))

        model = fitted(source)
        if target is not None:
            for share in _TRUSTED_SHARES:
                guessed = _surest(target, model.outputs(target), share, source)
                model = fitted(Sample(*map(np.concatenate, zip(source, guessed, strict=True))))
        return model


@dataclass(frozen=True)
class RobustLinearLearner:
    """Ridge regression, reweighted towards a small absolute error. Leaving each row out picks the penalty."""

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        from sklearn.linear_model import Ridge, RidgeCV

        rows, labels, weights = source_sample(problem, MOST_VALUES // 2 // problem.source.shape[1])
        scales = column_scales(rows, problem)
        x, labels, weights = (np.asarray(each, np.float64) for each in (rows * scales, labels, weights))
        # Wild labels would pass for noise that calls for a heavy penalty.
        low, high = np.quantile(labels, [0.1, 0.9])
        reach = high - low or np.inf
        fitted = RidgeCV(np.logspace(-2, 4, 13)).fit(x, labels.clip(low - reach, high + reach), weights)
        ridge = Ridge(fitted.alpha_)
        for _ in range(_REWEIGHTINGS):
            errors = np.abs(fitted.predict(x) - labels)
            robust = weights / np.maximum(errors, np.median(errors) / 2 + 1e-6)
            fitted = ridge.fit(x, labels, robust * weights.sum() / robust.sum())
        kernel, bias = (fitted.coef_ * scales)[:, None], np.array([fitted.intercept_])
        return Model(problem.task, LinearFunction(), {"kernel": np.float32(kernel), "bias": np.float32(bias)})


def column_scales(rows: np.ndarray, problem: Problem) -> np.ndarray:
    """Factors for the columns, under which one penalty suits every kind and number of them."""
    scales = np.ones(rows.shape[1], np.float32)
    for kind, columns in (problem.parts or {"numbers": slice(None)}).items():
        variance = max(rows[:, columns].var(axis=0, dtype=np.float64).sum(), 1e-12)
        scale = np.sqrt(_PRIOR_VARIANCE.get(kind, _USUAL_PRIOR_VARIANCE) / variance)
        scales[columns] = min(scale, 1) if kind in _STANDARDISED else scale
    return scales


def logistic_regression(sample: Sample, scales: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias that give logits. A class that the sample lacks is never predicted."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    centre = sample.rows.mean(axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(max_iter=200).fit(
            (sample.rows - centre) * scales, sample.labels, sample.weights
        )
    kernel, bias = np.zeros((len(scales), classes), np.float32), np.zeros(classes, np.float32)
    bias[np.setdiff1d(np.arange(classes), fitted.classes_)] = -1e4
    # For two classes there is one logit, that of the second.
    fitted_classes = fitted.classes_[-len(fitted.coef_) :]
    kernel[:, fitted_classes] = (fitted.coef_ * scales).T
    bias[fitted_classes] = fitted.intercept_ - centre @ kernel[:, fitted_classes]
    return kernel, bias


def _surest(target: np.ndarray, logits: np.ndarray, share: float, source: Sample) -> Sample:
    guesses = logits.argmax(axis=1)
    trusted = surest_of_each_class(guesses, margins_of(logits), share)
    guesses = guesses[trusted]
    weights = (np.bincount(source.labels, source.weights)[guesses] / np.bincount(guesses)[guesses]) ** _PULL
    # However large the target is, its guesses never outweigh the source's labels.
    total = min(len(guesses), source.weights.sum())
    return Sample(target[trusted], guesses, weights * total / weights.sum())
