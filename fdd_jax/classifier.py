"""f-DD as a scikit-learn classifier."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.estimator_inputs import index_labels, read_labels
from fdd_jax.estimator import FDDEstimator, scored_rows
from fdd_jax.fitting import Job


class FDDClassifier(ClassifierMixin, FDDEstimator):
    """A classifier for a target domain with few labels or none, with the defaults of `fdd adapt`.

    `X` is an array, a sparse matrix, a frame (with numbers, categories or free text), a list of texts, or a
    stack of images or signals. In `y`, None and NaN mean that an item has no label.

    Args:
        method: The config key of that name. For this and the next four, None picks from the data.
        eta: The method's weight.
        steps: How long a network trains.
        batch_size: The rows of each domain in a step.
        backbone: The pretrained model for images.
        settings: Any other config keys, such as `{"optimizer.learning_rate": 0.01}`. One that would have
            no effect is refused.
        random_state: The seed.
        verbose: Whether to show a progress bar.

    Attributes:
        classes_: The labels, sorted.
        config_: Every setting, as it was resolved.
        estimated_target_accuracy_: Its `value`, `low` and `high`, as fractions. None without a target, and
            for a lone network without target labels.
        members_: The `name`, `weight` and `reason` of each member of the committee.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = FDDClassifier(steps=100).fit(X, X[:, 0] > 0, X_target=X + [0, 1])
        >>> model.predict([[2.0, 1.0], [-2.0, 1.0]]).tolist()
        [True, False]

    References:
        Wang and Mao, On f-Divergence Principled Domain Adaptation: An Improved Framework, NeurIPS 2024.
    """

    _task = "classification"

    def predict_proba(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> np.ndarray:
        """Each class's probability, of shape (items, classes). The keywords are as for `predict`."""
        return self._predicted(X)

    def predict(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> np.ndarray:
        """Each item's most probable class. All items count as the target's. skada passes the keywords."""
        best = self._predicted(X).argmax(axis=1)
        return self.classes_[best]

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sample_domain: Any = None,
        allow_source: bool = True,
    ) -> float:
        """The accuracy on the items that have a label."""
        return super().score(*scored_rows(X, y, sample_weight))

    def _note(self, job: Job, adapted: bool) -> None:
        self.estimated_target_accuracy_ = job.estimate(self._model.model) if adapted else None

    def _labels(self, y: Any, source: Dataset) -> dict[str, Any]:
        self.classes_, labels = index_labels(read_labels(y, source), source)
        return {"classes": list(map(str, self.classes_)), "labels": labels}
