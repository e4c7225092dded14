"""sample.npz: what reports and figures need from a run's data, so that they can be made without it."""

import io
from typing import Any

import jax.numpy as jnp
import numpy as np
from PIL import Image

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import image_chunks
from fdd_jax.encoders.base import holds_images
from fdd_jax.files import read_arrays, replacing
from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, TARGET, Problem, row_marks
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.migration import current_sample
from fdd_jax.tasks import Regression

SAMPLE_ROWS = 500
DOUBTFUL_ROWS = 24
THUMBNAIL_SIDE = 128


def take_sample(
    problem: Problem, models: list[Model], predicted: np.ndarray, data: Dataset
) -> dict[str, np.ndarray]:
    """`models` are those before and after training, or the only one. `data` is the target."""
    random, labels = np.random.default_rng(0), problem.labels
    source = np.sort(random.permutation(problem.train)[:SAMPLE_ROWS])
    target = np.sort(random.permutation(len(problem.target))[:SAMPLE_ROWS])
    summarise = _of_values if isinstance(problem.task, Regression) else _of_classes
    sureness, arrays = summarise(problem, predicted, target)
    doubtful, notes = np.argsort(sureness, kind="stable")[:DOUBTFUL_ROWS], models[-1].notes
    arrays |= {
        "doubtful_rows": doubtful,
        "doubtful_items": np.array([data.items[row] for row in doubtful]),
        "doubtful_probabilities": predicted[doubtful],
        "source_labels": labels[source],
        **{name: np.asarray(notes[name]) for name in ("assumed_shares", "target_margin") if name in notes},
    }
    if holds_images(data):
        chunks = image_chunks(data, THUMBNAIL_SIDE, 3, doubtful.tolist())
        arrays["doubtful_images"] = np.array([_jpeg(image) for chunk in chunks for image in chunk])
    if problem.target_labels is not None:
        arrays["trained_rows"] = row_marks(problem.target, problem.taught)
    for moment, model in zip(("before", "after"), models, strict=False):
        arrays[f"source_{moment}"] = model.features(problem.source, source, SOURCE).astype(np.float16)
        arrays[f"target_{moment}"] = model.features(problem.target, target, TARGET).astype(np.float16)
    return arrays


def _of_classes(
    problem: Problem, predicted: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, dict[str, Any]]:
    classes, guesses, confidence = predicted.shape[1], predicted.argmax(axis=1), predicted.max(axis=1)
    return confidence, {
        "target_predicted": guesses[target],
        "source_counts": np.bincount(problem.labels[problem.labels >= 0], minlength=classes),
        "predicted_counts": np.bincount(guesses, minlength=classes),
        "confidence_counts": np.histogram(confidence, bins=20, range=(0, 1))[0],
    }


def _of_values(
    problem: Problem, predicted: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, dict[str, Any]]:
    """Bands of values take the place of classes. The first and the last are open at one end."""
    labels = problem.labels[problem.task.is_labelled(problem.labels)]
    known, values, widths = (
        problem.task.decode(labels.astype(float)),
        predicted[:, 0],
        predicted[:, 2] - predicted[:, 1],
    )
    edges = _round_edges(*np.quantile(known, [0.01, 0.99]))
    counts = (
        np.bincount(np.digitize(x[~np.isnan(x)], edges), minlength=len(edges) + 1) for x in (known, values)
    )
    return -np.nan_to_num(widths, nan=np.inf), dict(
        zip(("source_counts", "predicted_counts"), counts, strict=True)
    ) | {
        "target_predicted": values[target],
        "edges": edges,
        "usual_width": np.median(widths[~np.isnan(widths)] if not np.isnan(widths).all() else [0]),
        "chance_loss": np.mean(problem.task.loss(jnp.zeros((len(labels), 1)), jnp.asarray(labels))),
    }


def _round_edges(low: float, high: float) -> np.ndarray:
    """Up to ten multiples of a round number between the two."""
    least = (high - low or abs(high) or 1) / 10
    step = next(each for each in 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10]) if each >= least)
    return step * np.arange(np.floor(low / step) + 1, max(np.ceil(high / step), np.floor(low / step) + 2))


def write_sample(run: RunFolder, arrays: dict[str, np.ndarray]) -> None:
    with replacing(run.sample) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def read_sample(run: RunFolder) -> dict[str, np.ndarray]:
    return current_sample(read_arrays(run.sample), run.predictions)


def _jpeg(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=80)
    return file.getvalue()
