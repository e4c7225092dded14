"""f-DD as a scikit-learn classifier."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from fdd_jax.config import make_config
from fdd_jax.config.files import as_settings
from fdd_jax.data.arrays import from_array
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.tables import from_frame
from fdd_jax.encoders.choice import fit_encoder
from fdd_jax.errors import UserError
from fdd_jax.training.assembly import trained_architecture
from fdd_jax.training.defaults import choose_config
from fdd_jax.training.feeding import TrainingData
from fdd_jax.training.loop import Hooks, Trainer
from fdd_jax.training.model import Model


class FDDClassifier(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """A classifier for a target domain that has no labels, with the defaults of `fdd adapt`.

    `X` is an array, a sparse matrix, a frame (with numbers, categories or free text) or a stack of images.

    Args:
        method, eta, steps, batch_size, backbone: The config keys of those names. None picks from the data.
        settings: Any other config keys, such as `{"optimizer.learning_rate": 0.01}`.
        random_state: The seed.
        verbose: Whether to show a progress bar.

    Attributes:
        classes_: The labels, sorted.
        config_: Every setting, as it was resolved.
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
        settings = self._settings(adapts=X_target is not None)
        config = make_config(settings)
        options = ReadOptions(id_column=config.id_column, ignore_columns=config.ignore_columns)
        source = self._read(X, "X", options, reset=True)
        labels = self._index_labels(source, y)
        if source.kind == "table":
            options = replace(options, id_column=source.content.id_column)
        columns = getattr(source.content, "columns", ())
        target = source if X_target is None else self._read(X_target, "X_target", options, columns)

        self.config_ = config = choose_config(source, settings)
        encoder, architecture = fit_encoder(config, source, target), trained_architecture(config)
        rows = encoder.encode(source)
        every_row = np.arange(len(rows), dtype=np.int32)
        data = TrainingData(rows, labels, every_row, rows if target is source else encoder.encode(target))
        trainer = Trainer(config, data, len(self.classes_), architecture)
        variables = trainer.run(trainer.initial_state(), Hooks(), self.verbose).variables
        self._model = Model(
            config, list(map(str, self.classes_)), "str", options, encoder, architecture, variables
        )
        self._n_features_out = variables["params"]["classifier"]["hidden"]["kernel"].shape[0]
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

    def _settings(self, adapts: bool) -> dict[str, Any]:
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
        fixed = {"source": "X", "target": "X_target", "source_holdout": 0.0}
        return as_settings(plain | fixed | ({} if adapts else {"method": "source_only"}))

    def _index_labels(self, source: Dataset, y: Any) -> np.ndarray:
        if y is None:
            raise UserError("FDDClassifier requires y to be passed, but the target y is None.")
        y = column_or_1d(y, warn=True)
        assert_all_finite(y, input_name="y")
        check_consistent_length(source.labels, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise UserError(f"y holds one class only, {self.classes_[0]}. Give rows of at least two.")
        return labels.astype(np.int32)

    def _read_more(self, X: Any) -> Dataset:
        check_is_fitted(self, "_model")
        return self._read(X, "X", self._model.options, getattr(self._model.encoder, "columns", ()))

    def _read(
        self, X: Any, name: str, options: ReadOptions, columns: tuple[str, ...] = (), reset: bool = False
    ) -> Dataset:
        if hasattr(X, "columns"):
            # After `fit`, columns are matched by name, in any order.
            frame = validate_data(self, X, skip_check_array=True) if reset else X
            return from_frame(frame, name, options, columns)
        checks: dict[str, Any] = {"accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": "allow-nan"}
        return from_array(validate_data(self, X, reset=reset, **checks), name=name)
