"""How unlike every source item an item is. It flags classes that the source lacks."""

from typing import NamedTuple, Self

import numpy as np

from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, TARGET, Problem, Rows

_MOST_LANDMARKS = 512
_ROWS_A_LANDMARK = 8
_MEASURED_ROWS = 1000
_CHUNK = 8192


class Familiarity(NamedTuple):
    """Arrays alone, so that it saves as a model does.

    Attributes:
        landmarks: Means of neighbouring source rows, of shape (landmarks, features).
        by_angle: Whether only a row's direction counts, as in embeddings. A boolean scalar.
        limit: The distance to the nearest landmark at which the score is a half.
    """

    landmarks: np.ndarray
    by_angle: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, problem: Problem, model: Model, adapts: bool) -> Self:
        random, by_angle = (
            np.random.default_rng(0),
            np.array(not {"numbers", "categories"} & {*problem.parts}),
        )
        order = random.permutation(problem.train)
        checked, used = np.split(order, [min(_MEASURED_ROWS, len(order) // 5 + 1)])
        used = used[: _MOST_LANDMARKS * _ROWS_A_LANDMARK] if len(used) else checked
        landmarks = _means(_scaled(model.vectors(problem.source, used, SOURCE), by_angle))
        unscaled = cls(_scaled(landmarks, by_angle), by_angle, np.ones(()))
        usual, far = np.quantile(unscaled._distances(problem.source, checked, model, SOURCE), [0.5, 0.9])
        return unscaled._replace(limit=np.array(max(2 * far - usual, 1e-6)))

    def __call__(self, rows: Rows, model: Model) -> np.ndarray:
        """Each row's score, from 0 to 1."""
        ratios = self._distances(rows, np.arange(len(rows)), model, TARGET) / self.limit
        return ratios**2 / (1 + ratios**2)

    def _distances(self, rows: Rows, chosen: np.ndarray, model: Model, domain: int) -> np.ndarray:
        chunks = np.array_split(chosen, -(-len(chosen) // _CHUNK))
        found = (_scaled(model.vectors(rows, chunk, domain), self.by_angle) for chunk in chunks)
        return np.concatenate([_nearest(each, self.landmarks)[1] for each in found])


def _scaled(vectors: np.ndarray, by_angle: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12) if by_angle else vectors


def _means(vectors: np.ndarray) -> np.ndarray:
    """A few rounds of k-means, from the first rows."""
    means = vectors[: -(-len(vectors) // _ROWS_A_LANDMARK)]
    for _ in range(3):
        nearest = _nearest(vectors, means)[0]
        means = np.stack([vectors[nearest == each].mean(axis=0) for each in np.unique(nearest)])
    return means


def _nearest(vectors: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number of each vector's nearest point, and the distance to it."""
    nearest = (vectors @ points.T - np.sum(points**2, axis=1) / 2).argmax(axis=1)
    return nearest, np.linalg.norm(vectors - points[nearest], axis=1).astype(np.float64)
