"""Choosing η without target labels: train with each value, and compare the predictions for the target."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fdd_jax.config import Config, make_config
from fdd_jax.config.locations import with_absolute_paths
from fdd_jax.errors import UserError
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.saved_model import load
from fdd_jax.runs.train import train
from fdd_jax.training.domains import Domains, read_domains
from fdd_jax.training.loop import Diverged

logger = logging.getLogger(__name__)


def choose_eta(
    config: Config, etas: Sequence[float], workdir: Path, domains: Domains | None = None
) -> Config:
    """The config with the η of the highest `nuclear_norm`. The trial runs stay in `workdir`/eta."""
    if config.method in ("source_only", "gapboost"):
        raise UserError(f"method={config.method} has no eta to choose.")
    config, run = with_absolute_paths(config), RunFolder(workdir)
    trials = [make_config(config.model_dump() | {"eta": float(eta)}) for eta in etas]
    if run.manifest.exists():
        config = config.model_copy(update={"eta": run.read_config().eta})
    run.require_same(config)
    domains, scores = domains or read_domains(config), {}
    for trial in trials:
        folder = run.path / "eta" / str(trial.eta)
        try:
            train(trial, folder, light=True, domains=domains)
        except Diverged:
            logger.info("eta=%g diverges.", trial.eta)
            continue
        scores[trial] = nuclear_norm(load(folder).predict_proba(trial.target))
        logger.info("eta=%g scores %.4f.", trial.eta, scores[trial])
    if not scores:
        raise UserError("Training diverges with every eta. Try smaller ones.")
    best = max(scores, key=scores.__getitem__)
    logger.info("Picked eta=%g.", best.eta)
    return best


def nuclear_norm(probabilities: np.ndarray) -> float:
    """BNM (Cui et al. 2020), scaled so that sure predictions, spread evenly over the classes, score 1."""
    return float(np.linalg.norm(probabilities, "nuc") / np.sqrt(probabilities.size))
