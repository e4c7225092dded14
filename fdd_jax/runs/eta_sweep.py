"""Choosing η without target labels: train with each value, and compare the predictions for the target."""

import logging
from collections.abc import Sequence

import numpy as np

from fdd_jax.errors import Diverged, UserError
from fdd_jax.fitting import Job
from fdd_jax.runs.folder import RunFolder
from fdd_jax.runs.saved_model import read_model
from fdd_jax.runs.train import Result, prepare, run_job

logger = logging.getLogger(__name__)


def run_best_eta(job: Job, etas: Sequence[float], run: RunFolder) -> Result:
    """Makes `run` from the trial with the highest `nuclear_norm`. The trials stay in its `eta` subfolder."""
    prepare(job, run)
    if job.is_regression:
        raise UserError("--try-eta compares class probabilities, and this is a regression. Set eta=VALUE.")
    scores = []
    for trial in [job.with_eta(eta) for eta in etas]:
        eta = trial.config.eta
        folder = RunFolder(run.path / "eta" / str(eta))
        try:
            run_job(trial, folder, light=True)
        except Diverged:
            logger.info("eta=%g diverges.", eta)
            continue
        scores.append((nuclear_norm(read_model(folder).predict(trial.problem.target)), trial, folder))
        logger.info("eta=%g scores %.4f.", eta, scores[-1][0])
    if not scores:
        raise UserError("Training diverges with every eta. Try smaller ones.")
    _, best, folder = max(scores, key=lambda scored: scored[0])
    logger.info("Picked eta=%g.", best.config.eta)
    return run_job(best, run, trial=folder)


def nuclear_norm(probabilities: np.ndarray) -> float:
    """BNM (Cui et al. 2020), scaled so that sure predictions, spread evenly over the classes, score 1."""
    return float(np.linalg.norm(probabilities, "nuc") / np.sqrt(probabilities.size))
