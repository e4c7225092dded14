"""Writing files so that a kill or a full disk never leaves half of one."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from fdd_jax.errors import UserError

# `read_json`, or a function like it that brings earlier formats up to date.
ReadSettings = Callable[[Path], Any]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which replaces `path` only if the block ends well."""
    path = path.resolve()  # Writes through a link, rather than over it.
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Make room, or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def intact(path: Path) -> Iterator[None]:
    """Around the reading of a file that we wrote: names it if it is gone or cut off."""
    try:
        yield
    except UserError:
        raise
    except (OSError, ValueError, EOFError, LookupError, BadZipFile) as error:
        fault = "missing" if isinstance(error, FileNotFoundError) else "damaged"
        raise UserError(f"{path} is {fault}. Copy it again, or train anew in another folder.") from error


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    with intact(path):
        return json.loads(path.read_text(encoding="utf-8"))


def read_arrays(path: Path) -> dict[str, Any]:
    import numpy as np

    with intact(path), path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)
