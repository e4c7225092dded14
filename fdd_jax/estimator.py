"""What the scikit-learn classifier and regressor share."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from fdd_jax.config import make_config
from fdd_jax.config.files import as_settings
from fdd_jax.config.typed import Typed
from fdd_jax.data.answers import checked
from fdd_jax.data.arrays import with_labels
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.estimator_inputs import label_gaps, read_features, rows_of, split_domains
from fdd_jax.domains import read_domains
from fdd_jax.errors import UserError
from fdd_jax.fitting import Job
from fdd_jax.training.hooks import Hooks

_FOR_SKADA = {"sample_domain": True, "allow_source": True}


class FDDEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The methods that `FDDClassifier` and `FDDRegressor` share. The former describes the arguments."""

    _task: ClassVar[str]
    __metadata_request__fit: ClassVar[dict[str, bool]] = {
        "X_target": True,
        "y_target": True,
        "sample_domain": True,
    }
    __metadata_request__predict = __metadata_request__predict_proba = _FOR_SKADA
    __metadata_request__score = __metadata_request__transform = _FOR_SKADA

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

    def fit(
        self,
        X: Any,
        y: Any,
        X_target: Any = None,
        y_target: Any = None,
        *,
        sample_domain: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Trains on the labelled rows `X`, for the target. With no target, it trains on the source alone.

        Args:
            X: The source's items.
            y: Their labels.
            X_target: The target's items.
            y_target: Labels for some of those, to learn from. The others have None or NaN, or for classes -1.
            sample_domain: The number or name of each item's source. As in skada, a negative number makes the
                item one of the target instead, and its label is ignored.
            sample_weight: How much each item counts. One of weight 0 has no influence at all.
        """
        settings, typed = self._settings(), Typed(as_settings(self.settings or {}))
        if y is None:
            raise UserError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        given = split_domains(X, y, X_target, sample_domain, sample_weight)
        read_so_far: list[Dataset] = []

        def read(name: str, options: ReadOptions, columns: Sequence[str]) -> Dataset:
            if read_so_far:
                return (
                    read_so_far[0]
                    if given.target is None
                    else self._read(given.target, name, options, columns)
                )
            source = self._read(given.source, name, options, columns, reset=True)
            read_so_far.append(replace(source, sites=given.sites, weights=given.weights))
            return read_so_far[0]

        domains = read_domains(typed.watch(make_config(settings)), read)
        labels = self._labels(given.labels, domains.source)
        if y_target is not None:
            if given.target is None or settings.get("method") == "source_only":
                raise UserError("y_target needs X_target, and a method other than source_only.")
            settings |= {"target_labels": "y_target"}

        def labelled_job() -> Job:
            job = Job.with_defaults(settings, domains, typed)
            vars(job).update(labels)
            return job

        if given.target is None:
            # Settings that it would use with a target are no mistake.
            if self.settings:
                _ = labelled_job().learner
            settings |= {"method": "source_only"}
        job = labelled_job()
        if y_target is not None:
            job.answers = checked(_labelled(domains.target, y_target), "y_target", job.classes)
        self._model = job.fit(Hooks(progress=job.config.method if self.verbose else None))
        self.config_, self.members_ = job.config, self._model.model.notes.get("members", [])
        self._note(job, adapted=given.target is not None)
        self._n_features_out = self._model.model.features(job.problem.source, np.arange(1)).shape[1]
        return self

    def transform(self, X: Any, *, sample_domain: Any = None, allow_source: bool = True) -> np.ndarray:
        """The adapted features, which the network's last layers read. The keywords are as for `predict`."""
        data = self._read_more(X)
        return self._model.transform(data)

    def unfamiliar(self, X: Any) -> np.ndarray:
        """How unlike the source each item is, from 0 to 1, of shape (items,). Check those above a half."""
        data = self._read_more(X)
        return self._model.unfamiliar(data)

    def _note(self, job: Job, adapted: bool) -> None:
        """Sets the fitted attributes that only some tasks have."""

    def _labels(self, y: Any, source: Dataset) -> dict[str, Any]:
        """The steps of a `Job` that `y` takes the place of."""
        raise NotImplementedError

    def _predicted(self, X: Any) -> np.ndarray:
        data = self._read_more(X)
        return np.concatenate([predicted for _, predicted in self._model.stream(data)])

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
        if plain.get("target_labels"):
            raise UserError("Give target labels to fit, as y_target, and leave target_labels out.")
        if plain.get("method") == "gapboost":
            raise UserError("For gapBoost, use GapBoostClassifier.")
        if plain.setdefault("task", self._task) != self._task:
            raise UserError("For classes, use FDDClassifier, and for numbers, FDDRegressor. Leave task out.")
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


def _labelled(target: Dataset, y: Any) -> Dataset:
    if np.shape(y)[:1] != (len(target),):
        raise UserError(
            f"The target has {len(target):,} items, but y_target has shape {np.shape(y)}. Give one "
            "label each, with None or NaN where there is none."
        )
    return replace(with_labels(target, y), name="y_target", annotations=None)


def scored_rows(x: Any, y: Any, weights: Any) -> tuple[Any, Any, Any]:
    """The same, without the items that have no label."""
    if not (gaps := label_gaps(y)).any():
        return x, y, weights
    kept = np.flatnonzero(~gaps)
    return rows_of(x, kept), list(rows_of(y, kept)), None if weights is None else rows_of(weights, kept)
