"""Scoring a model. The target's labels stop here."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from fdd_jax.model import Model
from fdd_jax.problem import SOURCE, TARGET, Problem, Rows
from fdd_jax.tasks import Score

if TYPE_CHECKING:
    from fdd_jax.learners.base import Learner

FOLDS = 3


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Scores on the problem's held-out source rows, and on those rows of `test` that have a label."""

    problem: Problem
    test: Rows
    test_labels: np.ndarray

    def __call__(self, model: Model) -> dict[str, Any]:
        return model.task.metrics(self._on_source(model), self._on_test(model))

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
            others[fold] = -1
            predicted[fold] = learner.fit(replace(problem, target_labels=others)).predict(self.test, fold)
        score = task.score(labels, predicted)
        tallies = {name: values.tolist() for name, values in score._asdict().items()}
        return task.metrics(self._on_source(model), score) | {"cross_validation": tallies}

    def _on_source(self, model: Model) -> Score:
        if model.held_out_outputs is not None:
            labels = self.problem.labels[self.problem.held_out]
            return model.task.score(labels, model.task.decode(model.held_out_outputs))
        return _score(model, self.problem.source, self.problem.labels, self.problem.held_out, SOURCE)

    def _on_test(self, model: Model) -> Score:
        labelled = np.flatnonzero(model.task.is_labelled(self.test_labels))
        return _score(model, self.test, self.test_labels, labelled, TARGET)


def _score(model: Model, rows: Rows, labels: np.ndarray, chosen: np.ndarray, domain: int) -> Score:
    return model.task.score(labels[chosen], model.predict(rows, chosen, domain))
