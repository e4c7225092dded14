"""sample.npz: what reports and figures need from a run's data, so that they can be made without it."""

import numpy as np

from fdd_jax.files import replacing
from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, TARGET, Problem
from fdd_jax.runs.folder import RunFolder

SAMPLE_ROWS = 500
DOUBTFUL_ROWS = 24


def take_sample(problem: Problem, models: list[Model], predicted: np.ndarray) -> dict[str, np.ndarray]:
    """`models` are those before and after training, or the only one. `predicted` is for the whole target."""
    random, labels = np.random.default_rng(0), problem.labels
    source = np.sort(random.permutation(problem.train)[:SAMPLE_ROWS])
    target = np.sort(random.permutation(len(problem.target))[:SAMPLE_ROWS])
    classes, guesses, confidence = predicted.shape[1], predicted.argmax(axis=1), predicted.max(axis=1)
    doubtful = np.argsort(confidence, kind="stable")[:DOUBTFUL_ROWS]
    notes = models[-1].notes
    arrays = {
        "doubtful_rows": doubtful,
        "doubtful_probabilities": predicted[doubtful],
        "source_labels": labels[source],
        "target_predicted": guesses[target],
        "source_counts": np.bincount(labels[labels >= 0], minlength=classes),
        "predicted_counts": np.bincount(guesses, minlength=classes),
        "confidence_counts": np.histogram(confidence, bins=20, range=(0, 1))[0],
        **{name: np.asarray(notes[name]) for name in ("assumed_shares", "target_margin") if name in notes},
    }
    for moment, model in zip(("before", "after"), models, strict=False):
        arrays[f"source_{moment}"] = model.features(problem.source, source, SOURCE).astype(np.float16)
        arrays[f"target_{moment}"] = model.features(problem.target, target, TARGET).astype(np.float16)
    return arrays


def write_sample(run: RunFolder, arrays: dict[str, np.ndarray]) -> None:
    with replacing(run.sample) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
