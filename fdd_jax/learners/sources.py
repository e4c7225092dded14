"""What several sources allow: to find one whose labels are noise, and to hold one out as a target."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fdd_jax.learners.samples import at_most
from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, TARGET, Problem

LEAST_ROWS = 30
MOST_STAND_INS = 3
_CHECKED_ROWS = 4000
_MOST_COLUMNS = 4096
_MOST_STRATA = 32
_NEIGHBOURS = 10
_WEAKER = 0.8
_COMPARED_ROWS = 500


def without_noisy_sources(problem: Problem) -> Problem:
    """Leaves out each source whose labels vary, but plainly do not follow its rows as the others' labels do.

    A linear model and nearest neighbours each predict every row from all other rows. Within a source, their
    correlation with the labels must be indistinguishable from 0, and clearly below that in the others.
    """
    if problem.domains is None or np.prod(problem.source.shape[1:]) > _MOST_COLUMNS:
        return problem
    domains, strata = problem.domains, problem.task.strata(problem.labels)
    groups = {k: rows for k, rows in _by_source(problem).items() if len(rows) >= LEAST_ROWS}
    if len(groups) < 2:
        return problem
    samples = [at_most(rows, max(LEAST_ROWS, _CHECKED_ROWS // len(groups))) for rows in groups.values()]
    rows = np.concatenate(samples)
    truth = np.eye(_MOST_STRATA, dtype=np.float32)[strata[rows] % _MOST_STRATA]
    guesses = _left_out_predictions(_flat(problem.source[rows]), truth)
    masks = [domains[rows] == source for source in groups]
    found = np.array([[_correlation(guess[own], truth[own]) for guess in guesses] for own in masks])
    correlation, error = found[..., 0], found[..., 1]
    best, precision = correlation.max(axis=1), 1 / (error.mean(axis=1) ** 2 + 1e-12) * error.any(axis=1)
    among_others = (best @ precision - best * precision) / (precision.sum() - precision + 1e-12)
    # A source of nearly one label teaches that label, whatever its rows are.
    varied = np.array([truth[own].var(axis=0).sum() > truth.var(axis=0).sum() / 2 for own in masks])
    by_chance = (correlation < 3 * error).all(axis=1)
    weaker = (correlation + 2 * error).max(axis=1) < _WEAKER * among_others
    noisy = np.array([*groups])[varied & by_chance & weaker]
    kept = ~np.isin(domains, noisy)
    kept |= ~np.isin(strata, strata[problem.train[kept[problem.train]]])  # No class may go with them.
    return replace(
        problem, train=problem.train[kept[problem.train]], held_out=problem.held_out[kept[problem.held_out]]
    )


def stand_in_trials(problem: Problem) -> Iterator[Problem]:
    """Problems whose held-out rows are whole sources. Those rows have only labels that the rest can teach."""
    if problem.domains is None:
        return
    domains, strata = problem.domains, problem.task.strata(problem.labels)
    largest_first = np.argsort(-np.bincount(domains[problem.train]), kind="stable")
    for fold in range(MOST_STAND_INS):
        held = np.isin(domains[problem.train], largest_first[fold::MOST_STAND_INS])
        train, others = at_most(problem.train[~held], _CHECKED_ROWS), problem.train[held]
        scored = at_most(others[np.isin(strata[others], strata[train])], _CHECKED_ROWS)
        if min(len(train), len(scored)) >= LEAST_ROWS and np.ptp(strata[train]):
            yield replace(problem, train=train, held_out=scored)


def describe_sources(problem: Problem, model: Model, names: Sequence[str]) -> list[dict[str, Any]]:
    """Each source's labelled items, its distance from the target, and its share of the weight in training."""
    assert problem.domains is not None

    def sampled(rows: Any, numbers: np.ndarray, domain: int) -> np.ndarray:
        return model.vectors(rows, at_most(numbers, _COMPARED_ROWS), domain)

    target, labelled = (
        sampled(problem.target, np.arange(len(problem.target)), TARGET),
        problem.task.is_labelled(problem.labels),
    )
    weights = None if problem.weights is None else problem.weights[problem.train]
    totals = np.bincount(problem.domains[problem.train], weights, len(names))
    rows = [np.flatnonzero(labelled & (problem.domains == at)) for at in range(len(names))]
    return [
        {
            "name": name,
            "items": len(own),
            "distance": energy_distance(sampled(problem.source, own, SOURCE), target),
            "weight": float(total / totals.sum()),
        }
        for name, own, total in zip(names, rows, totals, strict=True)
    ]


def energy_distance(x: np.ndarray, y: np.ndarray) -> float:
    """`1 − (E|x − x′| + E|y − y′|) / (2 E|x − y|)`: 0 for one distribution, and at most 1."""
    from sklearn.metrics import euclidean_distances

    within = sum(euclidean_distances(rows).sum() / max(len(rows) * (len(rows) - 1), 1) for rows in (x, y))
    between = euclidean_distances(x, y).mean()
    return float(max(0, 1 - within / (2 * between))) if between else 0.0


def _by_source(problem: Problem) -> dict[int, np.ndarray]:
    domains = np.asarray(problem.domains)[problem.train]
    return {source: problem.train[domains == source] for source in np.unique(domains).tolist()}


def _flat(rows: np.ndarray) -> np.ndarray:
    x = np.asarray(rows, np.float32).reshape(len(rows), -1)
    return (x - x.mean(axis=0)) / max(np.linalg.norm(x.std(axis=0)), 1e-9)


def _left_out_predictions(x: np.ndarray, truth: np.ndarray) -> list[np.ndarray]:
    from sklearn.neighbors import NearestNeighbors

    x = x.astype(np.float64)
    solved = np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T)
    leverage, centred = np.einsum("ij,ji->i", x, solved)[:, None], truth - truth.mean(axis=0)
    linear = (x @ (solved @ centred) - leverage * centred) / (1 - leverage)
    neighbours = (
        NearestNeighbors(n_neighbors=_NEIGHBOURS, algorithm="brute").fit(x).kneighbors(return_distance=False)
    )
    return [linear, truth[neighbours].mean(axis=1)]


def _correlation(guess: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """Over all columns together, and its standard deviation if the rows of `truth` were shuffled."""
    guess, truth = (each - each.mean(axis=0) for each in (guess, truth))
    size = np.linalg.norm(guess) * np.linalg.norm(truth) + 1e-12
    return np.sum(guess * truth) / size, np.sqrt(
        np.sum((guess.T @ guess) * (truth.T @ truth)) / len(truth)
    ) / size
