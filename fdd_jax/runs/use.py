"""Scoring, predicting and reporting with a finished run."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from fdd_jax.data.labels import class_indices, unknown_labels
from fdd_jax.data.sources import read_data
from fdd_jax.domains import warn_of_unknown_labels
from fdd_jax.errors import UserError
from fdd_jax.files import read_json
from fdd_jax.predictor import Predictor
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.predictions import write_predictions
from fdd_jax.runs.saved_model import load
from fdd_jax.tasks import Score


def evaluate(path: Path, data: str | None, reading: dict[str, str]) -> tuple[str, list[str], Score]:
    """What was scored, the classes, and the score. `reading` overrides the run's `ReadOptions`."""
    model = _load(path, reading)
    name, classes = data or model.config.target_test or model.config.target, model.classes
    folds = read_json(RunFolder(path).result).get("cross_validation")
    if folds and os.path.realpath(name) == os.path.realpath(model.config.target):
        # gapBoost trained on these labels, so scoring the final model on them would flatter it.
        return (
            f"{name}, cross-validated",
            classes,
            Score(np.array(folds["counts"]), np.array(folds["correct"])),
        )
    total, unknown = np.zeros((2, len(classes)), int), set()
    for part, probabilities in model.stream(name):
        total += model.model.task.score(class_indices(part.labels, classes), probabilities)
        unknown.update(unknown_labels(part.labels, classes))
    warn_of_unknown_labels(name, sorted(unknown))
    if not total.any():
        raise UserError(f"{name} has no labels of the run's classes. Give labelled data with --data.")
    return name, classes, Score(*total)


def predict(path: Path, data: str, out: Path, every_class: bool, reading: dict[str, str]) -> int:
    model = _load(path, reading)
    refuse_overwriting(out, path, model, data)
    parts = ((part.items, probabilities) for part, probabilities in model.stream(data))
    return write_predictions(out, model.classes, parts, every_class)


def report(path: Path) -> Path:
    from fdd_jax.report.page import write_report

    run, model = RunFolder(path), load(path)
    target = read_data(model.config.target, model.options, getattr(model.encoder, "columns", ()))
    write_report(run, read_json(run.result), target)
    return run.report


def refuse_overwriting(out: Path, path: Path, model: Predictor, *inputs: str) -> None:
    """An output may replace an earlier output, but never the run's own files or data that it was given."""
    config = model.config
    if out.exists() and not out.is_file():
        raise UserError(f"--out {out} is not an ordinary file. Give a file name.")
    data = filter(None, (*inputs, config.source, config.target, config.target_test))
    in_run = any(out.resolve().is_relative_to(own.resolve()) for own in RunFolder(path).own_paths())
    if in_run or any(out.exists() and os.path.exists(name) and out.samefile(name) for name in data):
        raise UserError(f"--out {out} would overwrite an input or a file of the run. Choose another name.")


def _load(path: Path, reading: dict[str, str]) -> Predictor:
    model = load(path)
    return replace(model, options=replace(model.options, **reading))  # type: ignore[arg-type]
