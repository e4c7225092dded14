"""How unlike every source item an item is. It flags classes that the source lacks."""

from typing import NamedTuple, Self

import numpy as np

from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, TARGET, Problem, Rows

_MOST_LANDMARKS = 512
_ROWS_A_LANDMARK = 8
_MEASURED_ROWS = 1000
_LEAST_TARGET_ROWS = 50
_CHUNK = 8192


class Familiarity(NamedTuple):
    """Arrays alone, so that it saves as a model does.

    Attributes:
        landmarks: Means of neighbouring source rows, of shape (landmarks, features).
        by_angle: Whether only a row's direction counts, as in embeddings. A boolean scalar.
        centres: For each domain, the point from which those directions are seen.
        limit: The distance to the nearest landmark at which the score is a half.
    """

    landmarks: np.ndarray
    by_angle: np.ndarray
    centres: np.ndarray
    limit: np.ndarray

    @classmethod
    def fit(cls, problem: Problem, model: Model, adapts: bool) -> Self:
        """A new style or topic moves all embeddings alike. If it `adapts`, that makes none unfamiliar."""
        random, by_angle = np.random.default_rng(0), not {"numbers", "categories"} & {*problem.parts}
        order = random.permutation(problem.train)
        checked, used = np.split(order, [min(_MEASURED_ROWS, len(order) // 5 + 1)])
        used = used[: _MOST_LANDMARKS * _ROWS_A_LANDMARK] if len(used) else checked
        source, held = (model.vectors(problem.source, rows, SOURCE) for rows in (used, checked))
        target, moves = source, adapts and by_angle and len(problem.target) >= _LEAST_TARGET_ROWS
        if moves:
            target = model.vectors(problem.target, random.permutation(len(problem.target))[:_MEASURED_ROWS])
        centres = np.stack([_unit(each).mean(axis=0) for each in (source, target)])
        fitted = cls(np.zeros(0), np.array(by_angle), centres, np.ones(()))
        landmarks = _means(fitted._placed(source, SOURCE))
        fitted = fitted._replace(landmarks=_unit(landmarks) if by_angle else landmarks)
        near, usual, far = np.quantile(fitted._distances(held, SOURCE), [0.25, 0.5, 0.9])
        if moves:
            near = np.quantile(fitted._distances(target, TARGET), 0.25)
        # The nearest quarter is taken to be of known classes, and unrelated directions are √2 apart.
        limit = max(far, (near + np.sqrt(2)) / 2) if by_angle else 2 * far - usual
        return fitted._replace(limit=np.array(max(limit, 1e-6)))

    def __call__(self, rows: Rows, model: Model) -> np.ndarray:
        """Each row's score, from 0 to 1."""
        chunks = np.array_split(np.arange(len(rows)), -(-len(rows) // _CHUNK))
        distances = np.concatenate([self._distances(model.vectors(rows, chunk), TARGET) for chunk in chunks])
        return distances**2 / (self.limit**2 + distances**2)

    def _distances(self, vectors: np.ndarray, domain: int) -> np.ndarray:
        return _nearest(self._placed(vectors, domain), self.landmarks)[1]

    def _placed(self, vectors: np.ndarray, domain: int) -> np.ndarray:
        return (
            _unit(_unit(vectors) - self.centres[domain]) if self.by_angle else np.asarray(vectors, np.float32)
        )


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = np.asarray(vectors, np.float32)
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12)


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
