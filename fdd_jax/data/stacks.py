"""Arrays of three or four axes: whether they are images or signals, and what is black and white."""

from dataclasses import replace

import numpy as np

from fdd_jax.data.dataset import Dataset, ReadOptions
from fdd_jax.data.labels import no_labels
from fdd_jax.errors import UserError

DEEP_WHITES = (255, 1023, 4095, 16383, 65535)


def from_stack(x: np.ndarray, name: str, options: ReadOptions) -> Dataset:
    """The source decides what `options` leave open, and the result's options hold the decisions."""
    items, labels = range(len(x)), no_labels(len(x))
    if (options.array_kind or _kind(x, name, options)) == "signals":
        options = replace(options, array_kind="signals")
        return Dataset(name, "matrix", x.reshape(len(x), -1), items, labels, "str", options, x.shape[-1])
    if x.ndim == 3:
        x = x[..., None]
    elif x.shape[1] in (1, 3, 4) and x.shape[3] > 4:
        x = np.moveaxis(x, 1, 3)
    if x.shape[3] not in (1, 3, 4):
        raise _other_bands(name, f"has {x.shape[3]} bands, but images have 1 or 3, and perhaps transparency")
    if x.dtype == np.uint8:  # Bytes need no convention, and set none.
        pixels = x if x.shape[3] != 4 else _pixels(x, name, 0, 255)
    else:
        by_type = (0, 1 if x.dtype.kind in "fb" else 65535 if x.dtype == np.uint16 else 255)
        limits = options.pixel_range or (not options.settled and _pixel_range(x)) or by_type
        pixels, options = _pixels(x, name, *limits), replace(options, pixel_range=limits)
    return Dataset(name, "pixels", pixels, items, labels, "str", replace(options, array_kind="images"))


def white_of(brightest: float) -> int:
    """The top of the smallest usual bit depth that holds `brightest`."""
    return next((white for white in DEEP_WHITES if brightest <= white), DEEP_WHITES[-1])


def _kind(x: np.ndarray, name: str, options: ReadOptions) -> str:
    if x.ndim == 4 or options.pixel_range:
        return "images"
    known_range, square, side = _pixel_range(x), x.shape[1] == x.shape[2], min(x.shape[1:])
    if known_range and ((square and side >= 8) or (x.dtype == np.uint8 and side >= 16)):
        return "images"
    measured = known_range is None or (known_range[1] > 1 and (x[:100] % 1).any())
    if side <= 4 or (measured and not square):
        return "signals"
    raise UserError(
        f"Does {name}, of shape {x.shape}, hold signals, as (items, steps, channels), or grey images? "
        "Set array_kind=signals or array_kind=images."
    )


def _pixel_range(x: np.ndarray) -> tuple[float, float] | None:
    if x.dtype == np.uint8:
        return 0, 255
    low, high = float(x.min()), float(x.max())
    ranges = [(0, 1), (-1, 1), (0, white_of(high) if x.dtype == np.uint16 else 255)]
    return next((limits for limits in ranges if _within(x, low, high, *limits)), None)


def _within(x: np.ndarray, low: float, high: float, black: float, white: float) -> bool:
    slack = 0.02 * abs(high - black) if x.dtype.kind == "f" else 0  # Resizing overshoots a little.
    return black - slack <= low and high <= white + slack


def _pixels(x: np.ndarray, name: str, black: float, white: float) -> np.ndarray:
    low, high = float(x.min()), float(x.max())
    all_black = x.dtype.kind == "f" and white >= 255 and 0 < high <= 1.02
    if all_black or not _within(x, low, high, black, white):
        raise UserError(
            f"{name} holds values from {low:g} to {high:g}, but black is {black:g} and white is {white:g}. "
            "Rescale it, or say what it holds with pixel_range=[BLACK,WHITE] or array_kind=signals."
        )
    # Transparency is all or nothing in most of a picture. An infrared band is not.
    if x.shape[3] == 4 and np.isin(x[:: 1 + len(x) // 100, ..., 3], (black, white)).mean() < 0.5:
        raise _other_bands(name, "has a fourth band that does not look like transparency")
    pixels = np.empty((*x.shape[:3], min(x.shape[3], 3)), np.uint8)
    step = max(1, 2**22 // x[0].size)
    for start in range(0, len(x), step):
        light = np.clip((x[start : start + step].astype(np.float32) - black) / (white - black), 0, 1)
        if x.shape[3] == 4:
            light = 1 + (light[..., :3] - 1) * light[..., 3:]  # Transparent parts show white.
        pixels[start : start + step] = np.rint(255 * light)
    return pixels


def _other_bands(name: str, fault: str) -> UserError:
    return UserError(
        f"{name} {fault}. Keep the three bands that are red, green and blue, as in x[..., :3], or set "
        "array_kind=signals to use every band as numbers."
    )
