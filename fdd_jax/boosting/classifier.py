"""gapBoost as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import TypeAdapter
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, assert_all_finite, check_random_state
from sklearn.utils.validation import check_is_fitted

from fdd_jax.boosting import tuning
from fdd_jax.boosting.basis import EXACT_RANK, fit_basis
from fdd_jax.boosting.blocks import Block, stack
from fdd_jax.boosting.ensemble import tally
from fdd_jax.boosting.rounds import Plan
from fdd_jax.compiled import bounded_programs
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.estimator_inputs import index_labels, read_features, read_labels, split_domains
from fdd_jax.encoders.schema import Schema
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError


class GapBoostClassifier(ClassifierMixin, BaseEstimator):
    """Boosted linear learners for a target domain with a few labels (Wang, Mendez, Cai and Eaton 2019).

    Each round lowers the weight of the source rows on which a source-only and a target-only learner disagree.
    Settings left at None are chosen by cross-validation on the labelled target rows. With fewer than six of
    those, λ is chosen on both domains' rows, and source and target rows count alike.

    Args:
        rounds: The number of boosting rounds.
        loss: The learner's loss, "logistic" or "hinge".
        l2: λ, the penalty on a learner's squared norm, for row weights that sum to 1.
        rho_source: ρ_S, the log of the factor on a disputed source row's weight. At most `rho_target`.
        rho_target: ρ_T, the same for a target row. At most 0.
        target_share: The target's least share of the first round's weight. 0 starts from equal weights.
        vote: "soft" sums the learners' scores, and "hard" counts their top classes.
        early_stopping: Whether cross-validation may keep the first round alone, where boosting does harm.
        rescale: Whether to bring columns of very different scale to within a factor 5 of the median column.
        settings: Config keys that say how to read the data, such as `{"ignore_columns": ["site"]}`.
        random_state: Seeds the folds.

    Attributes:
        classes_: The classes of both domains, sorted.
        ensemble_: The trained `Ensemble`, on the columns as they were given, if those are all numbers.
        l2_, rho_source_, target_share_: The setting that was used.
        votes_: The vote of each round that was kept.
        top_target_weight_: The largest weight of a target row in any round, for `theory.ensemble_bound`.

    Examples:
        >>> x, y = np.array([[0.0], [1], [2], [3]]), ["low", "low", "high", "high"]
        >>> GapBoostClassifier().fit(x, y, X_target=x + 0.2, y_target=y).predict([[0.0], [3.5]]).tolist()
        ['low', 'high']

    References:
        Wang, Mendez, Cai and Eaton, Transfer Learning via Minimizing the Performance Gap Between Domains,
        NeurIPS 2019.
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"X_target": True, "y_target": True}

    def __init__(
        self,
        *,
        rounds: int = 20,
        loss: Literal["logistic", "hinge"] = "logistic",
        l2: float | None = None,
        rho_source: float | None = None,
        rho_target: float = 0.0,
        target_share: float | None = None,
        vote: Literal["soft", "hard"] = "soft",
        early_stopping: bool = True,
        rescale: bool = True,
        settings: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.rounds = rounds
        self.loss = loss
        self.l2 = l2
        self.rho_source = rho_source
        self.rho_target = rho_target
        self.target_share = target_share
        self.vote = vote
        self.early_stopping = early_stopping
        self.rescale = rescale
        self.settings = settings
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @bounded_programs()
    def fit(
        self, X: Any, y: Any, X_target: Any = None, y_target: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Trains on the source rows `X` and on the labelled target rows, if any are given.

        `sample_weight` gives the source rows their first weights. A row of weight 0 has no influence at all.
        """
        self._check_settings()
        given = split_domains(X, y, X_target, None, sample_weight)
        x, labels, labelled = self._pool(given.source, given.labels, X_target, y_target)
        source_rows, weights = int(labelled.sum()), None if given.weights is None else given.weights[labelled]
        basis = fit_basis(x, source_rows, self.rescale)
        # In units of the total deviation, float32 is safe whatever the data's scale.
        deviation = basis.variance**0.5
        projected = basis.project(x) / deviation
        source = Block.of(projected[:source_rows], labels[:source_rows], weights)
        target = Block.of(projected[source_rows:], labels[source_rows:])

        choice = self._choose(source, target, None if self.l2 is None else self.l2 / basis.variance)
        plan, rows = self._lay_out(source, target)
        ensemble, rounds = tuning.train(plan, *rows, choice)

        kernels = np.asarray(ensemble.kernels, np.float64) / deviation
        self.ensemble_ = basis.restore(ensemble._replace(kernels=kernels))
        self.l2_ = float(choice.setting.l2) * basis.variance
        self.rho_source_ = float(choice.setting.rho_source)
        self.target_share_ = float(choice.setting.target_share)
        self.votes_ = np.asarray(rounds.votes)[: int(choice.stop)]
        self.top_target_weight_ = float(np.max(rounds.top_target_weight)) if len(target.x) else 0.0
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's logit; with two classes, the second's log odds."""
        scores = self._logits(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities, calibrated on the rows that cross-validation held out."""
        return special.softmax(self._logits(X), axis=1)

    def predict(self, X: Any) -> np.ndarray:
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]

    def _logits(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "ensemble_")
        x = self._rows(self._read(X, "X", self._options, self._columns))
        products = [x @ kernel for kernel in self.ensemble_.kernels.astype(np.float64)]
        return tally(self.ensemble_, np.stack(products, axis=1))

    def _check_settings(self) -> None:
        def within(value: Any, low: float, high: float, optional: bool = True) -> bool:
            return optional if value is None else isinstance(value, Real) and low < float(value) < high

        def demand(name: str, holds: bool, wanted: str) -> None:
            if not holds:
                raise UserError(f"{name} must be {wanted}, not {getattr(self, name)!r}.")

        demand("rounds", isinstance(self.rounds, Integral) and self.rounds >= 1, "a whole number from 1")
        demand("loss", self.loss in ("logistic", "hinge"), "'logistic' or 'hinge'")
        demand("vote", self.vote in ("soft", "hard"), "'soft' or 'hard'")
        demand("l2", within(self.l2, 0, np.inf), "above 0, or None")
        demand(
            "target_share", self.target_share == 0 or within(self.target_share, 0, 1), "in [0, 1), or None"
        )
        demand("rho_target", self.rho_target == 0 or within(self.rho_target, -50, 0, False), "in (-50, 0]")
        ordered = self.rho_source == self.rho_target or within(self.rho_source, -np.inf, self.rho_target)
        demand("rho_source", ordered, f"finite and at most rho_target ({self.rho_target}), or None")

    def _pool(self, X: Any, y: Any, X_target: Any, y_target: Any) -> tuple[Any, np.ndarray, np.ndarray]:
        """Both domains' rows and class indices, source first, and which rows of `X` are among them."""
        if (X_target is None) != (y_target is None):
            raise UserError(
                "gapBoost needs both X_target and y_target. For a target with no labels, use FDDClassifier."
            )
        if y is None:
            raise UserError("GapBoostClassifier requires y to be passed, but the target y is None.")
        options = TypeAdapter(ReadOptions).validate_python(self.settings or {})
        if others := sorted(set(self.settings or {}) - set(vars(options))):
            raise UserError(f"settings only say how to read the data, which {others[0]} does not.")
        domains = [source := self._read(X, "X", options, (), reset=True)]
        labels, self._options = [read_labels(y, source)], source.options
        self._columns = getattr(source.content, "columns", ())
        if X_target is not None:
            try:
                domains.append(self._read(X_target, "X_target", self._options, self._columns))
                labels.append(read_labels(y_target, domains[1]))
            except ValueError as error:
                raise UserError(
                    f"X_target and y_target must be labelled rows like X and y: {error}"
                ) from error
            if -1 in set(labels[1].tolist()) - set(labels[0].tolist()):
                labels[1] = np.where(labels[1] == -1, np.array(None), labels[1])
        pooled = np.concatenate(labels)
        self.classes_, indices = index_labels(pooled, replace(source, items=range(len(pooled))))
        self._encoder = TabularEncoder.fit(*domains) if source.kind == "table" else None
        kept = np.split(indices >= 0, [len(source)])
        rows = [self._rows(data)[keep] for data, keep in zip(domains, kept, strict=False)]
        if any(map(sparse.issparse, rows)):
            x = sparse.vstack([sparse.csr_array(part) for part in rows], format="csr")
            # Narrow rows are dense after rotation anyway, and this way give just the same model.
            x = x.toarray() if x.shape[1] <= EXACT_RANK else x
        else:
            x = np.concatenate(rows)
        return x, indices[indices >= 0], kept[0]

    def _read(
        self, X: Any, name: str, options: ReadOptions, columns: Sequence[str], reset: bool = False
    ) -> Dataset:
        return read_features(self, X, name, options, columns, reset=reset, dtype=[np.float64, np.float32])

    def _rows(self, data: Dataset) -> Any:
        """Numbers with no gaps are used as given. Other tables are encoded as for `FDDClassifier`."""
        if self._encoder is None and data.kind == "matrix":
            return data.content
        schema = self._encoder.schema if self._encoder else Schema(self.n_features_in_)
        if self._encoder and any(column.meaning != "number" or column.known < 1 for column in schema.columns):
            return self._encoder.encode(data)
        rows = np.concatenate([raw.numbers for raw in schema.chunks(data)])
        assert_all_finite(rows, input_name=data.name)
        return rows

    def _lay_out(self, source: Block, target: Block) -> tuple[Plan, Block]:
        source = source.padded()
        plan = Plan(len(source.x), len(self.classes_), int(self.rounds), self.loss, self.vote == "hard")
        return plan, stack(source, target.padded())

    def _choose(self, source: Block, target: Block, l2: float | None) -> tuning.Choice:
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        grid = tuning.candidates(
            len(target.x),
            len(self.classes_),
            self.rounds,
            l2=l2,
            rho_source=self.rho_source,
            rho_target=self.rho_target,
            target_share=self.target_share,
            early_stopping=self.early_stopping,
            wide=tuning.ROWS_PER_DIRECTION * source.x.shape[1] > len(source.x) + len(target.x),
        )
        # Up to 27 ensembles are trained here, so large data is judged on a sample and its leading axes.
        most_rows = int(np.clip(2**15 // len(self.classes_), 1024, 4096))
        most_columns = 512 if len(self.classes_) == 2 else 128
        plan, rows = self._lay_out(*(part.thinned(most_rows, most_columns, rng) for part in (source, target)))
        first = plan.source_rows if tuning.can_validate(len(target.x)) else 0
        folds = tuning.deal_folds(rows.labels[first:], rows.weights[first:] > 0, rng)
        return tuning.cross_validate(plan, *rows, folds, grid)
