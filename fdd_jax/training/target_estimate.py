"""What training believes about the target, refreshed from the model's own predictions."""

import jax.numpy as jnp
import numpy as np

from fdd_jax.config import Config
from fdd_jax.models.network import SOURCE, TARGET
from fdd_jax.training.evaluation import Logits
from fdd_jax.training.feeding import TrainingData, padded
from fdd_jax.training.guesses import Correction
from fdd_jax.training.state import TargetEstimate

FIRST_TRUSTED_SHARE = 0.3
# The source loss already leans against its rare classes, so guesses of them count for more, by this power.
RARITY_POWER = 0.25
_MARGIN_ROWS = 2048


def needs_refresh(config: Config) -> bool:
    uses_guesses = config.self_training > 0 or config.sampler == "implicit_alignment"
    return config.adapts and (uses_guesses or config.class_shares == "estimated" or config.least_margin > 0)


def first_estimate(config: Config, data: TrainingData, classes: int) -> TargetEstimate:
    """Random guesses that count for nothing, and the class shares that are assumed at first."""
    rows = len(data.target) if needs_refresh(config) else 1
    guesses = np.random.default_rng(config.seed).integers(classes, size=rows)
    return _estimate(config, data, guesses, np.zeros(rows), _assumed_shares(config, data, classes), margin=-1)


def refreshed(
    config: Config,
    last: TargetEstimate,
    data: TrainingData,
    logits: Logits,
    progress: float,
    correct: Correction,
    chosen: np.ndarray,
) -> TargetEstimate:
    """Only the `chosen` target rows get guesses that count."""
    predicted = logits(data.target, chosen, TARGET)
    scores = correct(predicted)
    guesses, margins, classes = scores.argmax(axis=1), margins_of(scores), scores.shape[1]
    shares, source_shares = _assumed_shares(config, data, classes), _source_shares(data, classes)
    if config.class_shares == "estimated":
        # The floor keeps a batch's weights from all being 0.
        shares = np.maximum(np.bincount(guesses, minlength=classes) / len(guesses), 1e-3 / classes)
    margin = float(last.margin)
    if margin < 0:
        # Measured once, since adapting makes a model sure of the target, rightly or not.
        rows = np.random.default_rng(0).permutation(data.source_train)[:_MARGIN_ROWS]
        on_source = np.median(margins_of(logits(data.source, rows, SOURCE)))
        margin = np.median(margins_of(predicted)) / max(on_source, 1e-9)
    trusted = surest_of_each_class(
        guesses, margins, FIRST_TRUSTED_SHARE + (1 - FIRST_TRUSTED_SHARE) * progress
    )
    weights = trusted * source_shares[guesses] ** -RARITY_POWER
    all_guesses, all_weights = np.zeros(len(data.target), int), np.zeros(len(data.target))
    all_guesses[chosen], all_weights[chosen] = guesses, weights / weights.mean()
    return _estimate(config, data, all_guesses, all_weights, shares / shares.sum(), margin)


def margins_of(logits: np.ndarray) -> np.ndarray:
    """How far each row's top logit leads the next."""
    second, first = np.partition(logits, -2, axis=1)[:, -2:].T
    return first - second


def surest_of_each_class(guesses: np.ndarray, margins: np.ndarray, share: float) -> np.ndarray:
    """One threshold for all classes would mostly pick the common ones, which then swallow the rare ones."""
    chosen = np.zeros(len(guesses), bool)
    for guess in np.unique(guesses):
        rows = np.flatnonzero(guesses == guess)
        chosen[rows] = margins[rows] >= np.quantile(margins[rows], 1 - share)
    return chosen


def _assumed_shares(config: Config, data: TrainingData, classes: int) -> np.ndarray:
    return np.full(classes, 1 / classes) if config.class_shares == "equal" else _source_shares(data, classes)


def _source_shares(data: TrainingData, classes: int) -> np.ndarray:
    return np.bincount(data.source_labels[data.source_train], minlength=classes) / len(data.source_train)


def _estimate(
    config: Config,
    data: TrainingData,
    guesses: np.ndarray,
    weights: np.ndarray,
    shares: np.ndarray,
    margin: float,
) -> TargetEstimate:
    class_weights = shares / _source_shares(data, len(shares))
    floats = (np.asarray(x, np.float32) for x in (padded(config, weights), shares, class_weights, margin))
    return TargetEstimate(*map(jnp.asarray, (padded(config, guesses.astype(np.int32)), *floats)))
