"""Scores. Target labels stop here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdd_jax.encoders.base import Rows
from fdd_jax.models.network import SOURCE, TARGET

# (rows, chosen row numbers, domain) -> logits
Logits = Callable[[Rows, np.ndarray, int], np.ndarray]


class Labelled(NamedTuple):
    """Rows with a class index each, or -1 for those that are not scored."""

    rows: Rows
    labels: np.ndarray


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


def score(labels: np.ndarray, predicted: np.ndarray, classes: int = 0) -> Score:
    counts = np.bincount(labels[labels >= 0], minlength=classes)
    return Score(counts, np.bincount(labels[labels == predicted], minlength=len(counts)))


@dataclass(frozen=True)
class Evaluator:
    held_out_source: Labelled
    test: Labelled

    def __call__(self, logits: Logits) -> dict[str, float | None]:
        source, target = _score(self.held_out_source, logits, SOURCE), _score(self.test, logits, TARGET)
        return {
            "source_accuracy": source.accuracy,
            "target_accuracy": target.accuracy,
            "target_balanced_accuracy": target.balanced_accuracy,
        }


def _score(data: Labelled, logits: Logits, domain: int) -> Score:
    chosen = np.flatnonzero(data.labels >= 0)
    return score(
        data.labels[chosen], logits(data.rows, chosen, domain).argmax(axis=1) if len(chosen) else chosen
    )
