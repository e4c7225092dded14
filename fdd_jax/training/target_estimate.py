"""What training believes about the target's classes, refreshed from the model's own predictions."""

import numpy as np

from fdd_jax.config import Config
from fdd_jax.training.evaluation import Logits
from fdd_jax.training.feeding import TrainingData
from fdd_jax.training.state import TargetEstimate


def needs_refresh(config: Config) -> bool:
    return config.adapts and (config.sampler == "implicit_alignment" or config.class_shares == "estimated")


def first_estimate(config: Config, data: TrainingData, classes: int) -> TargetEstimate:
    rows = len(data.target) if config.sampler == "implicit_alignment" else 1
    guesses = np.random.default_rng(config.seed).integers(classes, size=rows, dtype=np.int32)
    shares = np.bincount(data.source_labels[data.source_train], minlength=classes) / len(data.source_train)
    return TargetEstimate(guesses, shares.astype(np.float32), np.ones(classes, np.float32))


def refreshed(config: Config, estimate: TargetEstimate, data: TrainingData, logits: Logits) -> TargetEstimate:
    guesses = logits(data.target, np.arange(len(data.target)), 1).argmax(axis=1).astype(np.int32)
    return estimate._replace(guesses=guesses)
