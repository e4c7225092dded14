"""Empirical Rademacher complexity of a finite class of functions."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from fdd_jax.errors import UserError
from fdd_jax.theory.bound import require_positive

_DRAWS_AT_ONCE = 256


def rademacher_complexity(
    values: ArrayLike, weights: ArrayLike | None = None, *, draws: int = 4096, seed: int = 0
) -> float:
    """E sup over f of Σ σᵢ·γᵢ·f(xᵢ), for random signs σ.

    It is exact if there are at most `draws` patterns of signs, and otherwise a Monte Carlo mean.

    Args:
        values: Each function's value on each row, of shape (functions, rows).
        weights: γ; by default 1/rows each.
        draws: How many patterns to try.
        seed: Seeds the patterns.
    """
    table = np.asarray(values, np.float64)
    if table.ndim != 2 or not table.size or (weights is not None and np.shape(weights) != table.shape[1:]):
        raise UserError(f"values has shape {table.shape}. Give (functions, rows), and one weight per row.")
    require_positive(draws=draws)
    rows = table.shape[1]
    table = table / rows if weights is None else table * np.asarray(weights)
    if rows <= np.log2(draws):
        return float((table @ np.array(list(product((-1.0, 1.0), repeat=rows))).T).max(axis=0).mean())
    rng = np.random.default_rng(seed)
    sizes = np.diff([*range(0, draws, _DRAWS_AT_ONCE), draws])
    return float(sum((table @ rng.choice((-1.0, 1.0), (rows, n))).max(axis=0).sum() for n in sizes) / draws)


def disagreement_class(predictions: ArrayLike) -> np.ndarray:
    """H^ℓ, as `values` for `rademacher_complexity`: where each pair of classifiers (rows) disagrees."""
    table = np.asarray(predictions)
    first, second = np.triu_indices(len(table))
    return np.unique(table[first] != table[second], axis=0)
