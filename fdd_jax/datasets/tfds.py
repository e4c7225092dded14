"""TensorFlow Datasets as a source of data, without TensorFlow."""

import math
import threading
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fdd_jax.data.arrays import from_array
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.labels import stored_labels
from fdd_jax.errors import UserError
from fdd_jax.paths import data_dir

MAX_BYTES_IN_MEMORY = 256 * 2**20
# Images are decoded by many threads, but a source opens its files as it goes.
_reading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Record:
    """One image of a set, which stays on disk until it is decoded."""

    name: str
    source: Any
    row: int
    key: str

    def encoded(self) -> bytes:
        with _reading:
            return self.source[self.row][self.key]

    def __str__(self) -> str:
        return f"{self.name}, example {self.row}"


def read_tfds(name: str) -> Dataset:
    """Reads `tfds:NAME` or `tfds:NAME:SPLIT` by its supervised keys. Large sets of images stay on disk."""
    try:
        import tensorflow_datasets as tfds
    except ImportError as error:
        raise UserError(
            f"{name} needs TensorFlow Datasets, which is installed only on Linux with Python 3.14: its "
            "dm-tree and array-record have no build for Python 3.15. Use 3.14, or save the set as files."
        ) from error

    base, _, split = name.removeprefix("tfds:").partition(":")
    folder = data_dir() / "tfds"
    open_source = partial(tfds.data_source, base, split=split or "train", data_dir=folder, try_gcs=False)
    try:
        source = open_source()
    except Exception as error:  # A builder is arbitrary code, and may need packages of its own.
        raise UserError(
            f"Cannot open {name}: {str(error).strip().partition(chr(10))[0]} Prepare it with "
            f"`tfds build {base} --file_format array_record --data_dir {folder}`."
        ) from error
    info = source.dataset_info
    if not info.supervised_keys:
        raise UserError(f"{name} has no supervised keys, so its inputs and labels are unknown.")
    input_key, label_key = info.supervised_keys[:2]
    feature, label_feature = info.features[input_key], info.features[label_key]
    streams = isinstance(feature, tfds.features.Image) and (
        None in feature.shape or len(source) * math.prod(feature.shape) > MAX_BYTES_IN_MEMORY
    )
    inputs, labels = [], []
    if streams:
        source = open_source(decoders={input_key: tfds.decode.SkipDecoding()})
    for row, example in enumerate(source):
        inputs.append(Record(name, source, row, input_key) if streams else np.asarray(example[input_key]))
        labels.append(example[label_key])
    # A label of -1, which marks a hidden one, picks the last entry.
    names = [*label_feature.names, ""] if isinstance(label_feature, tfds.features.ClassLabel) else None
    texts, label_type = (np.array(names)[labels], "str") if names else stored_labels(labels, name)
    if streams:
        return Dataset(name, "image_files", inputs, range(len(inputs)), texts, label_type)
    return replace(from_array(np.stack(inputs), name=name), labels=texts, label_type=label_type)
