"""Images at one size, for networks that train on pixels."""

import hashlib
import math
import os
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from filelock import FileLock
from tqdm import tqdm

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import DECODING_VERSION, MODES, image_chunks, image_digests, require_images
from fdd_jax.data.resizing import Resizing
from fdd_jax.errors import UserError
from fdd_jax.files import ReadSettings, read_json, write_json
from fdd_jax.paths import cache_dir

MAX_BYTES_IN_MEMORY = 256 * 2**20


@dataclass(frozen=True)
class ImageEncoder:
    """Resizes whole images to uint8 of shape (size, size, channels): bilinear, with no crop.

    Files, and arrays that would grow large, are decoded once into a memory-mapped file in the cache.
    """

    size: int
    channels: int
    draft: bool = True

    def __post_init__(self) -> None:
        if self.size < 1 or self.channels not in MODES:
            raise UserError(
                f"Images need a positive size and 1 or 3 channels, not {self.size} and {self.channels}."
            )

    @property
    def resizing(self) -> Resizing:
        return Resizing(self.size, self.size, draft=self.draft)

    def encode(self, data: Dataset) -> np.ndarray:
        require_images(data)
        shape = (len(data), self.size, self.size, self.channels)
        if not len(data):
            return np.empty(shape, np.uint8)
        if data.kind == "pixels" and data.content.shape == shape:
            return data.content
        if data.kind == "pixels" and math.prod(shape) <= MAX_BYTES_IN_MEMORY:
            return np.concatenate(list(image_chunks(data, self.resizing, self.channels)))

        key = hashlib.sha256(
            repr((DECODING_VERSION, shape, self.draft)).encode() + b"".join(image_digests(data))
        )
        path = cache_dir() / "images" / f"{key.hexdigest()[:32]}.uint8"
        try:
            if not _is_complete(path, shape):
                path.parent.mkdir(parents=True, exist_ok=True)
                with FileLock(path.with_suffix(".lock")):
                    if not _is_complete(path, shape):
                        self._decode_into(path, data, math.prod(shape))
            return np.memmap(path, np.uint8, "r", shape=shape)
        except OSError as error:
            raise UserError(
                f"Cannot cache the images of {data.name} in {path.parent}: {error}. "
                "Set FDD_CACHE_DIR to a writable folder with room."
            ) from error

    def _decode_into(self, path: Path, data: Dataset, total_bytes: int) -> None:
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        if total_bytes > (free := shutil.disk_usage(path.parent).free):
            raise OSError(f"they need {total_bytes / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free")
        try:
            bar = tqdm(desc=f"Decoding {data.name}", total=len(data), unit="image", disable=None, leave=False)
            with bar, partial.open("wb") as file:
                for images in image_chunks(data, self.resizing, self.channels):
                    file.write(images.data)
                    bar.update(len(images))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def input_spec(self) -> jax.ShapeDtypeStruct:
        return jax.ShapeDtypeStruct((self.size, self.size, self.channels), np.uint8)

    def program(self, batch: jax.Array) -> jax.Array:
        return batch

    def describe(self) -> dict[str, Any]:
        return self.resizing.describe(self.channels)

    def save(self, folder: Path) -> None:
        write_json(folder / "images.json", asdict(self))

    @classmethod
    def load(cls, folder: Path, read: ReadSettings = read_json) -> Self:
        return cls(**read(folder / "images.json"))


def _is_complete(path: Path, shape: tuple[int, ...]) -> bool:
    return path.is_file() and path.stat().st_size == math.prod(shape)
