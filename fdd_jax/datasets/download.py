"""Fetching a data set's file when it is missing."""

import zlib
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from fdd_jax.errors import UserError


def fetch(path: Path, url: str, checksum: str | None, check: Callable[[Path], object] | None = None) -> Path:
    """Downloads `url` to `path`, unless that exists. Nothing appears at `path` until it has passed.

    Args:
        checksum: Such as "md5:..." or "sha256:...".
        check: For files with no known checksum: raises `ValueError` if the download is not the real file.
    """
    if path.exists():
        return path
    import pooch

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as folder:
            download = Path(pooch.retrieve(url, checksum, path.name, folder, progressbar=True))
            if check:
                check(download)
            download.replace(path)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise UserError(
            f"Could not download {url}. Fetch it by hand and save it as {path}. The cause: {error}"
        ) from error
    return path
