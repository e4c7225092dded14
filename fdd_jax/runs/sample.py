"""sample.npz: what reports and figures need from a run's data, so that they can be made without it."""

from collections.abc import Callable

import numpy as np

from fdd_jax.encoders.base import Rows
from fdd_jax.files import replacing
from fdd_jax.models.network import SOURCE, TARGET
from fdd_jax.runs.folder import RunFolder
from fdd_jax.training.feeding import TrainingData
from fdd_jax.training.state import TargetEstimate

SAMPLE_ROWS = 500
DOUBTFUL_ROWS = 24
# (rows, chosen row numbers, domain) -> features
Features = Callable[[Rows, np.ndarray, int], np.ndarray]


def take_sample(
    data: TrainingData, features: dict[str, Features], predicted: np.ndarray, estimate: TargetEstimate | None
) -> dict[str, np.ndarray]:
    """`features` has "before" and "after". `predicted` holds the whole target's probabilities."""
    random = np.random.default_rng(0)
    source = np.sort(random.permutation(data.source_train)[:SAMPLE_ROWS])
    target = np.sort(random.permutation(len(data.target))[:SAMPLE_ROWS])
    classes, guesses, confidence = predicted.shape[1], predicted.argmax(axis=1), predicted.max(axis=1)
    doubtful = np.argsort(confidence, kind="stable")[:DOUBTFUL_ROWS]
    arrays = {
        "doubtful_rows": doubtful,
        "doubtful_probabilities": predicted[doubtful],
        "source_labels": data.source_labels[source],
        "target_predicted": guesses[target],
        "source_counts": np.bincount(data.source_labels[data.source_labels >= 0], minlength=classes),
        "predicted_counts": np.bincount(guesses, minlength=classes),
        "confidence_counts": np.histogram(confidence, bins=20, range=(0, 1))[0],
    }
    if estimate is not None:
        arrays |= {"assumed_shares": estimate.shares, "target_margin": estimate.margin}
    for moment, function in features.items():
        arrays[f"source_{moment}"] = function(data.source, source, SOURCE).astype(np.float16)
        arrays[f"target_{moment}"] = function(data.target, target, TARGET).astype(np.float16)
    return arrays


def write_sample(run: RunFolder, arrays: dict[str, np.ndarray]) -> None:
    with replacing(run.sample) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
