"""From image files or pixel arrays to square uint8 images, as a viewer shows them."""

import functools
import hashlib
import io
import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from fdd_jax.data.dataset import Dataset
from fdd_jax.data.resizing import Resizing
from fdd_jax.data.stacks import DEEP_WHITES, white_of
from fdd_jax.errors import UserError, first_few

# Part of every cache key. Raise it when a change to this file or to resizing.py changes any pixel.
DECODING_VERSION = 2
MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF")
MODES = {1: "L", 3: "RGB"}


@runtime_checkable
class Stored(Protocol):
    """An image file that lies inside another file."""

    def encoded(self) -> bytes: ...


File = str | Path | Stored


def read_image(path: File, size: int | Resizing, channels: int = 3, white: float = 0) -> np.ndarray:
    """The picture, upright and in sRGB, as a uint8 square. A number as `size` keeps the whole picture.

    Args:
        white: The value that is white in a file of over 8 bits. A brighter file is read at its own depth.
    """
    resizing = _as_resizing(size)
    with _open(path) as image:
        resizing.prepare(image)
        ImageOps.exif_transpose(image, in_place=True)
        resized = resizing.apply(_opaque(image, white))
        profile = image.info.get("icc_profile")
    if profile and (transform := _to_srgb(profile, resized.mode)):
        resized = transform.apply(resized)
    return np.asarray(resized.convert(MODES[channels])).reshape(*resized.size, channels)


def resize_pixels(pixels: np.ndarray, size: int | Resizing, channels: int) -> np.ndarray:
    """What `read_image` gives for each of a stack of images."""
    count, height, width, depth = pixels.shape
    resizing = _as_resizing(size)
    side = resizing.crop
    # For small images, passing to Pillow and back costs more than resizing, so they go as one column.
    column = pixels.reshape(count * height, width, depth)
    given = _opaque(Image.fromarray(column[..., 0] if depth == 1 else column))
    resized = Image.new(given.mode, (side, count * side))
    for index in range(count):
        image = given.crop((0, index * height, width, (index + 1) * height))
        resized.paste(resizing.apply(image), (0, index * side))
    return np.asarray(resized.convert(MODES[channels])).reshape(count, side, side, channels)


def image_chunks(
    data: Dataset, size: int | Resizing, channels: int, rows: Sequence[int] | None = None, chunk: int = 256
) -> Iterator[np.ndarray]:
    """The images at `rows` (all, by default), `chunk` at a time. Names every unreadable file among them."""
    rows = range(len(data)) if rows is None else rows
    if data.kind == "pixels":
        for start in range(0, len(rows), chunk):
            yield resize_pixels(data.content[rows[start : start + chunk]], size, channels)
        return
    read = functools.partial(read_image, size=size, channels=channels, white=_white(data))
    for images in _map_files(read, [data.content[row] for row in rows], data.name, chunk):
        yield np.stack(images)


def check_images(data: Dataset, rows: Sequence[int] | None = None) -> None:
    """Names every unreadable file, in a fraction of the time that decoding in full takes."""
    if data.kind == "image_files":
        paths = data.content if rows is None else [data.content[row] for row in rows]
        for _ in _map_files(_decode_coarsely, paths, data.name):
            pass


def image_digests(data: Dataset) -> list[bytes]:
    """A hash of each image's content, whatever its name or date."""
    if data.kind == "pixels":
        return [
            hashlib.sha256(str(image.shape).encode() + image.tobytes()).digest() for image in data.content
        ]
    depth = b"" if _white(data) == DEEP_WHITES[-1] else str(_white(data)).encode()
    return [
        digest + depth for digests in _map_files(file_digest, data.content, data.name) for digest in digests
    ]


def deep_range(paths: Sequence[str]) -> tuple[float, float] | None:
    """Black and white, if a sample of these files has more than 8 bits. Cameras fill 10 to 14 of the 16."""
    brightest = 0
    for path in paths[:: 1 + len(paths) // 100]:
        # A damaged file is named later, with all the others.
        with suppress(Exception), warnings.catch_warnings(action="ignore"), _open(path) as image:
            if image.mode.startswith("I"):
                brightest = max(brightest, int(np.asarray(image).max()))
    return (0, white_of(brightest)) if brightest else None


def file_digest(path: File) -> bytes:
    if isinstance(path, Stored):
        return hashlib.sha256(path.encoded()).digest()
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def require_images(data: Dataset) -> None:
    if data.kind not in ("image_files", "pixels"):
        raise UserError(
            f"{data.name} holds a {data.kind}, but this model takes images. "
            "Give a folder or a list of images, or an array of pixels."
        )
    if data.kind == "pixels":
        shape, dtype = data.content.shape, data.content.dtype
        if dtype != np.uint8 or len(shape) != 4 or not 1 <= shape[3] <= 4 or 0 in shape[1:]:
            raise UserError(
                f"{data.name} holds {dtype} of shape {shape}. "
                "Give pixels as uint8 of shape (items, height, width, channels), with 1 to 4 channels."
            )


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _as_resizing(size: int | Resizing) -> Resizing:
    return size if isinstance(size, Resizing) else Resizing(size, size)


def _map_files[T](
    read: Callable[[Any], T], paths: Sequence[File], name: str, chunk: int = 256
) -> Iterator[list[T]]:
    """Reads files on every core. After a fault it yields no more, but reads on to name all the faults."""
    faults: list[str] = []

    def attempt(path: str | Path) -> Any:
        try:
            return read(path)
        except Exception as error:  # Pillow's decoders raise many types on a damaged file.
            faults.append(f"{path} ({_reason(error)})")

    with ThreadPoolExecutor(usable_cores()) as pool:
        for start in range(0, len(paths), chunk):
            # Pillow warns of what we refuse by name (huge images) or do not use (odd metadata).
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module="PIL")
                results = list(pool.map(attempt, paths[start : start + chunk]))
            if not faults:
                yield results
    if faults:
        raise UserError(
            f"Cannot read {len(faults)} of the images in {name}: {first_few(sorted(faults))}. "
            "Replace or remove them."
        )


def _reason(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return f"damaged, or none of {', '.join(FORMATS)}"
    if isinstance(error, Image.DecompressionBombError):
        return f"over the limit of {MAX_PIXELS // 10**6} megapixels"
    return getattr(error, "strerror", None) or str(error)


def _open(path: File) -> Image.Image:
    image = Image.open(io.BytesIO(path.encoded()) if isinstance(path, Stored) else path, formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        image.close()
        raise Image.DecompressionBombError
    if image.format == "TIFF" and _has_other_bands(image):
        image.close()
        raise ValueError("it has a band that is neither a colour nor transparency; save it as plain RGB")
    return image


def _has_other_bands(tiff: Any) -> bool:
    """Programs for maps store infrared as an extra sample, and often call it transparency."""
    if tiff.mode == "RGBA":
        counts = tiff.getchannel("A").histogram()
        return sum(map(bool, counts)) > 16 and counts[0] + counts[255] < sum(counts) / 20
    return 0 in tiff.tag_v2.get(ExifTags.Base.ExtraSamples, ())


def _white(data: Dataset) -> float:
    return data.options.pixel_range[1] if data.options.pixel_range else DEEP_WHITES[-1]


def _decode_coarsely(path: File) -> None:
    with _open(path) as image:
        image.draft(None, (1, 1))
        image.load()


def _opaque(image: Image.Image, white: float = 0) -> Image.Image:
    """Eight-bit grey, RGB or CMYK, with white behind whatever is transparent."""
    if image.mode.startswith("I") or image.mode == "F":
        # Pillow's own conversion clips at 255, which would turn most of a 16-bit image white.
        values = np.nan_to_num(np.asarray(image, np.float32))
        brightest = float(values.max())
        if image.mode == "F":
            white = max(1, brightest)
        elif not 0 < white >= brightest:
            white = max(white_of(brightest), brightest)
        return Image.fromarray(np.rint(values * (255 / white)).clip(0).astype(np.uint8))
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


@functools.lru_cache(maxsize=32)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """The transform from an embedded colour profile. Like a viewer, ignores one that does not fit."""
    from PIL import ImageCms

    try:
        embedded, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
        # Without its one-pixel cache, a transform can be shared by threads.
        return ImageCms.buildTransform(embedded, srgb, mode, "RGB", flags=ImageCms.Flags.NOCACHE)
    except (OSError, ImageCms.PyCMSError):
        return None
