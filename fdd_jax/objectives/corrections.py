"""Correcting a model's guesses by the target's own structure: items that are alike share a class."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from fdd_jax.problem import Rows

# The whole target's logits -> better ones.
Correction = Callable[[np.ndarray], np.ndarray]
# Further directions are mostly noise, which whitening would magnify.
_COMPONENTS_PER_CLASS = 4
_CLUSTER_SHARPNESS = 20
_NEIGHBOURS_WEIGHT = 0.8
_ROUNDS = 10
_TINY = 1e-12


def correction_for(
    target: Rows, classes: int, cluster_rounds: int = 0, neighbours: int = 0, equal_shares: bool = False
) -> Correction:
    steps: list[Callable[[np.ndarray], np.ndarray]] = []
    if cluster_rounds or neighbours:
        points = whitened(target[:], classes)
    if cluster_rounds:
        steps.append(lambda p: clustered(p, points, cluster_rounds))
    if neighbours and len(target) > 1:
        graph = neighbour_graph(points, min(neighbours, len(points) - 1))
        steps.append(lambda p: propagated(p, graph))
    if equal_shares:
        steps.append(evened)

    def correct(logits: np.ndarray) -> np.ndarray:
        probabilities = softmax(logits, axis=1)
        for step in steps:
            probabilities = step(probabilities)
        return np.log(probabilities + _TINY)

    return correct if steps else lambda logits: logits


def whitened(features: np.ndarray, classes: int) -> np.ndarray:
    """Unit vectors in which no few directions, such as those of background or lighting, dominate."""
    from sklearn.utils.extmath import randomized_svd

    x = _unit_rows(features)
    components = _COMPONENTS_PER_CLASS * classes
    directions, scales, _ = randomized_svd(x - x.mean(axis=0), components, n_iter=2, random_state=0)
    return _unit_rows(directions * scales / np.sqrt(scales**2 + scales[-1] ** 2 + _TINY))


def clustered(probabilities: np.ndarray, points: np.ndarray, rounds: int) -> np.ndarray:
    """Soft k-means on the sphere, with one cluster for each class."""
    for _ in range(rounds):
        centres = _unit_rows(probabilities.T @ points)
        probabilities = softmax(_CLUSTER_SHARPNESS * points @ centres.T, axis=1)
    return probabilities


def neighbour_graph(points: np.ndarray, neighbours: int) -> Any:
    """A sparse matrix that averages over each point's nearest others."""
    from sklearn.neighbors import kneighbors_graph

    return kneighbors_graph(points, neighbours) / neighbours


def propagated(probabilities: np.ndarray, graph: Any) -> np.ndarray:
    """Label propagation (Zhou et al. 2004): each row mixes its first belief with its neighbours' latest."""
    spread = probabilities
    for _ in range(_ROUNDS):
        spread = _NEIGHBOURS_WEIGHT * (graph @ spread) + (1 - _NEIGHBOURS_WEIGHT) * probabilities
    return spread


def evened(probabilities: np.ndarray) -> np.ndarray:
    """Sinkhorn's scaling, towards an equal total for every class."""
    for _ in range(_ROUNDS):
        probabilities = probabilities / (probabilities.sum(axis=0) + _TINY)
        probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), _TINY)
