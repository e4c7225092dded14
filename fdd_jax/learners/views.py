"""Views of the target in which its measurements are moved back to where the source had them."""

from typing import NamedTuple

import numpy as np

from fdd_jax.learners.centres import style_offset
from fdd_jax.learners.samples import source_sample, target_sample
from fdd_jax.problem import Problem

# With fewer, the target's mean and spread are mostly noise.
LEAST_ROWS = 50
_MOST_VALUES = 5_000_000


class View(NamedTuple):
    """A change to each column of a target row."""

    scale: np.ndarray
    offset: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.scale + self.offset

    @classmethod
    def unchanged(cls, width: int) -> "View":
        return cls(np.ones(width, np.float32), np.zeros(width, np.float32))


def instrument_views(problem: Problem) -> dict[str, View]:
    """The target less its offset, and with the source's spread as well.

    The offset is only what other class shares cannot explain. Columns of two values are left alone.
    """
    if "numbers" not in problem.parts or len(problem.target) < LEAST_ROWS:
        return {}
    width = problem.source.shape[1]
    source, labels, _ = source_sample(problem, _MOST_VALUES // width)
    between = ((source > source.min(axis=0)) & (source < source.max(axis=0))).any(axis=0)
    columns = np.intersect1d(np.arange(width)[problem.parts["numbers"]], np.flatnonzero(between))
    if not len(columns):
        return {}
    source, target = source[:, columns], target_sample(problem, _MOST_VALUES // width)[:, columns]
    offset, spread = style_offset(source, problem.task.strata(labels), target), target.std(axis=0)
    stretch = np.divide(source.std(axis=0), spread, out=np.ones_like(spread), where=spread > 1e-3)
    centred, rescaled = View.unchanged(width), View.unchanged(width)
    centred.offset[columns] = -offset
    rescaled.scale[columns], rescaled.offset[columns] = stretch, (1 - stretch) * target.mean(axis=0) - offset
    return {"centred target": centred, "rescaled target": rescaled}
