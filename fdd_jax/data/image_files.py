"""Folders of images, with or without a subfolder for each class."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from fdd_jax.data.dataset import UNLABELLED, Dataset, ReadOptions
from fdd_jax.errors import UserError, first_few

MAX_IMAGES = 10_000_000
# HEIC cannot be decoded. It is listed so that such photographs are refused by name, not silently left out.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"),
    *(".ppm", ".pgm", ".pbm", ".avif", ".heic", ".heif"),
)
_JUNK_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_WRAPPERS = {"images", "image", "imgs", "img", "photos", "pictures", "unlabelled", "unlabeled"}
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}


def read_image_folder(path: str | Path, options: ReadOptions | None = None) -> Dataset:
    """Reads the images under a folder, sorted by relative path, or one image file.

    An image's class is the name of its top subfolder, after any wrappers such as `images/`. Images outside
    the class folders are unlabelled. No option applies to folders.
    """
    folder = Path(path).expanduser().absolute()
    if folder.is_file():
        folder, items = folder.parent, [folder.name]
    elif folder.is_dir():
        items = sorted(islice(_walk(folder, "", (folder.resolve(),)), MAX_IMAGES + 1))
    else:
        raise UserError(f"{path} does not exist. Give a folder of images.")
    check_count(len(items), path)
    files = [os.path.join(folder, item) for item in items]
    if faults := [
        f"{item} ({fault})" for item, file in zip(items, files, strict=True) if (fault := file_fault(file))
    ]:
        raise UserError(
            f"Cannot read {len(faults)} of the images in {path}: {first_few(faults)}. Replace or remove them."
        )
    labels = np.array([class_name(name) for name in _class_folders(items, path)])
    return Dataset(str(path), "image_files", files, [_printable(item) for item in items], labels)


def check_count(count: int, path: str | Path) -> None:
    if not count:
        raise UserError(
            f"{path} holds no images. Images are files that end in .jpg, .png, .webp, .bmp, .tif or the like."
        )
    if count > MAX_IMAGES:
        raise UserError(f"{path} holds more than the limit of {MAX_IMAGES:,} images. Use a part of it.")


def file_fault(path: str) -> str | None:
    """What is wrong with a file, as far as that shows without opening it."""
    if not os.path.isfile(path):
        return "missing"
    return None if os.path.getsize(path) else "empty"


def class_name(text: str) -> str:
    """macOS stores accents apart from their letters; the same class must get the same name everywhere."""
    return unicodedata.normalize("NFC", _printable(text))


def _printable(name: str) -> str:
    """Escapes the bytes of a file name that are not UTF-8, which could not be written to a CSV file."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def _walk(folder: Path, prefix: str, ancestors: tuple[Path, ...]) -> Iterator[str]:
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        raise UserError(f"Cannot read the folder {folder}: {error.strerror}. Fix or remove it.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name in _JUNK_FOLDERS:
            continue
        if entry.is_dir():
            # Links are followed, except those that lead back up.
            real = Path(entry).resolve()
            if not any(ancestor.is_relative_to(real) for ancestor in ancestors):
                yield from _walk(Path(entry), f"{prefix}{entry.name}/", (*ancestors, real))
        elif entry.name.lower().endswith(IMAGE_SUFFIXES):
            yield prefix + entry.name


def _class_folders(items: Sequence[str], path: str | Path) -> list[str]:
    parents = [item.rpartition("/")[0] for item in items]
    folders = {parent: parent.split("/") for parent in set(parents) if parent}
    depth = 0
    while True:
        names = {parts[depth] for parts in folders.values() if len(parts) > depth}
        nested = any(len(parts) > depth + 1 for parts in folders.values())
        # A lone folder of images is a class, unless its name says otherwise.
        if len(names) != 1 or not (nested or min(names).lower() in _WRAPPERS | _SPLITS):
            break
        depth += 1
    if nested and {name.lower() for name in names} <= _SPLITS:
        raise UserError(
            f"{path} holds the splits {first_few(sorted(names))}, not classes. Give one of those folders."
        )
    classes = {parent: parts[depth] for parent, parts in folders.items() if len(parts) > depth}
    return [classes.get(parent, UNLABELLED) for parent in parents]
