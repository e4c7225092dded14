"""gapBoost on encoded rows. It learns from the problem's target labels."""

from dataclasses import dataclass

import numpy as np

from fdd_jax.boosting.ensemble import EnsembleFunction
from fdd_jax.model import Model
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks


@dataclass(frozen=True)
class GapBoostLearner:
    seed: int = 0

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        from fdd_jax.boosting.classifier import GapBoostClassifier

        target: tuple[np.ndarray, ...] = ()
        if (labels := problem.target_labels) is not None and len(known := np.flatnonzero(labels >= 0)):
            target = problem.target[known], labels[known]
        source = problem.source[problem.train], problem.labels[problem.train]
        weights = None if problem.weights is None else problem.weights[problem.train]
        boosted = GapBoostClassifier(random_state=self.seed).fit(*source, *target, sample_weight=weights)
        hooks.log({"step": len(boosted.votes_)})
        arrays = {name: np.asarray(value) for name, value in boosted.ensemble_._asdict().items()}
        ensemble = {name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in arrays.items()}
        return Model(problem.task, EnsembleFunction(), {"ensemble": ensemble})
