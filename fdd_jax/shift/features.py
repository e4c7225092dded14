"""The features that the critic is linear in.

They are built from both domains' rows without knowing which is which, so the permutation test stays exact.
"""

from typing import NamedTuple

import numpy as np

from fdd_jax.boosting.basis import fit_basis

MOST_COMPONENTS = 512
LEADING = 16
MOST_SQUARES = 256
MOST_WAVED = 48
RANDOM_WAVES = 96
# In standard deviations. Beyond this, a few wild values would decide everything.
CLIP = 10.0
LEVELS = ("linear in the leading components", "linear", "with variances", "quadratic", "non-linear")


class Features(NamedTuple):
    """A constant and then standardised columns, and for each the first of `LEVELS` that uses it."""

    x: np.ndarray
    levels: np.ndarray


def _standardise(x: np.ndarray) -> np.ndarray:
    deviations = x.std(axis=0)
    varies = deviations > 1e-6 * np.abs(x).max(axis=0, initial=0)
    return ((x - x.mean(axis=0))[:, varies] / deviations[varies]).clip(-CLIP, CLIP)


def principal_components(x: np.ndarray) -> np.ndarray:
    """The leading components, in units of the total deviation."""
    basis = fit_basis(x, len(x), rescale=True)
    leading = basis._replace(axes=basis.axes[:, : min(MOST_COMPONENTS, len(x) // 2)])
    components = leading.project(x)[:, 1:] / basis.variance**0.5
    return components[:, components.std(axis=0) > 1e-4]


def critic_features(x: np.ndarray, components: np.ndarray, rng: np.random.Generator) -> Features:
    white = _standardise(components)
    leading = white[:, :LEADING]
    # A change in one column of a table is plainest on that column's own axis.
    columns = _standardise(x.astype(np.float64)) if x.shape[1] <= MOST_SQUARES else white[:, :MOST_SQUARES]
    first, second = np.triu_indices(leading.shape[1])
    waved = 2 * columns[:, :MOST_WAVED]
    frequencies = rng.normal(size=(leading.shape[1], RANDOM_WAVES)) * rng.uniform(1, 3, RANDOM_WAVES)
    angles = leading @ frequencies / max(1, leading.shape[1]) ** 0.5 + rng.uniform(0, 2 * np.pi, RANDOM_WAVES)
    curved = [
        np.column_stack([columns**2, (columns**2).sum(axis=1)]),
        leading[:, first] * leading[:, second],
        np.cos(np.column_stack([waved, waved - np.pi / 2, angles])),
    ]
    blocks = [
        np.column_stack([np.full(len(x), 10.0), leading]),
        white[:, LEADING:],
        *map(_standardise, curved),
    ]
    levels = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    return Features(np.column_stack(blocks).astype(np.float32), levels)
