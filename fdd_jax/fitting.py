"""From data that was read to a model: encode, then fit. Commands, estimators and sweeps all come here."""

import copy
import logging
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np

from fdd_jax.config import Config, make_config
from fdd_jax.config.defaults import FOR_REGRESSION, config_for_images, config_for_vectors
from fdd_jax.config.encoder import encoder_for, prompts_for
from fdd_jax.config.files import Settings
from fdd_jax.config.learner import learner_for
from fdd_jax.config.typed import Typed
from fdd_jax.data.answers import read_answers
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.decoding import check_images
from fdd_jax.data.labels import class_indices, find_classes, merge_spellings, unknown_labels
from fdd_jax.data.values import has_fractions, label_values, refuse_measurements, require_spread, row_weights
from fdd_jax.domains import Domains, content_hash, require_label_column, warn_of_unknown_labels
from fdd_jax.encoders.base import Encoder, holds_images
from fdd_jax.encoders.class_names import prompt_vectors
from fdd_jax.encoders.giveaways import blank_rows, name_label_copies, warn_of_blanks
from fdd_jax.encoders.images import ImageEncoder
from fdd_jax.encoders.misfits import check_fit, probe
from fdd_jax.encoders.tabular import TabularEncoder
from fdd_jax.errors import UserError, first_few
from fdd_jax.evaluation import Evaluator
from fdd_jax.learners.base import Learner
from fdd_jax.learners.names import trusted_names
from fdd_jax.learners.samples import at_most
from fdd_jax.learners.sources import without_noisy_sources
from fdd_jax.model import Model
from fdd_jax.predictor import Predictor, scoring_labels
from fdd_jax.problem import Problem, Rows, matching_rows, mean_one, row_marks, split_source
from fdd_jax.tasks import Classification, Regression, Task
from fdd_jax.training.hooks import Hooks
from fdd_jax.trust.estimate import estimate_accuracy
from fdd_jax.trust.familiarity import Familiarity

logger = logging.getLogger(__name__)
MAX_SOURCES = 1000
_SCALING_ROWS = 20_000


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
        settings = FOR_REGRESSION | settings if job.is_regression else settings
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
    def is_regression(self) -> bool:
        declared = self.watched.task
        return declared == "regression" if declared else has_fractions(self.domains.source)

    @cached_property
    def classes(self) -> list[str]:
        """A regression has none."""
        if self.is_regression:
            return []
        require_label_column(self.domains.source)
        return find_classes(self.domains.source, declared=self.watched.task == "classification")

    @cached_property
    def values(self) -> np.ndarray:
        """A regression's labels, in the user's units."""
        require_label_column(self.domains.source)
        return label_values(self.domains.source)

    @cached_property
    def task(self) -> Task:
        if not self.is_regression:
            return Classification(len(self.classes))
        require_spread(self.values, self.domains.source)
        return Regression.of(self.values)

    @cached_property
    def labels(self) -> np.ndarray:
        if isinstance(self.task, Regression):
            return self.task.standardised(self.values)
        return class_indices(self.domains.source.labels, self.classes)

    @cached_property
    def sources(self) -> tuple[list[str], np.ndarray | None]:
        """If several sources have labels, their names, and each item's number among them."""
        if (sites := self.domains.source.sites) is None:
            return [], None
        known = self.task.is_labelled(self.labels)
        # In the order of their first items, so that renaming a source changes nothing.
        counts, keep_case = Counter(sites[known].tolist()), self.domains.options.keep_case
        names = sorted(
            merge_spellings(counts, keep_case), key={name: at for at, name in enumerate(counts)}.__getitem__
        )
        if len(names) > MAX_SOURCES:
            raise UserError(
                f"{self.domains.source.name} has {len(names):,} sources, past the limit of {MAX_SOURCES}: "
                f"{first_few(names)}. Group them, or give them as one."
            )
        numbers = class_indices(sites, names).clip(0)
        return (names, numbers) if len(names) > 1 else ([], None)

    @cached_property
    def answers(self) -> Dataset | None:
        """Target items with the labels that training may use."""
        config, target = self.watched, self.domains.target
        if config.adapts and config.target_labels:
            return read_answers(config.target_labels, target, self.domains.options, self.classes)
        if config.method != "gapboost":
            return None
        if class_indices(target.labels, self.classes).max() < 0:
            raise UserError(
                f"method=gapboost needs some labelled rows in {target.name}, of the source's classes, or "
                "--target-labels. For a target with no labels, leave the method out."
            )
        return target

    @property
    def fingerprint(self) -> dict[str, str]:
        answers = self.config.target_labels and self.answers
        return self.domains.fingerprint | ({"target_labels": content_hash(answers)} if answers else {})

    @cached_property
    def encoder(self) -> Encoder:
        return encoder_for(self.watched, self.domains.source, self.domains.target)

    @cached_property
    def learner(self) -> Learner:
        task = "regression" if self.is_regression else "classification"
        config = self.typed.watch(self.config.model_copy(update={"task": task}))
        pixels, parts = isinstance(self.encoder, ImageEncoder), getattr(self.encoder, "parts", {})
        return learner_for(config, pixels, parts, max(1, len(self.sources[0])))

    @cached_property
    def problem(self) -> Problem:
        """Whatever can refuse the settings or the data comes before the slow part, the encoding."""
        config, domains, task, _ = self.watched, self.domains, self.task, self.learner
        train, held_out = split_source(task.strata(self.labels), config.source_holdout, config.seed)
        answers, prompts = self.answers, prompts_for(config, self.classes)
        self.typed.refuse_unread(self.config)
        for data in domains.distinct():
            check_images(data)
        names = prompt_vectors(config.backbone, prompts) if prompts else None
        source, target = self._encoded()
        target_labels = None if answers is None else self._target_labels(answers, target)
        weights, parts = mean_one(domains.source.weights, train), getattr(self.encoder, "parts", {})
        problem = Problem(task, source, self.labels, target, train, held_out, weights, target_labels, parts)
        problem = self._without_noise(replace(problem, domains=self.sources[1], names=names))
        if prompts and not (trusted := trusted_names(problem)).all():
            logger.info(
                "These names do not match their images, and are not used: %s. class_names can describe them.",
                first_few(compress(self.classes, ~trusted)),
            )
        return problem

    @cached_property
    def evaluator(self) -> Evaluator:
        problem, test = self.problem, self.domains.test
        rows: Rows = problem.target if test is self.domains.target else self.encoder.encode(test)
        if self.classes:
            warn_of_unknown_labels(test.name, unknown_labels(test.labels, self.classes))
        blank = self.blank if test is self.domains.target else blank_rows(self.encoder, test)
        return Evaluator(
            problem, rows, scoring_labels(test, self.task, self.classes, blank), row_weights(test)
        )

    @cached_property
    def blank(self) -> np.ndarray:
        """The target's items that have no feature at all."""
        blank = blank_rows(self.encoder, self.domains.target)
        warn_of_blanks(self.domains.target, blank)
        return blank

    @cached_property
    def options(self) -> ReadOptions:
        """How to read later data. First refuses columns that would make the result meaningless."""
        if not isinstance(self.encoder, TabularEncoder):
            return self.domains.options
        # The problem comes first, since leaving out a source changes the encoder.
        problem = self.problem
        encoder, domains = self.encoder, self.domains
        name_label_copies(encoder, domains.source, problem.source, problem.labels, self.classes)
        if domains.source.kind == "table" and not self.config.task:
            refuse_measurements(domains.source, self.classes, problem.source, problem.labels)
        stand_in = probe(problem.source, problem.labels, problem.train)
        differing = check_fit(encoder, domains.target, problem.target, stand_in)
        return replace(domains.options, accept_columns=(*domains.options.accept_columns, *differing))

    def fit(self, hooks: Hooks) -> Predictor:
        options, domains = self.options, self.domains
        model = self.learner.fit(self.problem, hooks)
        familiarity = Familiarity.fit(self.problem, model, self.config.adapts)
        return Predictor(
            model, self.encoder, options, self.classes, domains.source.label_type, self.config, familiarity
        )

    def estimate(self, model: Model) -> dict[str, float] | None:
        """A classifier's accuracy on the target. It uses no label that training could not."""
        estimate = estimate_accuracy(self.problem, model, ~self.blank) if self.classes else None
        return None if estimate is None else estimate._asdict()

    def label_texts(self, labels: np.ndarray) -> np.ndarray:
        """Labels in the task's form, as a user would write them."""
        if self.classes:
            return np.array(self.classes)[labels]
        return np.array([f"{value:.7g}" for value in self.task.decode(labels.astype(float))])

    def _encoded(self) -> tuple[Rows, Rows]:
        source, target = self.domains.source, self.domains.target
        rows = self.encoder.encode(source)
        return rows, rows if target is source else self.encoder.encode(target)

    def _without_noise(self, problem: Problem) -> Problem:
        sound = without_noisy_sources(problem)
        if len(lost := np.setdiff1d(problem.train, sound.train)):
            logger.warning(
                "%s is left out, as its labels do not follow its features, while those of the other sources "
                "do. Check that they are on the right rows. To use it anyway, join the sources into one.",
                first_few(self.sources[0][at] for at in np.unique(np.asarray(problem.domains)[lost])),
            )
            if isinstance(self.encoder, TabularEncoder):
                # Its rows would otherwise still decide what fills the others' missing values.
                self.encoder = scaled = self.encoder.scaled_by(
                    self.domains.source, at_most(sound.train, _SCALING_ROWS)
                )
                source, target = self._encoded()
                return replace(sound, source=source, target=target, parts=scaled.parts)
        return sound

    def _target_labels(self, answers: Dataset, target: Rows) -> np.ndarray:
        """One for each of the encoded `target` rows. A copy's rows are recognised by their content."""
        given = scoring_labels(answers, self.task, self.classes, np.zeros(len(answers), bool))
        if answers.content is self.domains.target.content:
            return given
        known = np.flatnonzero(self.task.is_labelled(given))
        marks = row_marks(self.encoder.encode(answers), known), row_marks(target, np.arange(len(target)))
        if ((rows := matching_rows(*marks)) < 0).any():
            raise UserError(
                f"{answers.name} has labelled items that are not in {self.domains.target.name}: "
                f"{first_few(answers.items[row] for row in known[rows < 0].tolist())}. Add them to "
                "the target, or take them out."
            )
        labels = np.full(len(target), self.task.unlabelled, given.dtype)
        labels[rows] = given[known]
        return labels
