"""A trained model: its encoder, its weights and its class names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from fdd_jax.config import Config
from fdd_jax.data.dataset import Dataset, LabelType, ReadOptions
from fdd_jax.data.labels import typed
from fdd_jax.data.sources import stream_data
from fdd_jax.encoders.base import Encoder
from fdd_jax.objectives.recipe import build_objective
from fdd_jax.training import devices
from fdd_jax.training.assembly import Architecture, build_network
from fdd_jax.training.boosted import boosted_apply
from fdd_jax.training.inference import Apply, Inference, network_apply


@dataclass
class Model:
    """Predicts for the target domain. `data` is a path, a name, an array or a frame, as in training."""

    config: Config
    classes: list[str]
    label_type: LabelType
    options: ReadOptions
    encoder: Encoder
    architecture: Architecture
    variables: dict[str, Any]

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the type of the source's labels and the order of `predict_proba`."""
        return typed(self.classes, self.label_type)

    def predict(self, data: Any) -> np.ndarray:
        return self.classes_[np.concatenate([p.argmax(axis=1) for _, p in self.stream(data)])]

    def predict_proba(self, data: Any) -> np.ndarray:
        return np.concatenate([probabilities for _, probabilities in self.stream(data)])

    def transform(self, data: Any) -> np.ndarray:
        """The adapted features, which the classifier reads."""
        return np.concatenate([self._infer(part, "features") for part in self._parts(data)])

    def stream(self, data: Any) -> Iterator[tuple[Dataset, np.ndarray]]:
        """Consecutive parts of `data`, each with its probabilities. Memory does not grow with the input."""
        for part in self._parts(data):
            yield part, probabilities(self._infer(part, "logits"))

    def apply(self) -> Apply:
        if self.config.method == "gapboost":
            return boosted_apply
        # A user's own method need not be importable to predict, unless it put a layer in the way.
        objective = build_objective(self.config) if "latent" in self.variables["params"] else None
        network = build_network(self.config, len(self.classes), self.architecture, objective, training=False)
        return network_apply(network, self.config.crop_size)

    def _parts(self, data: Any) -> Iterator[Dataset]:
        return stream_data(data, self.options, getattr(self.encoder, "columns", ()))

    def _infer(self, part: Dataset, output: Any) -> np.ndarray:
        inference, variables = self._compiled
        return inference(variables, self.encoder.encode(part), output=output)

    @cached_property
    def _compiled(self) -> tuple[Inference, Any]:
        return Inference(self.apply()), devices.replicate(self.variables)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_compiled"}


def probabilities(logits: np.ndarray) -> np.ndarray:
    return softmax(logits.astype(np.float64), axis=1)
