"""From a path, a name or a Python object to a `Dataset`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from fdd_jax.data.arrays import ARRAY_SUFFIXES, from_array, read_array
from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.image_files import IMAGE_SUFFIXES, read_image_folder
from fdd_jax.data.image_lists import is_image_list, read_image_list, read_image_table
from fdd_jax.data.tables import from_frame, read_table, stream_table
from fdd_jax.data.tables.files import COMPRESSIONS, TABLE_SUFFIXES, format_of
from fdd_jax.data.text_files import holds_texts, read_text_folder
from fdd_jax.datasets.digits import DIGIT_SETS, read_digits
from fdd_jax.datasets.names import is_named_set
from fdd_jax.datasets.office import read_office
from fdd_jax.datasets.tfds import read_tfds
from fdd_jax.errors import UserError, first_few

LIST_SUFFIXES = (".lst", ".list")
_SEVERAL = "Give each source as an argument of its own, as in `fdd adapt a.csv b.csv TARGET`, and one target."


def read_data(data: Any, options: ReadOptions, columns: Sequence[str] = ()) -> Dataset:
    """`columns` are those that a table must have, when the source has already settled them."""
    found = _open(data, options, columns)
    return read_table(found, options, columns) if isinstance(found, Path) else found


def stream_data(data: Any, options: ReadOptions, columns: Sequence[str] = ()) -> Iterator[Dataset]:
    """As `read_data`, in parts small enough that memory does not grow with the input."""
    found = _open(data, options, columns)
    yield from stream_table(found, options, columns) if isinstance(found, Path) else found.parts()


def is_frame(data: Any) -> bool:
    return hasattr(data, "collect_schema") or hasattr(data, "columns")


def _open(data: Any, options: ReadOptions, columns: Sequence[str]) -> Dataset | Path:
    """The data, or the path of a table, which may be too large to read at once."""
    if isinstance(data, Dataset):
        return data
    if is_frame(data):
        return from_frame(data, "the frame", options, columns)
    if not isinstance(data, str | os.PathLike):
        return from_array(data, options=options, columns=columns)
    if isinstance(data, str) and is_named_set(data):
        read = (
            read_tfds
            if data.startswith("tfds:")
            else read_office
            if data.startswith("office")
            else read_digits
        )
        named = read(data)
        kind = "images" if named.kind in ("image_files", "pixels") else options.array_kind
        return replace(named, options=replace(options, array_kind=kind))  # type: ignore[arg-type]
    path = Path(data).expanduser()
    suffix = path.suffix.lower()
    if not os.path.exists(path):
        if "," in str(data) and all(os.path.exists(part.strip()) for part in str(data).split(",")):
            raise UserError(f"{data} names several paths. {_SEVERAL}")
        raise UserError(
            f"{data} does not exist. Give a folder, a file, or a name: "
            f"{', '.join(DIGIT_SETS)}, office31/DOMAIN, office_home/DOMAIN or tfds:NAME."
        )
    if path.is_dir():
        return _read_folder(path, options, columns)
    if suffix in IMAGE_SUFFIXES:
        return read_image_folder(path, options)
    if suffix in LIST_SUFFIXES or (suffix == ".txt" and not columns and is_image_list(path, options)):
        return read_image_list(path, options)
    if format_of(path) in TABLE_SUFFIXES:
        return (not columns and read_image_table(path, options)) or path
    if suffix in ARRAY_SUFFIXES:
        return read_array(path, options)
    raise UserError(
        f"Cannot tell what {data} is. Give a folder of images or of .txt files, or a file ending in "
        f"{', '.join((*TABLE_SUFFIXES, *ARRAY_SUFFIXES, *LIST_SUFFIXES))}. "
        f"A table in text may be compressed as {', '.join(COMPRESSIONS)}."
    )


def _read_folder(path: Path, options: ReadOptions, columns: Sequence[str]) -> Dataset:
    for metadata in sorted(path.glob("metadata.*")):
        if format_of(metadata) in TABLE_SUFFIXES and (listed := read_image_table(metadata, options)):
            return listed
    tables = sorted(
        file.name for file in path.glob("*") if format_of(file) in (*TABLE_SUFFIXES, *ARRAY_SUFFIXES)
    )
    if holds_texts(path, sum(not name.lower().endswith(".txt") for name in tables)):
        return read_text_folder(path, options, columns)
    try:
        return read_image_folder(path, options)
    except UserError as error:
        if not tables or "holds no images" not in str(error):
            raise
        raise UserError(f"{path} holds no images, but it holds {first_few(tables)}. {_SEVERAL}") from None
