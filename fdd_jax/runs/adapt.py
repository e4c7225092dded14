"""What `fdd train`, `fdd adapt` and `fdd shift` do, from the settings to their results."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fdd_jax.config import Config, make_config
from fdd_jax.config.defaults import describe
from fdd_jax.config.files import Settings
from fdd_jax.config.locations import with_absolute_paths
from fdd_jax.config.typed import Typed
from fdd_jax.domains import read_domains
from fdd_jax.encoders.base import holds_images
from fdd_jax.encoders.overview import (
    describe_columns,
    describe_items,
    describe_labels,
    describe_roles,
    describe_values,
)
from fdd_jax.encoders.texts import TextEncoder
from fdd_jax.fitting import Job
from fdd_jax.runs.eta_sweep import run_best_eta
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.train import Result, read_job, run_job
from fdd_jax.tasks import Regression

if TYPE_CHECKING:
    from fdd_jax.shift.measure import Shift

logger = logging.getLogger(__name__)
# A run's result, and that of `source_only` if the config asks for a baseline.
Results = tuple[Result, Result | None]


def train_command(config: Config, typed: Typed, workdir: Path, etas: Sequence[float] | None) -> Results:
    run = RunFolder(workdir)
    return _run(read_job(_as_saved(config, run, etas), run, typed), run, etas)


def adapt_command(settings: Settings, typed: Typed, workdir: Path, etas: Sequence[float] | None) -> Results:
    job, run = plan(settings, typed), RunFolder(workdir)
    for line in overview(job):
        logger.info(line)
    job.config = _as_saved(job.config, run, etas)
    return _run(job, run, etas)


def dry_run(settings: Settings, typed: Typed) -> Iterator[str]:
    """What `adapt_command` would say before it trains. It refuses the same, but runs nothing pretrained."""
    job = plan(settings, typed)
    yield from overview(job)
    if isinstance(job.encoder, TextEncoder):
        job.encoder = job.encoder.table
    _ = job.options


def overview(job: Job) -> Iterator[str]:
    source = job.domains.source
    for member in source.members or [source]:
        yield from describe_items("Source", member)
    yield from describe_items("Target", job.domains.target)
    if isinstance(job.task, Regression):
        yield describe_values(source, job.values, declared=bool(job.config.task))
    else:
        yield from describe_labels(source, job.classes)
    yield from describe_roles(source, job.sources[0])
    if job.config.target_labels and job.answers:
        count = sum(map(bool, job.answers.labels))
        yield f"Learning from {count:,} target label{'s' * (count > 1)} in {job.config.target_labels}."
    if not holds_images(source):
        yield from describe_columns(job.encoder, source)  # type: ignore[arg-type]
    yield f"Picked {describe(job.config)}."


def plan(settings: Settings, typed: Typed | None = None) -> Job:
    """Reads the data, and picks a config for it."""
    typed = typed or Typed()
    job = Job.with_defaults(
        settings, read_domains(typed.watch(with_absolute_paths(make_config(settings)))), typed
    )
    job.config = with_absolute_paths(job.config)
    return job


def shift_between(settings: Settings, typed: Typed) -> "Shift":
    from fdd_jax.shift.compare import compare

    job = plan(settings, typed)
    encoder, seed, domains = job.encoder, job.watched.seed, (job.domains.source, job.domains.target)
    typed.refuse_unread(job.config)
    labels = job.labels if any(job.domains.source.labels) else None
    return compare(encoder, *domains, labels, seed)


def _as_saved(config: Config, run: RunFolder, etas: Sequence[float] | None) -> Config:
    """A run that chose its own η is still the same run."""
    return (
        config.model_copy(update={"eta": run.read_config().eta}) if etas and run.manifest.exists() else config
    )


def _run(job: Job, run: RunFolder, etas: Sequence[float] | None) -> Results:
    wants_baseline = job.config.adapts and job.watched.baseline
    result = run_best_eta(job, etas, run) if etas else run_job(job, run)
    if not wants_baseline:
        return result, None
    source_only = job.config.model_copy(update={"method": "source_only", "baseline": False})
    return result, run_job(Job(source_only, job.domains), RunFolder(run.path / "source_only"), light=True)
