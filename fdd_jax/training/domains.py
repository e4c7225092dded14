"""From a config to the two domains: read, encoded, and with target labels set aside for the evaluator."""

import hashlib
import logging
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from fdd_jax.config import Config
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.decoding import check_images, file_digest, image_digests
from fdd_jax.data.labels import class_indices, find_classes, unknown_labels
from fdd_jax.data.sources import read_data
from fdd_jax.datasets.names import is_named_set
from fdd_jax.encoders.base import Encoder
from fdd_jax.errors import UserError, first_few
from fdd_jax.training.evaluation import Evaluator, Labelled
from fdd_jax.training.feeding import TrainingData

logger = logging.getLogger(__name__)
MAX_HELD_OUT = 10_000


@dataclass(frozen=True)
class Domains:
    """`test` is what gets scored, and `options` is how to read more data like the target."""

    source: Dataset
    target: Dataset
    test: Dataset
    options: ReadOptions

    def fingerprint(self) -> dict[str, str]:
        """A hash of each data set, to tell whether a saved run was trained on the same."""
        hashes = {"source": _hash(self.source), "target": _hash(self.target)}
        return hashes | {"target_test": hashes["target"] if self.test is self.target else _hash(self.test)}


def read_domains(config: Config) -> Domains:
    options = ReadOptions(**{field.name: getattr(config, field.name) for field in fields(ReadOptions)})
    source = read_data(config.source, options)
    columns: tuple[str, ...] = ()
    if source.kind == "table":
        table = source.content
        options, columns = (
            replace(options, label=table.label_column, id_column=table.id_column),
            table.columns,
        )
    target = read_data(config.target, options, columns)
    separate_test = config.target_test not in (None, config.target)
    test = read_data(config.target_test, options, columns) if separate_test else target
    return Domains(source, target, test, options)


def source_classes(source: Dataset) -> list[str]:
    if source.kind == "table" and not source.content.label_column:
        raise UserError(
            f"{source.name} has no label column. Name it with --label COLUMN, or label=COLUMN. "
            f"Its columns are {first_few(source.content.columns, 20)}."
        )
    return find_classes(source)


def warn_of_unknown_labels(name: str, unknown: list[str]) -> None:
    if unknown:
        logger.warning(
            "%s has labels that the source lacks, left out of the score: %s", name, first_few(unknown)
        )


def encode_domains(
    config: Config, domains: Domains, classes: list[str], encoder: Encoder
) -> tuple[TrainingData, Evaluator]:
    for data in (domains.target, domains.test):
        # Otherwise a damaged file would be named only after the whole source had been encoded.
        if data.kind == "image_files":
            check_images(data)
    source, target = encoder.encode(domains.source), encoder.encode(domains.target)
    test = target if domains.test is domains.target else encoder.encode(domains.test)
    labels = class_indices(domains.source.labels, classes)
    held_out = hold_out(labels, config.source_holdout, config.seed)
    train = np.flatnonzero((labels >= 0) & ~held_out).astype(np.int32)
    warn_of_unknown_labels(domains.test.name, unknown_labels(domains.test.labels, classes))
    evaluator = Evaluator(
        Labelled(source, np.where(held_out, labels, -1)),
        Labelled(test, class_indices(domains.test.labels, classes)),
    )
    return TrainingData(source, labels, train, target), evaluator


def hold_out(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Marks the same share of each class, rounded down so that every class keeps rows to train on."""
    share = min(share, MAX_HELD_OUT / len(labels))
    random, held_out = np.random.default_rng(seed), np.zeros(len(labels), bool)
    for label in range(labels.max() + 1):
        rows = np.flatnonzero(labels == label)
        held_out[random.choice(rows, int(share * len(rows)), replace=False)] = True
    return held_out


def _hash(data: Dataset) -> str:
    digest = hashlib.sha256("\0".join(data.labels.tolist()).encode(errors="replace"))
    content: Any
    if data.kind == "image_files":
        content = b"".join(image_digests(data)) + "\0".join(map(str, data.items)).encode(errors="replace")
    elif not is_named_set(data.name):
        content = file_digest(data.name)
    elif data.kind == "table":
        content = ascii(data.content.sample.values.to_pydict()).encode()
    else:
        content = np.ascontiguousarray(data.content)
    digest.update(content)
    return digest.hexdigest()
