"""Ranges for any regression: the errors on held-out source rows, widened by the shift."""

from dataclasses import dataclass, replace

import numpy as np

from fdd_jax.learners.base import Learner
from fdd_jax.learners.samples import at_most
from fdd_jax.model import Model
from fdd_jax.models.ranges import RangesFunction
from fdd_jax.problem import SOURCE, TARGET, Problem, split_source
from fdd_jax.tasks import Regression
from fdd_jax.training.hooks import NO_HOOKS, Hooks

COVERAGE = 0.9
WIDENING = 1.6
MOST_WIDENING = 10.0
_HELD_OUT_SHARE = 0.2
_ENOUGH_HELD_OUT = 200
_KNOTS = 5
_LANDMARKS = 512
_MEASURED_ROWS = 2000


@dataclass(frozen=True)
class WithRanges:
    """Fits `learner` to standardised labels, and gives its model their units and a range for each value.

    Attributes:
        adapts: Whether to look at the target. If not, these are split conformal ranges (Lei et al. 2018).
    """

    learner: Learner
    adapts: bool = True
    seed: int = 0

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        trial = replace(problem, task=Regression())
        if not len(problem.held_out):
            share = np.clip(_ENOUGH_HELD_OUT / len(problem.train), _HELD_OUT_SHARE / 2, _HELD_OUT_SHARE)
            kept, held = split_source(trial.task.strata(problem.labels[problem.train]), share, self.seed)
            trial = replace(trial, train=problem.train[kept], held_out=problem.train[held])
        model = self.learner.fit(trial, hooks)
        rows, outputs = trial.held_out, model.held_out_outputs
        if len(rows) < _KNOTS:
            # With nothing to check the model on, a range must hold the labels' whole spread.
            rows, values = trial.train, np.zeros(len(trial.train))
        else:
            values = (model.outputs(trial.source, rows, SOURCE) if outputs is None else outputs)[:, 0]
        weights = np.ones(len(rows)) if trial.weights is None else trial.weights[rows]
        ranges = error_ranges(values, trial.labels[rows] - values, weights)
        factor = widening(trial, model) if self.adapts and len(trial.held_out) >= _KNOTS else 1.0
        ranges["ends"] *= factor
        return Model(
            problem.task,
            RangesFunction(model.function),
            {"model": model.variables} | {name: each.astype(np.float32) for name, each in ranges.items()},
            model.notes | {"widening": factor},
            outputs if len(problem.held_out) else None,
            unadapted=model.unadapted,
        )


def error_ranges(values: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """The variables of a `RangesFunction` whose ranges hold `COVERAGE` of errors like these."""
    usual = np.average(np.abs(errors), weights=weights) + 1e-9
    groups = np.array_split(np.argsort(values), np.clip(len(values) // 15, 1, _KNOTS))
    knots = np.array([np.median(values[group]) for group in groups])
    sizes = np.array([np.average(np.abs(errors[group]), weights=weights[group]) for group in groups])
    # Each group's own errors count for only a part, since a shift moves rows from one group to another.
    spreads = usual + 0.7 * len(values) / (len(values) + 10 * len(groups)) * (sizes - usual)
    scaled = errors / np.interp(values, knots, spreads)
    # Few errors cannot show which tail is the longer. The factor is the conformal one for a finite sample.
    tails, level = (
        ((-scaled, scaled), (1 + COVERAGE) / 2) if len(values) >= 40 else ([np.abs(scaled)] * 2, COVERAGE)
    )
    level = min(1, level * (1 + 1 / len(values)))
    low, high = (np.quantile(tail, level, weights=weights, method="inverted_cdf") for tail in tails)
    more = 0, _KNOTS - len(groups)
    return {
        "knots": np.pad(knots, more, "edge") + 1e-4 * np.arange(_KNOTS),
        "spreads": np.pad(spreads, more, "edge"),
        "ends": np.array([-max(low, 0), max(high, 0)], float),
    }


def widening(problem: Problem, model: Model) -> float:
    """Grows with how much farther the target's rows lie from the training rows than held-out ones do.

    It is 1 if that could be chance. docs/regression.md accounts for its form.
    """
    from sklearn.metrics import pairwise_distances_argmin_min

    landmarks = model.vectors(problem.source, at_most(problem.train, _LANDMARKS), SOURCE)
    held, target = (
        pairwise_distances_argmin_min(
            model.vectors(rows, at_most(chosen, _MEASURED_ROWS), domain), landmarks
        )[1]
        for rows, chosen, domain in (
            (problem.source, problem.held_out, SOURCE),
            (problem.target, np.arange(len(problem.target)), TARGET),
        )
    )
    chance = 2 * np.sqrt(held.var() / len(held) + target.var() / len(target))
    # Where rows repeat, the nearest is no distance away, so their spread sets a least unit.
    unit = max(held.mean(), 0.02 * np.linalg.norm(landmarks.std(axis=0)), 1e-6)
    excess = max(target.mean() - held.mean() - chance, 0) / unit
    return float(min(1 + WIDENING * np.sqrt(excess), MOST_WIDENING))
