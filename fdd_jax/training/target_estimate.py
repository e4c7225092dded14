"""What training believes about the target, refreshed from the model's own predictions."""

import numpy as np

from fdd_jax.config import Config
from fdd_jax.errors import UserError
from fdd_jax.models.heads import unit_length
from fdd_jax.models.network import TARGET
from fdd_jax.training.evaluation import Logits
from fdd_jax.training.feeding import TrainingData, padded
from fdd_jax.training.state import TargetEstimate

FIRST_TRUSTED_SHARE = 0.3
# Guesses of a rare class count for more, by this power of its rarity. At 0, rare classes shrink; at 0.5 they grow.
RARITY_POWER = 0.25


def needs_refresh(config: Config) -> bool:
    uses_guesses = config.self_training > 0 or config.sampler == "implicit_alignment"
    return config.adapts and (uses_guesses or config.class_shares == "estimated")


def first_estimate(config: Config, data: TrainingData, classes: int) -> TargetEstimate:
    """Random guesses that count for nothing, and the source's class shares."""
    rows = len(data.target) if needs_refresh(config) else 1
    guesses = np.random.default_rng(config.seed).integers(classes, size=rows)
    return _estimate(config, data, guesses, np.zeros(rows), _source_shares(data, classes))


def refreshed(config: Config, data: TrainingData, logits: Logits, progress: float) -> TargetEstimate:
    scores = logits(data.target, np.arange(len(data.target)), TARGET)
    guesses, classes = scores.argmax(axis=1), scores.shape[1]
    shares = _source_shares(data, classes)
    if config.class_shares == "estimated":
        # The floor keeps a batch's weights from all being 0.
        shares = np.maximum(np.bincount(guesses, minlength=classes) / len(guesses), 1e-3 / classes)
    trusted = FIRST_TRUSTED_SHARE + (1 - FIRST_TRUSTED_SHARE) * progress
    return _estimate(config, data, guesses, guess_weights(scores, trusted), shares / shares.sum())


def guess_weights(logits: np.ndarray, trusted: float) -> np.ndarray:
    """Weights with a mean of 1, for the surest share `trusted` of each predicted class.

    One threshold for all classes would mostly pick the common ones, which then swallow the rare ones.
    """
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    guesses, margins, weights = logits.argmax(axis=1), first - second, np.zeros(len(logits))
    for guess in np.unique(guesses):
        rows = np.flatnonzero(guesses == guess)
        weights[rows[margins[rows] >= np.quantile(margins[rows], 1 - trusted)]] = len(rows) ** -RARITY_POWER
    return weights / weights.mean()


def domain_centres(config: Config, data: TrainingData) -> np.ndarray:
    """Each domain's mean feature vector, source first."""
    if config.backbone != "none" and not config.frozen:
        raise UserError("centre_domains=true needs fixed features: frozen=true, or a table or array.")
    domains = data.source[data.source_train], data.target[:]
    return np.stack(
        [np.mean(unit_length(rows) if config.network.unit_length else rows, axis=0) for rows in domains]
    )  # type: ignore[arg-type]


def _source_shares(data: TrainingData, classes: int) -> np.ndarray:
    return np.bincount(data.source_labels[data.source_train], minlength=classes) / len(data.source_train)


def _estimate(
    config: Config, data: TrainingData, guesses: np.ndarray, weights: np.ndarray, shares: np.ndarray
) -> TargetEstimate:
    per_row = padded(config, guesses.astype(np.int32)), padded(config, weights.astype(np.float32))
    per_class = np.float32([shares, shares / _source_shares(data, len(shares))])
    return TargetEstimate(*per_row, *per_class)  # type: ignore[arg-type]
