"""20 Newsgroups (Ken Lang; the "bydate" version by Jason Rennie), as raw texts."""

import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from fdd_jax.data.archives import refuse_escaping
from fdd_jax.errors import UserError
from fdd_jax.paths import data_dir

URL = "https://ndownloader.figshare.com/files/5975967"
CHECKSUM = "sha256:8f1b2514ca22a5ade8fbb9cfa5727df95fa587f4c87b786e15c759fa66d95610"


class Newsgroups(NamedTuple):
    """Every post, sorted by its path in the archive.

    Attributes:
        texts: Each post, with its header.
        groups: Each post's group, numbered from 1 in alphabetical order.
        is_test: Whether each post is in the later, test part.
        names: The groups' names. Group g is `names[g - 1]`.
    """

    texts: list[str]
    groups: np.ndarray
    is_test: np.ndarray
    names: list[str]


def archive_path() -> Path:
    return data_dir() / "20newsgroups" / "20news-bydate.tar.gz"


def load_newsgroups() -> Newsgroups:
    """Reads the archive in the data folder, and downloads it first if it is not there."""
    path = archive_path()
    if not path.exists():
        from fdd_jax.datasets.download import fetch

        fetch(path, URL, CHECKSUM)
    remedy = f"Delete it to download it again, or replace it with the file at {URL}."
    posts = {}
    try:
        with tarfile.open(path) as archive:
            for member in archive:
                refuse_escaping([member.name], path)
                parts = PurePosixPath(member.name).parts[-3:]
                is_post = member.isfile() and len(parts) == 3 and parts[2].isdigit()
                if is_post and (file := archive.extractfile(member)):
                    posts[parts] = file.read().decode("latin-1")
    except (tarfile.TarError, EOFError, OSError, zlib.error) as error:
        raise UserError(f"Cannot read {path}: it is not a whole .tar.gz archive. {remedy}") from error
    keys = sorted(posts)
    names, groups = np.unique([group for _, group, _ in keys], return_inverse=True)
    if len(names) != 20:
        raise UserError(f"{path} holds {len(names)} newsgroups, not 20. {remedy}")
    is_test = np.array([split.endswith("test") for split, _, _ in keys])
    return Newsgroups([posts[key] for key in keys], groups + 1, is_test, names.tolist())
