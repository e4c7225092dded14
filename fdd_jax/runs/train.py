"""Training into a run folder. The same call again resumes."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from fdd_jax import __version__
from fdd_jax.config import Config, to_yaml
from fdd_jax.config.locations import with_absolute_paths
from fdd_jax.encoders.base import Encoder
from fdd_jax.encoders.choice import fit_encoder, load_encoder, save_encoder
from fdd_jax.files import read_json, write_json, write_text
from fdd_jax.runs.folder import FORMAT, RunFolder
from fdd_jax.runs.metrics import metrics_log
from fdd_jax.runs.predictions import write_predictions
from fdd_jax.runs.sample import Features, take_sample, write_sample
from fdd_jax.runs.saved_model import ENCODER_KIND, save_weights
from fdd_jax.training import devices
from fdd_jax.training.assembly import trained_architecture
from fdd_jax.training.boosted import boost, boosted_apply, labelled_target
from fdd_jax.training.checkpoints import Checkpoints
from fdd_jax.training.domains import Domains, encode_domains, read_domains, source_classes
from fdd_jax.training.evaluation import Evaluator
from fdd_jax.training.feeding import TrainingData
from fdd_jax.training.inference import Inference
from fdd_jax.training.loop import Hooks, Trainer
from fdd_jax.training.model import probabilities
from fdd_jax.training.state import TargetEstimate

Result = dict[str, Any]
_LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint")
_SCORES = ("source_accuracy", "target_accuracy", "target_balanced_accuracy")


class _Trained(NamedTuple):
    variables: dict[str, Any]
    target_logits: np.ndarray
    features: dict[str, Features]
    estimate: TargetEstimate | None


def train(config: Config, workdir: str | Path, light: bool = False, domains: Domains | None = None) -> Result:
    """Trains or resumes, and returns the content of result.json.

    Args:
        light: For sweeps: no report, TensorBoard files, copy of a frozen backbone or lasting checkpoints.
        domains: The config's data, if the caller has already read it.
    """
    started, config, run = time.monotonic(), with_absolute_paths(config), RunFolder(workdir)
    run.require_same(config)
    domains = domains or read_domains(config)
    classes, fingerprint = source_classes(domains.source), domains.fingerprint()
    with run.locked() if devices.is_main_process() else nullcontext():
        run.require_same(config, fingerprint)
        if run.result.exists():
            return read_json(run.result)
        # All that can refuse the input comes first, so that a mistake leaves the folder free.
        encoder = _saved_encoder(run) or fit_encoder(config, domains.source, domains.target)
        architecture = trained_architecture(config)
        data, evaluator = encode_domains(config, domains, classes, encoder)
        if config.method == "gapboost":
            known = labelled_target(config, domains, classes)
            fit = partial(_train_boosted, config, data, known, evaluator, len(classes))
        else:
            fit = partial(_train_network, Trainer(config, data, len(classes), architecture), evaluator)
        devices.wait_for_all("checked the folder")
        if devices.is_main_process():
            manifest = {
                "format": FORMAT,
                "config": config.model_dump(mode="json"),
                "data": fingerprint,
                "classes": classes,
                "label_type": domains.source.label_type,
                "reading": asdict(domains.options),
                "architecture": architecture,
            }
            _claim(run, config, manifest, encoder, light)

        trained = fit(run, light, started)
        predicted = probabilities(trained.target_logits)
        sample = take_sample(data, trained.features, predicted, trained.estimate)
        if devices.is_main_process():
            save_weights(run, trained.variables)
            write_predictions(run.predictions, classes, [(domains.target.items, predicted)])
            write_sample(run, sample)
            result = _result(run, config)
            if not light:
                from fdd_jax.report.page import write_report

                write_report(run, result, domains.target)
            write_json(run.result, result)
            if light:
                shutil.rmtree(run.checkpoints, ignore_errors=True)
        devices.wait_for_all("finished")
        return read_json(run.result)


def _saved_encoder(run: RunFolder) -> Encoder | None:
    marker = run.encoder / ENCODER_KIND
    return load_encoder(read_json(marker), run.encoder) if marker.exists() else None


def _claim(run: RunFolder, config: Config, manifest: dict[str, Any], encoder: Encoder, light: bool) -> None:
    write_json(run.manifest, manifest)
    write_text(run.config, to_yaml(config))
    # The marker comes last: with it, the encoder's files are whole.
    if not (marker := run.encoder / ENCODER_KIND).exists():
        write_json(marker, save_encoder(encoder, run.encoder, light))


def _train_boosted(
    config: Config,
    data: TrainingData,
    known: np.ndarray,
    evaluator: Evaluator,
    classes: int,
    run: RunFolder,
    light: bool,
    started: float,
) -> _Trained:
    variables, scores = boost(config, data, known, evaluator, classes)
    with _timed_log(run, 0, not light, started) as log:
        log(scores)
    infer = partial(Inference(boosted_apply), devices.replicate(variables))
    return _Trained(variables, infer(data.target), {"before": lambda rows, chosen, _: rows[chosen]}, None)


def _train_network(
    trainer: Trainer, evaluator: Evaluator, run: RunFolder, light: bool, started: float
) -> _Trained:
    checkpoints, first = Checkpoints(run.checkpoints), trainer.initial_state()
    state = checkpoints.newest(first)

    def save(state: Any) -> None:
        if not (light and state.step == trainer.config.steps):
            checkpoints.save(state)

    with _timed_log(run, int(state.step), not light, started) as log:
        state = trainer.run(state, Hooks(evaluator, log, save), progress=not light)
    before, after = (partial(trainer.inference, devices.replicate(s.variables)) for s in (first, state))
    features = {"before": partial(before, output="features"), "after": partial(after, output="features")}
    return _Trained(state.variables, after(trainer.data.target), features, state.estimate)  # type: ignore[arg-type]


@contextmanager
def _timed_log(run: RunFolder, step: int, tensorboard: bool, started: float) -> Iterator[Any]:
    """Adds to each record the seconds so far, over all attempts."""
    if not devices.is_main_process():
        yield lambda record: None
        return
    with metrics_log(run, step, tensorboard) as log:
        earlier = max((record["seconds"] for record in run.read_metrics()), default=0)
        yield lambda record: log(record | {"seconds": round(earlier + time.monotonic() - started, 2)})


def _result(run: RunFolder, config: Config) -> Result:
    records = run.read_metrics()
    accuracies = [r["target_accuracy"] for r in records if r.get("target_accuracy") is not None]
    return {
        **{name: records[-1][name] for name in _SCORES},
        "oracle_target_accuracy": None if config.method == "gapboost" else max(accuracies, default=None),
        **{name: records[-1][name] for name in ("cross_validation",) if name in records[-1]},
        "steps": records[-1]["step"],
        "seconds": records[-1]["seconds"],
        "versions": {"fdd-jax": __version__} | {name: version(name) for name in _LIBRARIES},
        "devices": [device.device_kind for device in jax.devices()],
    }
