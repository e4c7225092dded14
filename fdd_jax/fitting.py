"""From data that was read to a model: encode, then fit. Commands, estimators and sweeps all come here."""

import copy
import logging
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from fdd_jax.config import Config, make_config
from fdd_jax.config.defaults import config_for_images, config_for_vectors
from fdd_jax.config.encoder import encoder_for
from fdd_jax.config.files import Settings
from fdd_jax.config.learner import learner_for
from fdd_jax.config.typed import Typed
from fdd_jax.data.dataset import ReadOptions
from fdd_jax.data.decoding import check_images
from fdd_jax.data.labels import class_indices, unknown_labels
from fdd_jax.domains import Domains, source_classes, warn_of_unknown_labels
from fdd_jax.encoders.base import Encoder, holds_images
from fdd_jax.encoders.giveaways import blank_rows, refuse_label_copies, warn_of_blanks
from fdd_jax.encoders.images import ImageEncoder
from fdd_jax.encoders.misfits import check_fit, probe
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError
from fdd_jax.evaluation import Evaluator
from fdd_jax.learners.base import Learner
from fdd_jax.predictor import Predictor
from fdd_jax.problem import Problem, Rows, split_source
from fdd_jax.tasks import Classification
from fdd_jax.training.hooks import Hooks

logger = logging.getLogger(__name__)


@dataclass
class Job:
    """A config and its data. Each step happens once, when it is first needed.

    A caller that already has the result of a step, such as a saved encoder, assigns it.
    """

    config: Config
    domains: Domains
    typed: Typed = field(default_factory=Typed)

    @classmethod
    def with_defaults(cls, settings: Settings, domains: Domains, typed: Typed) -> Self:
        """Picks a config for the data. `settings` win over it."""
        job = cls(make_config(settings), domains, typed)
        if holds_images(domains.source):
            job.config = config_for_images(domains.source, settings)
        else:
            job.config = config_for_vectors(len(domains.source), job.encoder, settings)
        return job

    def with_eta(self, eta: float) -> Self:
        """The same job, and the same encoded rows, for another η."""
        _ = self.options, self.problem
        job = copy.copy(self)
        job.config = make_config(self.config.model_dump() | {"eta": float(eta)})
        vars(job).pop("learner", None)
        return job

    @property
    def watched(self) -> Config:
        return self.typed.watch(self.config)

    @cached_property
    def classes(self) -> list[str]:
        return source_classes(self.domains.source, declared=self.watched.task == "classification")

    @cached_property
    def labels(self) -> np.ndarray:
        return class_indices(self.domains.source.labels, self.classes)

    @cached_property
    def encoder(self) -> Encoder:
        return encoder_for(self.watched, self.domains.source, self.domains.target)

    @cached_property
    def learner(self) -> Learner:
        return learner_for(
            self.watched, isinstance(self.encoder, ImageEncoder), getattr(self.encoder, "parts", {})
        )

    @cached_property
    def problem(self) -> Problem:
        """Whatever can refuse the settings or the data comes before the slow part, the encoding."""
        config, domains, _ = self.watched, self.domains, self.learner
        train, held_out = split_source(self.labels, config.source_holdout, config.seed)
        self.typed.refuse_unread(self.config)
        target_labels = self._known_target_labels() if config.method == "gapboost" else None
        for data in domains.distinct():
            check_images(data)
        source = self.encoder.encode(domains.source)
        target = source if domains.target is domains.source else self.encoder.encode(domains.target)
        task, parts = Classification(len(self.classes)), getattr(self.encoder, "parts", {})
        return Problem(task, source, self.labels, target, train, held_out, None, target_labels, parts)

    @cached_property
    def evaluator(self) -> Evaluator:
        problem, test = self.problem, self.domains.test
        rows: Rows = problem.target if test is self.domains.target else self.encoder.encode(test)
        warn_of_unknown_labels(test.name, unknown_labels(test.labels, self.classes))
        blank = self.blank if test is self.domains.target else blank_rows(self.encoder, test)
        return Evaluator(problem, rows, np.where(blank, -1, class_indices(test.labels, self.classes)))

    @cached_property
    def blank(self) -> np.ndarray:
        """The target's items that have no feature at all."""
        blank = blank_rows(self.encoder, self.domains.target)
        warn_of_blanks(self.domains.target, blank)
        return blank

    @cached_property
    def options(self) -> ReadOptions:
        """How to read later data. First refuses columns that would make the result meaningless."""
        encoder, domains = self.encoder, self.domains
        if not isinstance(encoder, TabularEncoder):
            return domains.options
        problem = self.problem
        refuse_label_copies(encoder, domains.source, problem.source, problem.labels)
        stand_in = probe(problem.source, problem.labels, problem.train)
        differing = check_fit(encoder, domains.target, problem.target, stand_in)
        return replace(domains.options, accept_columns=(*domains.options.accept_columns, *differing))

    def fit(self, hooks: Hooks) -> Predictor:
        options, domains = self.options, self.domains
        model = self.learner.fit(self.problem, hooks)
        return Predictor(model, self.encoder, options, self.classes, domains.source.label_type, self.config)

    def _known_target_labels(self) -> np.ndarray:
        labels = class_indices(self.domains.target.labels, self.classes)
        if labels.max() < 0:
            raise UserError(
                f"method=gapboost needs some labelled rows in {self.domains.target.name}, of the source's "
                "classes. For a target with no labels, leave the method out."
            )
        return labels
