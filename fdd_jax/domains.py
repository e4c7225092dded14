"""From a config to the two domains, as they were read."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fdd_jax.config import Config
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.decoding import file_digest, image_digests
from fdd_jax.data.joining import join_sources
from fdd_jax.data.sources import read_data
from fdd_jax.datasets.names import is_named_set
from fdd_jax.errors import UserError, first_few

logger = logging.getLogger(__name__)
Reader = Callable[[Any, ReadOptions, Sequence[str]], Dataset]


@dataclass(frozen=True)
class Domains:
    """`test` is what gets scored, and `options` is how to read more data like the target.

    `read_at` is the monotonic time at which reading began, from which a run's seconds count.
    """

    source: Dataset
    target: Dataset
    test: Dataset
    options: ReadOptions
    read_at: float = 0.0

    def distinct(self) -> list[Dataset]:
        return list({id(data): data for data in (self.source, self.target, self.test)}.values())

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """A hash of each data set, to tell whether a saved run was trained on the same."""
        hashes = {"source": content_hash(self.source), "target": content_hash(self.target)}
        return hashes | {
            "target_test": hashes["target"] if self.test is self.target else content_hash(self.test)
        }


def read_domains(config: Config, read: Reader | None = None) -> Domains:
    """What the source decides, such as its label column or its range of pixels, holds for the others.

    Args:
        read: Gives the data that the config names, if it is not in files.
    """
    started, test_name = time.monotonic(), None if read else config.target_test
    read = read or read_data
    # `model_dump` does not count as reading a setting. Below, those that apply to this data do.
    first = read(config.sources[0], ReadOptions.among(config.model_dump()), ())
    options, columns = first.options, getattr(first.content, "columns", ())
    source = join_sources([first, *(read(name, options, columns) for name in config.sources[1:])])
    target = read(config.target, options, columns)
    options = replace(options, pixel_range=options.pixel_range or target.options.pixel_range)
    test = target if test_name in (None, config.target) else read(test_name, options, columns)
    _ = config.source
    for data in first, target, test:
        for key in _settings_for(data):
            getattr(config, key)
    return Domains(source, target, test, replace(options, settled=True), started)


def _settings_for(data: Dataset) -> list[str]:
    keys = ["keep_case", "minus_one"]
    listed = data.kind == "image_files" and (
        os.path.isfile(data.name) or any(Path(data.name).glob("metadata.*"))
    )
    if data.kind == "table" and data.content.of_files:
        return [*keys, "encoding", "class_depth"]
    if data.kind == "table" or listed:
        keys += ["label", "id_column", "ignore_columns", "encoding"]
    if data.annotations is not None:
        keys += ["domain_column", "weight_column"]
    if data.kind == "table":
        return [*keys, "column_kinds", "decimal_mark", "date_order", "earliest_year", "accept_columns"]
    if data.kind == "matrix":
        return [*keys, "accept_columns", *["array_kind"] * bool(data.channels)]
    if data.kind == "pixels":
        return [*keys, "array_kind", "pixel_range"]
    return [*keys, "pixel_range", "root" if listed else "class_depth"]


def require_label_column(source: Dataset) -> None:
    if source.kind == "table" and not (source.content.label_column or source.content.of_files):
        raise UserError(
            f"{source.name} has no label column. Name it with --label COLUMN, or label=COLUMN. "
            f"Its columns are {first_few(source.content.columns, 20)}."
        )


def warn_of_unknown_labels(name: str, unknown: list[str]) -> None:
    if unknown:
        logger.warning(
            "%s has labels that the source lacks, left out of the score: %s", name, first_few(unknown)
        )


def content_hash(data: Dataset) -> str:
    if data.members:
        return hashlib.sha256("".join(map(content_hash, data.members)).encode()).hexdigest()
    digest = hashlib.sha256("\0".join(data.labels.tolist()).encode(errors="replace"))
    content: Any
    if data.kind == "image_files":
        content = b"".join(image_digests(data)) + "\0".join(map(str, data.items)).encode(errors="replace")
    elif data.kind == "table" and (data.content.of_files or is_named_set(data.name)):
        content = ascii(data.content.sample.values.to_pydict()).encode()
    elif not is_named_set(data.name):
        content = file_digest(data.name)
    else:
        content = np.ascontiguousarray(data.content)
    digest.update(content)
    return digest.hexdigest()
