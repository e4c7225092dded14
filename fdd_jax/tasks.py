"""What depends on the kind of label. The step, the loop and the learners ask the task, and never branch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from fdd_jax.losses import at_predicted_class

VOTE_FLOOR = 0.02


class Score(NamedTuple):
    """The items of each class that were scored, and those of them that were predicted right."""

    counts: np.ndarray
    correct: np.ndarray

    @property
    def accuracy(self) -> float | None:
        return float(self.correct.sum() / self.counts.sum()) if self.counts.any() else None

    @property
    def balanced_accuracy(self) -> float | None:
        present = self.counts > 0
        return float(np.mean(self.correct[present] / self.counts[present])) if present.any() else None


@jax.tree_util.register_static
@dataclass(frozen=True)
class Classification:
    """A label is a class index, or -1 where there is none. A model's outputs are logits."""

    classes: int

    @property
    def outputs(self) -> int:
        """How many values a model gives for each row."""
        return self.classes

    def is_labelled(self, labels: np.ndarray) -> np.ndarray:
        return labels >= 0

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

    def score(self, labels: np.ndarray, predicted: np.ndarray) -> Score:
        """Of decoded predictions, on the rows that have a label."""
        scored = labels[labels >= 0], labels[labels == predicted.argmax(axis=1)]
        return Score(*(np.bincount(each, minlength=self.classes) for each in scored))

    def metrics(self, source: Score, target: Score) -> dict[str, float | None]:
        return {
            "source_accuracy": source.accuracy,
            "target_accuracy": target.accuracy,
            "target_balanced_accuracy": target.balanced_accuracy,
        }


Task = Classification


def rebuild_task(description: dict[str, Any]) -> Task:
    return Classification(**description)
