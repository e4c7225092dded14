"""Scoring, predicting and reporting with a finished run."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fdd_jax.config import make_config
from fdd_jax.config.files import Settings
from fdd_jax.data.labels import unknown_labels
from fdd_jax.data.values import row_weights
from fdd_jax.datasets.names import is_named_set
from fdd_jax.domains import warn_of_unknown_labels
from fdd_jax.errors import UserError, first_few
from fdd_jax.files import read_json
from fdd_jax.predictor import Predictor, scoring_labels
from fdd_jax.problem import row_marks
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.outputs import claiming
from fdd_jax.runs.predictions import prediction_columns, require_format, write_predictions
from fdd_jax.runs.sample import read_sample
from fdd_jax.runs.saved_model import load
from fdd_jax.tasks import Errors, Score, add_scores

# The others say what the source meant, which training has settled.
LATER_SETTINGS = (
    *(
        "label",
        "id_column",
        "weight_column",
        "encoding",
        "root",
        "decimal_mark",
        "date_order",
        "earliest_year",
    ),
    *("accept_columns", "array_kind", "pixel_range", "class_depth"),
)


class Evaluation(NamedTuple):
    """`caveat` says which of the scored items were trained on, if any were."""

    name: str
    classes: list[str]
    score: Score | Errors
    caveat: str = ""


def evaluate(path: Path, data: str | None, settings: Settings) -> Evaluation:
    """Scores `data`, or else what the run scored. `settings` override how the run reads data."""
    run, model = RunFolder(path), _load(path, settings)
    name, classes = data or model.config.target_test or model.config.target, model.classes
    folds = read_json(run.result).get("cross_validation")
    if folds and not data:
        # The model trained on these labels, so scoring it on them would flatter it.
        score = Score(np.array(folds["counts"]), np.array(folds["correct"]))
        return Evaluation(f"{name} as it was in training, cross-validated", classes, score)
    if not (data or is_named_set(name) or os.path.exists(name)):
        raise UserError(
            f"The data that {path} scored is no longer at {name}. Give its new place with --data."
        )

    trained = read_sample(run).get("trained_rows")
    task: Any = model.model.task
    total, fresh, unknown, seen = None, None, set(), []
    for part, rows, predicted, blank in model.outcomes(name):
        labels, weights = scoring_labels(part, task, classes, blank), row_weights(part)
        total = add_scores(total, task.score(labels, predicted, weights))
        if trained is not None:
            labelled = np.flatnonzero(task.is_labelled(labels))
            again = labelled[np.isin(row_marks(rows, labelled), trained)]
            seen += [part.items[row] for row in again]
            labels[again] = task.unlabelled
            fresh = add_scores(fresh, task.score(labels, predicted, weights))
        unknown.update(unknown_labels(part.labels, classes) if classes else ())
    warn_of_unknown_labels(name, sorted(unknown))
    if total is None or not np.any(total):
        which = " of the run's classes" * bool(classes)
        raise UserError(f"{name} has no labels{which}. Give labelled data with --data.")
    caveat = ""
    if seen:
        others = f" On the others, it is {fresh.headline}." if fresh and np.any(fresh) else ""
        caveat = (
            f"The run trained on {len(seen):,} of these items ({first_few(seen)}), which flatters it.{others}"
        )
    elif folds and trained is None:
        caveat = (
            f"The run trained on the labelled items of {model.config.target}. Any that are here flatter it."
        )
    return Evaluation(name, classes, total, caveat)


def predict(path: Path, data: str, out: Path, every_class: bool, overwrite: bool, settings: Settings) -> int:
    suffix = require_format(out)
    model = _load(path, settings)
    if every_class and not model.classes:
        raise UserError(f"{path} is a regression, and has no probabilities. Leave --probabilities out.")
    classes = model.classes if suffix in (".csv", ".tsv") else model.classes_.tolist()
    parts = (
        prediction_columns(part.items, predicted, blank, classes, model.scores_for(rows), every_class)
        for part, rows, predicted, blank in model.outcomes(data)
    )
    with claiming(out, overwrite, RunFolder(path), [data, *model.config.paths]):
        return write_predictions(out, parts)


def report(path: Path) -> Path:
    from fdd_jax.report.page import write_report

    run = RunFolder(path)
    write_report(run, run.read_result())
    return run.report


def _load(path: Path, settings: Settings) -> Predictor:
    if fixed := [key for key in settings if key not in LATER_SETTINGS]:
        raise UserError(
            f"{first_few(fixed)} cannot be set after training. These can: {', '.join(LATER_SETTINGS)}."
        )
    model = load(path)
    checked = make_config(model.config.model_dump() | settings)
    changes = {key: getattr(checked, key) for key in settings}
    changes["accept_columns"] = (*model.options.accept_columns, *checked.accept_columns)
    return replace(model, options=replace(model.options, **changes))
