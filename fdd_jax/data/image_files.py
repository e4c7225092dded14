"""Folders of images, with or without a subfolder for each class."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from fdd_jax.data.dataset import UNLABELLED, Dataset, ReadOptions
from fdd_jax.data.decoding import deep_range
from fdd_jax.errors import UserError, first_few

MAX_IMAGES = 10_000_000
# HEIC cannot be decoded. It is listed so that such photographs are refused by name, not silently left out.
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"),
    *(".ppm", ".pgm", ".pbm", ".avif", ".heic", ".heif"),
)
_JUNK_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}
_WRAPPERS = {"images", "image", "imgs", "img", "photos", "pictures", "unlabelled", "unlabeled"}
_SPLIT = re.compile(
    r"(train(ing|val)?|(cross)?val(id(ation)?)?|test(ing)?|dev|eval|holdout|full)([ _-]?(set|data|\d+))?"
)


def read_image_folder(path: str | Path, options: ReadOptions | None = None) -> Dataset:
    """Reads the images under a folder, sorted by relative path, or one image file.

    An image's class is the name of its top subfolder, after any wrappers such as `images/`, and after any
    folders, such as sites, that repeat the same subfolders. Images outside the class folders are unlabelled.
    """
    options = options or ReadOptions()
    folder = Path(path).expanduser().absolute()
    if folder.is_file():
        folder, items = folder.parent, [folder.name]
    elif folder.is_dir():
        items = sorted(islice(walk(folder, IMAGE_SUFFIXES), MAX_IMAGES + 1))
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
    names, sites, layout = class_folders(items, path, options.class_depth)
    data = image_set(path, files, [printable(item) for item in items], list(map(class_name, names)), options)
    return replace(data, layout=layout, sites=sites)


def image_set(
    path: str | Path, files: list[str], items: Sequence[str], labels: Any, options: ReadOptions
) -> Dataset:
    limits = options.pixel_range or (None if options.settled else deep_range(files))
    options = replace(options, array_kind="images", pixel_range=limits)
    return Dataset(str(path), "image_files", files, items, np.array(labels), "str", options)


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
    return unicodedata.normalize("NFC", printable(text))


def printable(name: str) -> str:
    """Escapes the bytes of a file name that are not UTF-8, which could not be written to a CSV file."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def walk(
    folder: Path, suffixes: tuple[str, ...], prefix: str = "", ancestors: tuple[Path, ...] = ()
) -> Iterator[str]:
    """The relative paths of the files with these endings, but for hidden ones and the system's own."""
    ancestors = (*ancestors, folder.resolve())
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
                yield from walk(Path(entry), suffixes, f"{prefix}{entry.name}/", ancestors)
        elif entry.name.lower().endswith(suffixes):
            yield prefix + entry.name


def class_folders(
    items: Sequence[str], path: str | Path, class_depth: int | None
) -> tuple[list[str], np.ndarray | None, str]:
    """Each item's class. If several folders lie above the classes, also its site, and a sentence on them."""
    parents = [item.rpartition("/")[0] for item in items]
    folders = {parent: parent.split("/") for parent in set(parents) if parent}
    depth, groups = (class_depth or 1) - 1, set()
    while not class_depth:
        names = {parts[depth] for parts in folders.values() if len(parts) > depth}
        inner = ((parts, name) for parts in folders.values() for name in _unwrapped(parts[depth + 1 :]))
        below = {(parts[depth], name) for parts, name in inner}
        repeated = [name for name, count in Counter(name for _, name in below).items() if count > 1]
        splits = sum(map(_is_split, names))
        # A class may be called `train`, and each class may have folders called `images` or `test`.
        shared = 2 * sum(not _is_filing(name) for name in repeated) >= max(
            3, len({name for _, name in below})
        )
        if len(names) > 1 and (2 * splits > len(names) or (splits and shared)):
            raise UserError(
                f"{path} holds the splits {first_few(sorted(names))}, not classes. Give one of those "
                f"folders, or set class_depth={depth + 1} if they are classes."
            )
        if shared:
            groups |= names
        # A lone folder of images is a class, unless its name says otherwise.
        elif len(names) != 1 or not (below or _is_filing(min(names))):
            break
        depth += 1
    classes = {parent: parts[depth] for parent, parts in folders.items() if len(parts) > depth}
    labels = [classes.get(parent, UNLABELLED) for parent in parents]
    sites = {parent: printable("/".join(folders[parent][:depth])) for parent in classes}
    if len(above := groups or set(sites.values())) < 2:
        return labels, None, ""
    layout = f"The classes are the folders that {first_few(sorted(above))} share; class_depth picks others."
    return labels, np.array([sites.get(parent, "") for parent in parents], object), layout


def _unwrapped(parts: list[str]) -> list[str]:
    """The first of these folders that is no wrapper, or else the first of all."""
    return ([name for name in parts if name.lower() not in _WRAPPERS] or parts)[:1]


def _is_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name.lower()))


def _is_filing(name: str) -> bool:
    return name.lower() in _WRAPPERS or _is_split(name)
