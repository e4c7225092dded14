"""Correcting a model's guesses by the target's own structure: items that are alike share a class."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from fdd_jax.problem import Problem

# The whole target's logits -> better ones.
Correction = Callable[[np.ndarray], np.ndarray]
# Further directions are mostly noise, which whitening would magnify.
_COMPONENTS_PER_CLASS = 4
_CLUSTER_SHARPNESS = 20
_NEIGHBOURS_WEIGHT, _JOINT_WEIGHT = 0.8, 0.9
_ROUNDS = 10
_TINY = 1e-12


def correction_for(
    problem: Problem,
    cluster_rounds: int = 0,
    neighbours: int = 0,
    joint_neighbours: int = 0,
    equal_shares: bool = False,
) -> Correction:
    target, classes = problem.target, problem.task.outputs
    steps: list[Callable[[np.ndarray], np.ndarray]] = []
    if cluster_rounds or neighbours:
        points = whitened(target[:], classes)
    if cluster_rounds:
        steps.append(lambda p: clustered(p, points, cluster_rounds))
    if neighbours and len(target) > 1:
        graph = neighbour_graph(points, min(neighbours, len(points) - 1))
        steps.append(lambda p: propagated(p, graph))
    if joint_neighbours:
        steps.append(_through_both_domains(problem, joint_neighbours))
    if equal_shares:
        steps.append(evened)

    def correct(logits: np.ndarray) -> np.ndarray:
        probabilities = softmax(logits, axis=1)
        for step in steps:
            probabilities = step(probabilities)
        return np.log(probabilities + _TINY)

    return correct if steps else lambda logits: logits


def _through_both_domains(problem: Problem, neighbours: int) -> Callable[[np.ndarray], np.ndarray]:
    """Where the domains touch, the source's labels spread into the target, and overrule a wrong cluster."""
    classes, count = problem.task.outputs, len(problem.train)
    points = whitened(np.concatenate([problem.source[problem.train], problem.target[:]]), classes)
    graph = neighbour_graph(points, min(neighbours, len(points) - 1))[count:]
    known = graph[:, :count] @ np.eye(classes, dtype=np.float32)[problem.labels[problem.train]]
    return partial(propagated, graph=graph[:, count:], known=known, weight=_JOINT_WEIGHT)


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


def propagated(
    probabilities: np.ndarray, graph: Any, known: np.ndarray | float = 0, weight: float = _NEIGHBOURS_WEIGHT
) -> np.ndarray:
    """Label propagation (Zhou et al. 2004): each row mixes its first belief with its neighbours' latest.

    `known` is the part of the neighbours' average that comes from labelled ones, which `graph` leaves out.
    """
    spread = probabilities
    for _ in range(_ROUNDS):
        spread = weight * (graph @ spread + known) + (1 - weight) * probabilities
    return spread


def evened(probabilities: np.ndarray) -> np.ndarray:
    """Sinkhorn's scaling, towards an equal total for every class."""
    for _ in range(_ROUNDS):
        probabilities = probabilities / (probabilities.sum(axis=0) + _TINY)
        probabilities = probabilities / probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), _TINY)
