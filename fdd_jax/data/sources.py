"""From a path, a name or a Python object to a `Dataset`."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fdd_jax.data.arrays import ARRAY_SUFFIXES, from_array, read_array
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.image_files import IMAGE_SUFFIXES, read_image_folder
from fdd_jax.data.image_lists import read_image_list
from fdd_jax.data.tables import TABLE_SUFFIXES, from_frame, read_table, stream_table
from fdd_jax.datasets.digits import DIGIT_SETS, read_digits
from fdd_jax.datasets.names import is_named_set
from fdd_jax.datasets.office import read_office
from fdd_jax.datasets.tfds import read_tfds
from fdd_jax.errors import UserError

LIST_SUFFIXES = (".txt", ".lst", ".list")


def read_data(data: Any, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """`columns` are those that a table must have, when the source has already settled them."""
    if isinstance(data, Dataset):
        return data
    if not isinstance(data, str | os.PathLike):
        return (
            from_frame(data, "the frame", options, columns) if hasattr(data, "columns") else from_array(data)
        )
    if isinstance(data, str) and is_named_set(data):
        read = (
            read_tfds
            if data.startswith("tfds:")
            else read_office
            if data.startswith("office")
            else read_digits
        )
        return read(data)
    path = Path(data).expanduser()
    suffix = path.suffix.lower()
    if not path.exists():
        raise UserError(
            f"{data} does not exist. Give a folder, a file, or a name: "
            f"{', '.join(DIGIT_SETS)}, office31/DOMAIN, office_home/DOMAIN or tfds:NAME."
        )
    if path.is_dir() or suffix in IMAGE_SUFFIXES:
        return read_image_folder(path, options)
    if suffix in LIST_SUFFIXES:
        return read_image_list(path, options)
    if suffix in TABLE_SUFFIXES:
        return read_table(path, options, columns)
    if suffix in ARRAY_SUFFIXES:
        return read_array(path)
    known = ", ".join((*TABLE_SUFFIXES, *ARRAY_SUFFIXES, *LIST_SUFFIXES))
    raise UserError(f"Cannot tell what {data} is. Give a folder of images, or a file ending in {known}.")


def stream_data(data: Any, options: ReadOptions, columns: Sequence[str] = ()) -> Iterator[Dataset]:
    """As `read_data`, in parts small enough that memory does not grow with the input."""
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and path.is_file() and path.suffix.lower() in TABLE_SUFFIXES:
        yield from stream_table(path, options, columns)
    else:
        yield from read_data(data, options, columns).parts()
