"""A model with what it needs to take the user's own data: how to read it, its encoder and the class names."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fdd_jax.data.dataset import Dataset, LabelType, ReadOptions
from fdd_jax.data.labels import typed
from fdd_jax.data.sources import stream_data
from fdd_jax.encoders.base import Encoder
from fdd_jax.model import Model

if TYPE_CHECKING:
    from fdd_jax.config import Config


@dataclass(frozen=True, eq=False)
class Predictor:
    """Predicts for the target domain. `data` is a path, a name, an array or a frame, as in training.

    Attributes:
        config: The settings that it was trained with. Predictions do not depend on them.
    """

    model: Model
    encoder: Encoder
    options: ReadOptions
    classes: list[str]
    label_type: LabelType
    config: "Config"

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the type of the source's labels and the order of `predict_proba`."""
        return typed(self.classes, self.label_type)

    def predict(self, data: Any) -> np.ndarray:
        """Each item's most probable class, of shape (items,)."""
        return self.classes_[np.concatenate([p.argmax(axis=1) for _, p in self.stream(data)])]

    def predict_proba(self, data: Any) -> np.ndarray:
        """Each class's probability, of shape (items, classes)."""
        return np.concatenate([probabilities for _, probabilities in self.stream(data)])

    def transform(self, data: Any) -> np.ndarray:
        """The adapted features, which the classifier reads, of shape (items, features)."""
        return np.concatenate([self.model.features(self.encoder.encode(part)) for part in self._parts(data)])

    def stream(self, data: Any) -> Iterator[tuple[Dataset, np.ndarray]]:
        """Consecutive parts of `data`, each with its probabilities. Memory does not grow with the input."""
        for part in self._parts(data):
            yield part, self.model.predict(self.encoder.encode(part))

    def _parts(self, data: Any) -> Iterator[Dataset]:
        return stream_data(data, self.options, getattr(self.encoder, "columns", ()))
