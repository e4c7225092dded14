"""f-DD as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from fdd_jax.config import make_config
from fdd_jax.config.files import as_settings
from fdd_jax.config.typed import Typed
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.estimator_inputs import index_labels, read_features, read_labels
from fdd_jax.domains import read_domains
from fdd_jax.errors import UserError
from fdd_jax.fitting import Job
from fdd_jax.training.hooks import Hooks


class FDDClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """A classifier for a target domain that has no labels, with the defaults of `fdd adapt`.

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
        members_: The `name`, `weight` and `reason` of each member of the committee.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(200, 2))
        >>> model = FDDClassifier(steps=100).fit(X, X[:, 0] > 0, X_target=X + [0, 1])
        >>> model.predict([[2.0, 1.0], [-2.0, 1.0]]).tolist()
        [True, False]

    References:
        Wang and Mao, On f-Divergence Principled Domain Adaptation: An Improved Framework, NeurIPS 2024.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_target": True}

    def __init__(
        self,
        *,
        method: str | None = None,
        eta: float | None = None,
        steps: int | None = None,
        batch_size: int | None = None,
        backbone: str | None = None,
        settings: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        verbose: bool = False,
    ) -> None:
        self.method = method
        self.eta = eta
        self.steps = steps
        self.batch_size = batch_size
        self.backbone = backbone
        self.settings = settings
        self.random_state = random_state
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: Any, y: Any, X_target: Any = None) -> Self:
        """Trains on the labelled rows `X`, for the rows `X_target`. Without those, on the source alone."""
        settings, typed = self._settings(), Typed(as_settings(self.settings or {}))
        if y is None:
            raise UserError("FDDClassifier requires y to be passed, but the target y is None.")
        given: dict[str, Dataset] = {}

        def read(name: str, options: ReadOptions, columns: Sequence[str]) -> Dataset:
            x = X if name == "X" else X_target
            given[name] = (
                given["X"] if x is None and given else self._read(x, name, options, columns, not given)
            )
            return given[name]

        domains = read_domains(typed.watch(make_config(settings)), read)
        self.classes_, labels = index_labels(read_labels(y, domains.source), domains.source)
        if X_target is None:
            # Settings that it would use with a target are no mistake.
            if self.settings:
                _ = Job.with_defaults(settings, domains, typed).learner
            settings |= {"method": "source_only"}
        job = Job.with_defaults(settings, domains, typed)
        job.classes, job.labels = list(map(str, self.classes_)), labels
        self._model = job.fit(Hooks(progress=job.config.method if self.verbose else None))
        self.config_, self.members_ = job.config, self._model.model.notes.get("members", [])
        self._n_features_out = self._model.model.features(job.problem.source, np.arange(1)).shape[1]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        data = self._read_more(X)
        return self._model.predict_proba(data)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: Any) -> np.ndarray:
        """The adapted features, which the classifier reads."""
        data = self._read_more(X)
        return self._model.transform(data)

    def _settings(self) -> dict[str, Any]:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        named = {name: getattr(self, name) for name in ("method", "eta", "steps", "batch_size", "backbone")}
        given = {name: value for name, value in named.items() if value is not None}
        # Searches over parameters hand out NumPy's numbers.
        plain = {
            k: v.item() if isinstance(v, np.generic) else v
            for k, v in {"seed": seed, **(self.settings or {}), **given}.items()
        }
        if plain.get("method") == "gapboost":
            raise UserError("For gapBoost, use GapBoostClassifier.")
        return as_settings({"source_holdout": 0.0} | plain | {"source": "X", "target": "X_target"})

    def _read_more(self, X: Any) -> Dataset:
        check_is_fitted(self, "_model")
        return self._read(X, "X", self._model.options, getattr(self._model.encoder, "columns", ()))

    def _read(
        self, X: Any, name: str, options: ReadOptions, columns: Sequence[str], reset: bool = False
    ) -> Dataset:
        return read_features(
            self, X, name, options, columns, reset=reset, allow_nd=True, ensure_all_finite="allow-nan"
        )
