"""f-DD as a scikit-learn regressor."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.estimator_inputs import read_values
from fdd_jax.estimator import FDDEstimator, scored_rows


class FDDRegressor(RegressorMixin, FDDEstimator):
    """A regressor for a target domain that has no labels, with the defaults of `fdd adapt task=regression`.

    It takes the same data and arguments as `FDDClassifier`, with numbers for `y`. It is trained for a small
    absolute error, so it predicts something nearer the median of an item's label than the mean.

    Attributes:
        config_: Every setting, as it was resolved.
        members_: The `name`, `weight` and `reason` of each member of the committee.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = FDDRegressor(steps=100).fit(X, 50 + 10 * X[:, 0], X_target=X + [0, 1])
        >>> model.predict([[1.0, 1.0], [-1.0, 1.0]]).round(-1).tolist()
        [60.0, 40.0]

    References:
        Wang and Mao, On f-Divergence Principled Domain Adaptation: An Improved Framework, NeurIPS 2024.
    """

    _task = "regression"

    def predict(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> np.ndarray:
        """Each item's value. All items count as the target's. skada passes the keywords."""
        return self._predicted(X)[:, 0]

    def predict_range(self, X: Any) -> np.ndarray:
        """The low and the high end of a range that aims to hold 90% of labels, of shape (items, 2)."""
        return self._predicted(X)[:, 1:]

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sample_domain: Any = None,
        allow_source: bool = True,
    ) -> float:
        """R² on the items that have a label."""
        return super().score(*scored_rows(X, y, sample_weight))

    def _labels(self, y: Any, source: Dataset) -> dict[str, Any]:
        return {"values": read_values(y, source)}
