"""gapBoost on encoded rows. It learns from the problem's target labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fdd_jax.boosting.ensemble import EnsembleFunction
from fdd_jax.learners.samples import source_sample
from fdd_jax.model import Model
from fdd_jax.problem import Problem
from fdd_jax.training.hooks import NO_HOOKS, Hooks

_BRIEF_ROWS = 2000
_BRIEF: dict[str, Any] = {"rounds": 8, "rho_source": -0.5, "target_share": 0.3}


def suits_gapboost(problem: Problem) -> bool:
    return problem.task.outputs <= 100


@dataclass(frozen=True)
class GapBoostLearner:
    """Attributes:
    brief: Whether to take fixed settings and a sample of the source, for a committee, which weighs it anyway.
    """

    seed: int = 0
    brief: bool = False

    def fit(self, problem: Problem, hooks: Hooks = NO_HOOKS) -> Model:
        from fdd_jax.boosting.classifier import GapBoostClassifier

        target: tuple[np.ndarray, ...] = ()
        if problem.target_labels is not None and len(problem.taught):
            target = problem.target[problem.taught], problem.target_labels[problem.taught]
        rows, labels, weights = source_sample(problem, _BRIEF_ROWS if self.brief else len(problem.train))
        boosted = GapBoostClassifier(random_state=self.seed, **(_BRIEF if self.brief else {}))
        boosted.fit(rows, labels, *target, sample_weight=None if problem.weights is None else weights)
        hooks.log({"step": len(boosted.votes_)})
        arrays = {name: np.asarray(value) for name, value in boosted.ensemble_._asdict().items()}
        ensemble = {name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in arrays.items()}
        return Model(problem.task, EnsembleFunction(), {"ensemble": ensemble})
