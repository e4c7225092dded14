"""TensorFlow Datasets as a source of data, without TensorFlow."""

from dataclasses import replace

import numpy as np

from fdd_jax.data.arrays import from_array
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import resize_pixels
from fdd_jax.errors import UserError
from fdd_jax.paths import data_dir

MAX_BYTES = 8 * 2**30


def read_tfds(name: str) -> Dataset:
    """Reads `tfds:NAME` or `tfds:NAME:SPLIT` by its supervised keys."""
    try:
        import tensorflow_datasets as tfds
    except ImportError as error:
        raise UserError(
            f"{name} needs TensorFlow Datasets, which is installed only on Linux with Python 3.14: its "
            "dm-tree and array-record have no build for Python 3.15. Use 3.14, or save the set as files."
        ) from error

    base, _, split = name.removeprefix("tfds:").partition(":")
    folder = data_dir() / "tfds"
    try:
        source = tfds.data_source(base, split=split or "train", data_dir=folder, try_gcs=False)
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
    sizes_vary = isinstance(feature, tfds.features.Image) and None in feature.shape

    inputs, labels = [], []
    for example in source:
        inputs.append(
            resize_pixels(example[input_key], 256, 3) if sizes_vary else np.asarray(example[input_key])
        )
        labels.append(example[label_key])
        if inputs[0].nbytes * len(source) > MAX_BYTES:
            raise UserError(f"{name} passes the limit of 8 GiB. Take a part, as in tfds:{base}:train[:10%].")
    if not isinstance(label_feature, tfds.features.ClassLabel):
        return from_array(np.stack(inputs), np.asarray(labels), name=name)
    # A label of -1, which marks a hidden one, picks the last entry.
    names = np.array([*label_feature.names, ""])
    return replace(from_array(np.stack(inputs), name=name), labels=names[labels])
