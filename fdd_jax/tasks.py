"""What depends on the kind of label. The step, the loop and the learners ask the task, and never branch."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fdd_jax.losses import at_predicted_class, closeness

VOTE_FLOOR = 0.02
STRATA = 5
_ROUNDED_ERROR = 0.1


class Score(NamedTuple):
    """The items of each class that were scored, and those that were predicted right, by count or weight."""

    counts: np.ndarray
    correct: np.ndarray

    @property
    def accuracy(self) -> float | None:
        return float(self.correct.sum() / self.counts.sum()) if self.counts.any() else None

    @property
    def balanced_accuracy(self) -> float | None:
        present = self.counts > 0
        return float(np.mean(self.correct[present] / self.counts[present])) if present.any() else None

    @property
    def headline(self) -> str:
        return f"{self.accuracy:.2%}"


class Errors(NamedTuple):
    """Weighted sums over the items that were scored. All but `absolute` are in standardised units."""

    weight: float
    absolute: float
    squared: float
    covered: float
    labels: float
    squares: float

    @property
    def mae(self) -> float | None:
        return float(self.absolute / self.weight) if self.weight else None

    @property
    def r2(self) -> float | None:
        variation = self.weight and self.squares - self.labels**2 / self.weight
        return float(1 - self.squared / variation) if variation > 1e-9 * self.squares else None

    @property
    def headline(self) -> str:
        return f"{self.mae:.4g}"

    @property
    def coverage(self) -> float | None:
        """The share of the labels that lie inside their ranges."""
        return float(self.covered / self.weight) if self.weight and not np.isnan(self.covered) else None


def add_scores(first: Score | Errors | None, second: Score | Errors) -> Score | Errors:
    return second if first is None else second._make(map(np.add, first, second))


@jax.tree_util.register_static
@dataclass(frozen=True)
class Classification:
    """A label is a class index, or -1 where there is none. A model's outputs are logits."""

    classes: int
    unlabelled = -1

    @property
    def outputs(self) -> int:
        """How many values a model gives for each row."""
        return self.classes

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return labels >= 0

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """Groups of like labels, numbered from 0, with -1 for no label."""
        return labels

    def loss(self, outputs: Array, labels: Array) -> Array:
        """Each row's cross-entropy."""
        return jax.nn.logsumexp(outputs, axis=1) - jnp.take_along_axis(outputs, labels[:, None], axis=1)[:, 0]

    def agreement(self, outputs: Array, critic: Array) -> Array:
        """What f-DD's estimators read: for each row, how far the critic agrees with the model."""
        return at_predicted_class(outputs, critic)

    def decode(self, outputs: Any) -> Any:
        """Each class's probability, from a NumPy or JAX array."""
        odds = outputs.__array_namespace__().exp(outputs - outputs.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def vote(self, outputs: Any) -> Any:
        """What a committee averages: log-probabilities, with a floor, so that no member has a veto."""
        return outputs.__array_namespace__().log(self.decode(outputs) + VOTE_FLOOR / self.classes)

    def constant(self, labels: np.ndarray) -> np.ndarray:
        """For each label, the outputs of the best model that ignores the rows."""
        counts = np.bincount(labels, minlength=self.classes)
        return np.tile(np.log(counts + 1e-6, dtype=np.float32), (len(labels), 1))

    def undecided(self, predicted: np.ndarray, blank: np.ndarray) -> np.ndarray:
        """Gives the `blank` items, which have no feature at all, the same probability for every class."""
        return np.where(blank[:, None], 1 / self.classes, predicted) if blank.any() else predicted

    def score(self, labels: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> Score:
        """Of decoded predictions, on the rows that have a label."""
        return Score(
            *(
                np.bincount(labels[rows], None if weights is None else weights[rows], self.classes)
                for rows in (labels >= 0, labels == predicted.argmax(axis=1))
            )
        )

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        """Between two models' decoded predictions: the share of rows whose class differs."""
        return float(np.mean(before.argmax(axis=1) != after.argmax(axis=1)))

    def metrics(self, source: Score, target: Score) -> dict[str, float | None]:
        return {
            "source_accuracy": source.accuracy,
            "target_accuracy": target.accuracy,
            "target_balanced_accuracy": target.balanced_accuracy,
        }


@jax.tree_util.register_static
@dataclass(frozen=True)
class Regression:
    """A label is `(value - centre) / scale`, or NaN where there is none, and so is a model's first output.

    A finished model has two more outputs, the ends of a range. The methods are those of `Classification`.
    """

    centre: float = 0.0
    scale: float = 1.0
    unlabelled = np.nan
    outputs = 1

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        """The median, and the mean distance from it, which a few huge values sway less than the variance."""
        centre = np.nanmedian(values)
        return cls(float(centre), float(np.nanmean(np.abs(values - centre))))

    def standardised(self, values: np.ndarray) -> np.ndarray:
        return ((values - self.centre) / self.scale).clip(-1e15, 1e15).astype(np.float32)

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        known = self.is_labelled(labels)
        edges = np.quantile(labels[known], np.arange(1, STRATA) / STRATA) if known.any() else []
        return np.where(known, np.searchsorted(edges, labels), -1)

    def loss(self, outputs: Array, labels: Array) -> Array:
        """Each row's absolute error, rounded off near 0, so that a few wild labels do not steer training."""
        return jnp.hypot(outputs[:, 0] - labels, _ROUNDED_ERROR) - _ROUNDED_ERROR

    def agreement(self, outputs: Array, critic: Array) -> Array:
        return closeness(outputs, critic)

    def decode(self, outputs: Any) -> Any:
        return self.centre + self.scale * outputs

    def vote(self, outputs: Any) -> Any:
        return outputs

    def constant(self, labels: np.ndarray) -> np.ndarray:
        return np.full((len(labels), 1), np.median(labels), np.float32)

    def undecided(self, predicted: np.ndarray, blank: np.ndarray) -> np.ndarray:
        return np.where(blank[:, None], np.nan, predicted) if blank.any() else predicted

    def score(self, labels: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> Errors:
        known = self.is_labelled(labels)
        labels, weights = (
            labels[known].astype(float),
            np.ones(known.sum()) if weights is None else weights[known],
        )
        value, *ends = (predicted[known].T - self.centre) / self.scale
        # A label that is exactly on an end must stay inside, whatever the rounding.
        covered = (ends[0] - 1e-6 <= labels) & (labels <= ends[1] + 1e-6) if ends else np.nan * labels
        each = 1, self.scale * np.abs(value - labels), (value - labels) ** 2, covered, labels, labels**2
        return Errors(*(float(np.sum(weights * terms)) for terms in each))

    def change(self, before: np.ndarray, after: np.ndarray) -> float:
        return float(np.abs(before[:, 0] - after[:, 0]).mean())

    def metrics(self, source: Errors, target: Errors) -> dict[str, float | None]:
        return {
            "source_mae": source.mae,
            "source_r2": source.r2,
            "target_mae": target.mae,
            "target_r2": target.r2,
            "target_coverage": target.coverage,
        }


Task = Classification | Regression


def rebuild_task(description: dict[str, Any]) -> Task:
    return Classification(**description) if "classes" in description else Regression(**description)
