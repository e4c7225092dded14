"""Divergences with intervals, and a permutation test, from a critic's held-out scores."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax import divergences

RESAMPLES = 400
PERMUTATIONS = 999


class Estimate(NamedTuple):
    """A value with its 95% bootstrap interval. `saturated`: it reached the most that so few rows can show."""

    value: float
    low: float
    high: float
    saturated: bool


@jax.jit
def _divergences(p: jax.Array, q: jax.Array, p_counts: jax.Array, q_counts: jax.Array) -> jax.Array:
    def resampled(p_weights: jax.Array, q_weights: jax.Array) -> jax.Array:
        weights: dict[str, Any] = {"p_weights": p_weights, "q_weights": q_weights}
        scale = 2 / jnp.average(jnp.exp(q), weights=q_weights)
        chi2 = divergences.chi2(scale * jnp.minimum(jnp.exp(p), len(q)), scale * jnp.exp(q), **weights)
        return jnp.stack([divergences.kl(p, q, **weights), chi2, divergences.jeffreys(p, q, **weights)])

    return jax.vmap(resampled)(p_counts, q_counts)


def _counts(rows: int, rng: np.random.Generator) -> np.ndarray:
    """The sample itself, and then how often each resample draws each row."""
    draws = [np.bincount(rng.integers(rows, size=rows), minlength=rows) for _ in range(RESAMPLES)]
    return np.array([np.ones(rows), *draws], np.float32)


def estimate_divergences(
    source: np.ndarray, target: np.ndarray, rng: np.random.Generator
) -> dict[str, Estimate]:
    """KL and χ² of the target from the source, and Jeffreys, from the critic's scores on each domain."""
    # One row that the critic misjudges must not decide a mean of exponentials, so among n rows its density
    # ratio counts as n at most. Rows that it places in their own domain enter only through a plain mean.
    most, most_reverse = np.log(len(source)), np.log(len(target))
    p, q = target.clip(-most_reverse, 3 * most), source.clip(-3 * most_reverse, most)
    values = np.asarray(_divergences(p, q, _counts(len(p), rng), _counts(len(q), rng)), np.float64)
    ceilings = {"kl": most, "chi2": len(source), "jeffreys": most + most_reverse}
    estimates = {}
    for (name, ceiling), column in zip(ceilings.items(), values.T, strict=True):
        value, (low, high) = column[0], np.quantile(column[1:], [0.025, 0.975])
        value, low, high = np.clip([value, min(low, value), max(high, value)], 0, ceiling).tolist()
        estimates[name] = Estimate(value, low, high, saturated=bool(value >= ceiling))
    return estimates


def permutation_p_value(scores: np.ndarray, in_target: np.ndarray, rng: np.random.Generator) -> float:
    """The chance that shuffled domain labels give the target's rows scores at least this high."""
    bounded = np.tanh(scores.astype(np.float64) / 2)
    shuffled = np.array([bounded[rng.permutation(in_target)].sum() for _ in range(PERMUTATIONS)])
    as_high = np.sum(shuffled >= bounded[in_target].sum() - 1e-9)
    return float((1 + as_high) / (1 + PERMUTATIONS))
