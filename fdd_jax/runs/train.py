"""Training into a run folder. The same call again resumes."""

import shutil
from contextlib import nullcontext
from dataclasses import asdict
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from fdd_jax import __version__, devices
from fdd_jax.config import Config, to_yaml
from fdd_jax.config.locations import with_absolute_paths
from fdd_jax.config.typed import Typed
from fdd_jax.domains import read_domains
from fdd_jax.encoders.saving import is_saved, load_encoder, save_encoder
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.files import read_json, write_json, write_text
from fdd_jax.fitting import Job
from fdd_jax.learners.sources import describe_sources
from fdd_jax.model import Model
from fdd_jax.runs.checkpoints import Checkpoints
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.metrics import MetricsLog
from fdd_jax.runs.migration import FORMAT, read_encoder_settings
from fdd_jax.runs.predictions import prediction_columns, write_predictions
from fdd_jax.runs.sample import take_sample, write_sample
from fdd_jax.runs.saved_model import read_model, save_model, write_tensors
from fdd_jax.training.hooks import Hooks

Result = dict[str, Any]
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint")
_WEIGHED_COLUMNS = 8


def train(config: Config, workdir: str | Path, light: bool = False) -> Result:
    """Trains into a run folder, or resumes there, as `fdd train` does.

    Args:
        config: From `load_config`.
        workdir: The run folder.
        light: For sweeps: no report, TensorBoard files, copy of a frozen backbone or lasting checkpoints.

    Returns:
        The content of `result.json`.
    """
    return run_job(read_job(config, RunFolder(workdir), Typed()), RunFolder(workdir), light)


def read_job(config: Config, run: RunFolder, typed: Typed) -> Job:
    config = with_absolute_paths(config)
    run.require_same(config)
    return Job(config, read_domains(typed.watch(config)), typed)


def prepare(job: Job, run: RunFolder) -> Hooks:
    """Refuses what cannot be trained in `run`, and gives the hooks with the config's periods."""
    run.require_same(job.config, job.fingerprint)
    if run.manifest.exists():
        job.typed = Typed()  # They are the saved run's settings now.
        job.is_regression = not run.read_manifest()["classes"]
    if is_saved(run.encoder):
        job.encoder = load_encoder(run.encoder, read_encoder_settings)
    config = job.watched
    return Hooks(
        evaluations=config.evaluations, log_every=config.log_every, checkpoint_every=config.checkpoint_every
    )


def run_job(job: Job, run: RunFolder, light: bool = False, trial: RunFolder | None = None) -> Result:
    """`trial` is a finished run of the same job, whose model is taken in place of training again."""
    is_main = devices.is_main_process()
    with run.locked() if is_main else nullcontext():
        hooks = prepare(job, run)
        if run.result.exists():
            if is_main and run.read_config().places != job.config.places:
                _write_settings(run, job.config, run.read_manifest())
            return read_json(run.result)
        # All that can refuse the input comes first, so that a mistake leaves the folder free.
        _ = job.evaluator, job.options
        devices.wait_for_all("checked the folder")
        if is_main:
            _claim(run, job, light)
        with MetricsLog(run, not light, job.domains.read_at) as log:
            result = _adopt(trial, run, log) if trial else _fit(job, run, hooks, log, light)
        if is_main:
            if not light:
                from fdd_jax.report.page import write_report

                write_report(run, result)
            write_json(run.result, result)
            if light:
                shutil.rmtree(run.checkpoints, ignore_errors=True)
        devices.wait_for_all("finished")
        return result


def _claim(run: RunFolder, job: Job, light: bool) -> None:
    manifest = {
        "format": FORMAT,
        "data": job.fingerprint,
        "classes": job.classes,
        "label_type": job.domains.source.label_type,
        "reading": asdict(job.options),
    }
    _write_settings(run, job.config, manifest)
    if not is_saved(run.encoder):
        save_encoder(job.encoder, run.encoder, light)


def _write_settings(run: RunFolder, config: Config, manifest: dict[str, Any]) -> None:
    write_json(run.manifest, manifest | {"config": config.model_dump(mode="json")})
    write_text(run.config, to_yaml(config))


def _fit(job: Job, run: RunFolder, hooks: Hooks, log: MetricsLog, light: bool) -> Result:
    untrained: list[Model] = []
    following, is_main = job.evaluator.for_progress(), devices.is_main_process()
    # The last evaluation in training is of the final model, which is then not scored twice.
    evaluate = lru_cache(maxsize=1)(following)
    hooks = hooks._replace(
        begin=untrained.append,
        evaluate=evaluate,
        log=log if is_main else hooks.log,
        checkpoints=Checkpoints(run.checkpoints, job.config.steps if light else None),
        progress=None if light else job.config.method,
    )
    predictor = job.fit(hooks)
    model, problem, target = predictor.model, job.problem, job.domains.target
    outputs = model.outputs(problem.target)
    scores = evaluate(model) if following is job.evaluator else job.evaluator(model, outputs)
    scores = job.evaluator.final(model, scores)
    predicted = model.task.undecided(model.task.decode(outputs.astype(np.float64)), job.blank)
    unfamiliar = predictor.scores_for(problem.target)
    sample = take_sample(job.problem, [*untrained[:1], model], predicted, target)
    if problem.target_labels is not None:
        sample["trained_labels"] = job.label_texts(problem.target_labels[problem.taught])
    if is_main:
        save_model(run, model)
        write_tensors(run.familiarity, predictor.familiarity._asdict())  # type: ignore[union-attr]
        write_predictions(
            run.predictions, [prediction_columns(target.items, predicted, job.blank, job.classes, unfamiliar)]
        )
        write_sample(run, sample)
    accuracies = [
        record["target_accuracy"] for record in log.records if record.get("target_accuracy") is not None
    ]
    if accuracies:
        # The log follows one network, and a committee can beat it.
        accuracies.append(scores["target_accuracy"])
    noted = {name: model.notes[name] for name in ("members", "members_summary") if name in model.notes}
    if job.classes:
        noted["oracle_target_accuracy"] = max(accuracies, default=None)
        noted["estimated_target_accuracy"] = job.estimate(model)
    if unfamiliar is not None:
        noted["unfamiliar_items"] = int(np.sum(unfamiliar[~job.blank] > 0.5))
    if len(problem.taught):
        noted["target_labels_used"] = len(problem.taught)
    if not light and isinstance(job.encoder, TabularEncoder):
        noted["moved_columns"] = _moved_columns(job, job.encoder, model)
    if names := job.sources[0]:
        noted["sources"] = describe_sources(job.problem, model, names)
    return (
        scores
        | noted
        | {
            "steps": max((record["step"] for record in log.records), default=0),
            "seconds": log.seconds,
            "versions": {"fdd-jax": __version__} | {name: version(name) for name in _LIBRARIES},
            "devices": [device.device_kind for device in jax.devices()],
        }
    )


def _moved_columns(job: Job, encoder: TabularEncoder, model: Model) -> list[dict[str, Any]] | None:
    """The most shifted first. None if the columns cannot be compared."""
    from fdd_jax.shift.columns import compare_columns, with_reliance

    if not (columns := compare_columns(encoder, job.domains.source, job.domains.target)):
        return None
    moved = [column for column in columns if column.moved]
    weighed = with_reliance(moved[:_WEIGHED_COLUMNS], encoder, job.problem.source, model.predict)
    return [column._asdict() for column in weighed + moved[_WEIGHED_COLUMNS:]]


def _adopt(trial: RunFolder, run: RunFolder, log: MetricsLog) -> Result:
    for record in trial.read_metrics():
        log(record)
    save_model(run, read_model(trial))
    shutil.copyfile(trial.predictions, run.predictions)
    shutil.copyfile(trial.sample, run.sample)
    if trial.familiarity.exists():
        shutil.copyfile(trial.familiarity, run.familiarity)
    return read_json(trial.result)
