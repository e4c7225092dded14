"""What to subtract from each domain's fixed features, so that a new style does not look like a class."""

import jax.numpy as jnp
import numpy as np

from fdd_jax.models.heads import unit_length
from fdd_jax.problem import Problem


def domain_centres(problem: Problem, unit_rows: bool, keep_shares: bool) -> np.ndarray:
    """One vector for each domain, source first. `keep_shares` keeps the gap that class shares explain."""
    source, target = (
        np.asarray(unit_length(jnp.asarray(x)) if unit_rows else x)
        for x in (problem.source[problem.train], problem.target[:])
    )
    centre = source.mean(axis=0)
    if not keep_shares:
        return np.stack([centre, target.mean(axis=0)])
    offset = style_offset(source, problem.task.strata(problem.labels[problem.train]), target)
    return np.stack([centre, centre + offset], dtype=np.float32)


def style_offset(source: np.ndarray, labels: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The part of the gap between the domains' means that other class shares cannot explain."""
    from scipy.optimize import nnls

    classes, counts = np.unique(labels, return_counts=True)
    means = np.stack([source[labels == label].mean(axis=0, dtype=np.float64) for label in classes])
    gaps = means - target.mean(axis=0, dtype=np.float64)
    sum_weight = 100 * np.linalg.norm(gaps) + 1e-12

    def offset(ridge: float) -> np.ndarray:
        """Fits shares that sum to 1, are not negative, and are pulled towards the source's by `ridge`."""
        matrix = np.vstack([gaps.T, np.full(len(classes), sum_weight), ridge * np.eye(len(classes))])
        wanted = np.concatenate([np.zeros(gaps.shape[1]), [sum_weight], ridge * counts / counts.sum()])
        shares = nnls(matrix, wanted)[0]
        return -shares @ gaps / shares.sum()

    # A change of style also mimics a change of shares, so the larger it is, the less the fit is believed.
    sampling_noise = sum(x.var(axis=0).sum() / len(x) for x in (source, target))
    return offset(np.sqrt(max(np.sum(offset(0) ** 2) - sampling_noise, 0)))
