"""A model with what it needs to take the user's own data: how to read it, its encoder and the class names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fdd_jax.data.dataset import Dataset, LabelType, ReadOptions
from fdd_jax.data.labels import class_indices, typed
from fdd_jax.data.sources import stream_data
from fdd_jax.data.values import label_values
from fdd_jax.encoders.base import Encoder
from fdd_jax.encoders.giveaways import blank_rows, warn_of_blanks
from fdd_jax.encoders.misfits import check_fit
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError
from fdd_jax.model import Model
from fdd_jax.problem import Rows
from fdd_jax.tasks import Regression, Task
from fdd_jax.trust.familiarity import Familiarity

if TYPE_CHECKING:
    from fdd_jax.config import Config


class Outcome(NamedTuple):
    """`blank` marks the items that have no feature at all."""

    data: Dataset
    rows: Rows
    predicted: np.ndarray
    blank: np.ndarray


def scoring_labels(data: Dataset, task: Task, classes: list[str], blank: np.ndarray) -> np.ndarray:
    """The labels in the task's form. The `blank` items get none, since they have no prediction."""
    if isinstance(task, Regression):
        return np.where(blank, task.unlabelled, task.standardised(label_values(data, only_scored=True)))
    return np.where(blank, task.unlabelled, class_indices(data.labels, classes))


@dataclass(frozen=True, eq=False)
class Predictor:
    """Predicts for the target domain. `data` is a path, a name, an array or a frame, as in training.

    Attributes:
        classes: Their names. A regression has none.
        config: The settings that it was trained with. Predictions do not depend on them.
        familiarity: Runs of earlier releases have none.
    """

    model: Model
    encoder: Encoder
    options: ReadOptions
    classes: list[str]
    label_type: LabelType
    config: "Config"
    familiarity: Familiarity | None = None

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the type of the source's labels and the order of `predict_proba`."""
        return typed(self.classes, self.label_type)

    def predict(self, data: Any) -> np.ndarray:
        """Each item's most probable class, or its value, of shape (items,)."""
        if not self.classes:
            return np.concatenate([predicted[:, 0] for _, predicted in self.stream(data)])
        return self.classes_[np.concatenate([p.argmax(axis=1) for _, p in self.stream(data)])]

    def predict_proba(self, data: Any) -> np.ndarray:
        """Each class's probability, of shape (items, classes)."""
        if not self.classes:
            raise UserError("This run is a regression, and has no probabilities. Use predict_range.")
        return np.concatenate([probabilities for _, probabilities in self.stream(data)])

    def predict_range(self, data: Any) -> np.ndarray:
        """For a regression, the ends of a range that aims to hold 90% of labels, of shape (items, 2)."""
        if self.classes:
            raise UserError("This run predicts classes, which have no range. Use predict_proba.")
        return np.concatenate([predicted[:, 1:] for _, predicted in self.stream(data)])

    def unfamiliar(self, data: Any) -> np.ndarray:
        """How unlike the source each item is, from 0 to 1, of shape (items,). Check those above a half."""
        if self.familiarity is None:
            raise UserError("This run is from a release without unfamiliar scores. Train it again.")
        encoded = map(self.encoder.encode, self._parts(data))
        return np.concatenate([self.familiarity(rows, self.model) for rows in encoded])

    def scores_for(self, rows: Rows) -> np.ndarray | None:
        """`unfamiliar` for encoded rows, if files of predictions have that column."""
        return self.familiarity(rows, self.model) if self.familiarity and self.classes else None

    def transform(self, data: Any) -> np.ndarray:
        """The adapted features, which the classifier reads, of shape (items, features)."""
        return np.concatenate([self.model.features(self.encoder.encode(part)) for part in self._parts(data)])

    def stream(self, data: Any) -> Iterator[tuple[Dataset, np.ndarray]]:
        """Consecutive parts of `data`, each with its probabilities, or its columns of value, low and high.

        Memory does not grow with the input.
        """
        return ((part.data, part.predicted) for part in self.outcomes(data))

    def outcomes(self, data: Any) -> Iterator[Outcome]:
        """As `stream`, in full. The first part's columns are checked against the source's."""
        for number, part in enumerate(self._parts(data)):
            rows, blank = self.encoder.encode(part), blank_rows(self.encoder, part)
            if number == 0 and isinstance(self.encoder, TabularEncoder):
                check_fit(self.encoder, part, rows, self.model.predict)
            warn_of_blanks(part, blank)
            yield Outcome(part, rows, self.model.task.undecided(self.model.predict(rows), blank), blank)

    def _parts(self, data: Any) -> Iterator[Dataset]:
        return stream_data(data, self.options, getattr(self.encoder, "columns", ()))
