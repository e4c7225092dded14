"""Scoring a model. The target's labels stop here."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, Problem, Rows
from fdd_jax.tasks import Errors, Score

if TYPE_CHECKING:
    from fdd_jax.learners.base import Learner

FOLDS = 3


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Scores on the problem's held-out source rows, and on those rows of `test` that have a label."""

    problem: Problem
    test: Rows
    test_labels: np.ndarray
    test_weights: np.ndarray | None = None

    def __call__(self, model: Model) -> dict[str, Any]:
        return self.problem.task.metrics(self._on_source(model), self._on_test(model))

    @property
    def is_flattered(self) -> bool:
        """Whether training saw the labels that would score it."""
        return self.problem.target_labels is not None and self.test is self.problem.target

    def cross_validate(self, learner: "Learner", model: Model, seed: int) -> dict[str, Any]:
        """The same scores, with each labelled target row predicted by a model that did not train on it."""
        problem, labels, task = self.problem, self.test_labels, model.task
        known = np.random.default_rng(seed).permutation(np.flatnonzero(task.is_labelled(labels)))
        known = known[np.argsort(labels[known], kind="stable")]
        predicted = np.zeros((len(labels), task.outputs))
        for fold in (known[index::FOLDS] for index in range(min(FOLDS, len(known)))):
            others = labels.copy()
            others[fold] = task.unlabelled
            predicted[fold] = learner.fit(replace(problem, target_labels=others)).predict(self.test, fold)
        score = task.score(labels, predicted, self.test_weights)
        tallies = {name: values.tolist() for name, values in score._asdict().items()}
        return task.metrics(self._on_source(model), score) | {"cross_validation": tallies}

    def _on_source(self, model: Model) -> Any:
        problem, outputs = self.problem, model.held_out_outputs
        if outputs is None:
            outputs = model.outputs(problem.source, problem.held_out, SOURCE)
        return self._score(outputs, problem.labels, problem.weights, problem.held_out)

    def _on_test(self, model: Model) -> Any:
        labelled = np.flatnonzero(model.task.is_labelled(self.test_labels))
        return self._score(model.outputs(self.test, labelled), self.test_labels, self.test_weights, labelled)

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
