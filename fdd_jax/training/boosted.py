"""gapBoost on encoded rows: the one method that learns from target labels."""

from typing import Any

import numpy as np
from jax import Array

from fdd_jax.boosting.ensemble import Ensemble, logits
from fdd_jax.config import Config
from fdd_jax.data.labels import class_indices
from fdd_jax.errors import UserError
from fdd_jax.training.domains import Domains
from fdd_jax.training.evaluation import Evaluator, score
from fdd_jax.training.feeding import TrainingData

FOLDS = 3


def boosted_apply(variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
    return logits(Ensemble(**variables["ensemble"]), rows), rows


def labelled_target(config: Config, domains: Domains, classes: list[str]) -> np.ndarray:
    """Each target row's class index, or -1."""
    if config.backbone != "none" and not config.frozen:
        raise UserError("method=gapboost trains no backbone. Give a pretrained one, with frozen=true.")
    labels = class_indices(domains.target.labels, classes)
    if labels.max() < 0:
        raise UserError(
            f"method=gapboost needs some labelled rows in {domains.target.name}, of the source's classes. "
            "For a target with no labels, leave the method out."
        )
    return labels


def boost(
    config: Config, data: TrainingData, labels: np.ndarray, evaluator: Evaluator, classes: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The variables and their scores. Without a separate test set, the target is cross-validated."""
    from fdd_jax.boosting.classifier import GapBoostClassifier

    source, source_labels = data.source[data.source_train], data.source_labels[data.source_train]

    def fit(rows: np.ndarray) -> GapBoostClassifier:
        target = (data.target[rows], labels[rows]) if len(rows) else ()
        return GapBoostClassifier(random_state=config.seed).fit(source, source_labels, *target)

    known = np.flatnonzero(labels >= 0)
    model = fit(known)
    scores: dict[str, Any] = evaluator(lambda rows, chosen, _: model.predict_proba(rows[chosen]))
    scores["step"] = len(model.votes_)
    if evaluator.test.rows is data.target:
        shuffled = np.random.default_rng(config.seed).permutation(known)
        by_class, predicted = (
            shuffled[np.argsort(labels[shuffled], kind="stable")],
            np.full(len(labels), classes),
        )
        for held_out in (by_class[fold::FOLDS] for fold in range(min(FOLDS, len(known)))):
            predicted[held_out] = fit(np.setdiff1d(known, held_out)).predict(data.target[held_out])
        total = score(labels, predicted, classes)
        scores |= {
            "target_accuracy": total.accuracy,
            "target_balanced_accuracy": total.balanced_accuracy,
            "cross_validation": {"counts": total.counts.tolist(), "correct": total.correct.tolist()},
        }
    arrays = {name: np.asarray(value) for name, value in model.ensemble_._asdict().items()}
    return {
        "ensemble": {n: a.astype(np.float32) if a.dtype.kind == "f" else a for n, a in arrays.items()}
    }, scores
