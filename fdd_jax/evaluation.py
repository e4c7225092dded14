"""Scoring a model. The target's labels stop here."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, Problem, Rows
from fdd_jax.tasks import Errors, Score

MOST_FOLLOWED = 50_000


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Scores on the problem's held-out source rows, and on those rows of `test` that have a label."""

    problem: Problem
    test: Rows
    test_labels: np.ndarray
    test_weights: np.ndarray | None = None

    def __call__(self, model: Model, target_outputs: np.ndarray | None = None) -> dict[str, Any]:
        """`target_outputs` are the model's for the problem's target, if the caller has them already."""
        known = target_outputs if self.test is self.problem.target else None
        return self.problem.task.metrics(self._on_source(model), self._on_test(model, known))

    def for_progress(self) -> Self:
        """To follow training: itself, or if it has very many labels, one that scores a seeded sample."""
        task, labels = self.problem.task, self.test_labels.copy()
        if len(rows := np.flatnonzero(task.is_labelled(labels))) <= MOST_FOLLOWED:
            return self
        labels[np.random.default_rng(0).permutation(rows)[MOST_FOLLOWED:]] = task.unlabelled
        return replace(self, test_labels=labels)

    def final(self, model: Model, scores: dict[str, Any]) -> dict[str, Any]:
        """A finished model's `scores`, with what only it can tell."""
        if model.lesson and self._is_taught.any():
            tallies = {name: values.tolist() for name, values in self._on_test(model)._asdict().items()}
            scores = scores | {"cross_validation": tallies}
        if model.unadapted is None:
            return scores
        task, (rows, before) = self.problem.task, model.unadapted
        after = model.outputs(self.problem.target, rows)
        adapting: dict[str, Any] = {"change": task.change(task.decode(before), task.decode(after))}
        if self.test is self.problem.target:
            fair = ~self._is_taught[rows]
            for moment, outputs in (("before", before), ("after", after)):
                score: Any = self._score(outputs[fair], self.test_labels, self.test_weights, rows[fair])
                metrics = task.metrics(score, score).items()
                adapting[moment] = {name: value for name, value in metrics if name.startswith("target_")}
        return scores | {"adapting": adapting}

    @property
    def _is_taught(self) -> np.ndarray:
        """Marks the rows that would score, and whose labels training saw."""
        seen = self.problem.taught if self.test is self.problem.target else []
        return np.isin(np.arange(len(self.test)), seen) & self.problem.task.is_labelled(self.test_labels)

    def _on_source(self, model: Model) -> Any:
        problem, outputs = self.problem, model.held_out_outputs
        if outputs is None:
            outputs = model.outputs(problem.source, problem.held_out, SOURCE)
        return self._score(outputs, problem.labels, problem.weights, problem.held_out)

    def _on_test(self, model: Model, known: np.ndarray | None = None) -> Any:
        """A row that training saw is scored by a fit that did not see it, or else not at all."""
        taught = self._is_taught
        rows = np.flatnonzero(model.task.is_labelled(self.test_labels) & ~taught)
        outputs = model.outputs(self.test, rows) if known is None else known[rows]
        if model.lesson and taught.any():
            crossed = model.lesson.crossed[taught[self.problem.taught]]
            rows, outputs = np.r_[rows, np.flatnonzero(taught)], np.r_[outputs, crossed]
        return self._score(outputs, self.test_labels, self.test_weights, rows)

    def _score(
        self, outputs: np.ndarray, labels: np.ndarray, weights: Any, chosen: np.ndarray
    ) -> Score | Errors:
        """By the problem's task, since only a finished regression knows the labels' units."""
        task = self.problem.task
        return task.score(
            labels[chosen],
            task.decode(outputs.astype(np.float64)),
            None if weights is None else weights[chosen],
        )
