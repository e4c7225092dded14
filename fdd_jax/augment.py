"""Random changes to one item, on the device. Images are (height, width, channels) in [0, 1]."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

Augment = Callable[[Array, Array], Array]


def as_floats(rows: Array) -> Array:
    return rows.astype(jnp.float32) / 255 if rows.dtype == jnp.uint8 else rows


def centre_crop(images: Array, size: int | None) -> Array:
    """Takes one image or a batch."""
    if size is None or images.ndim < 3 or images.shape[-2] == size:
        return images
    top, left = ((side - size) // 2 for side in images.shape[-3:-1])
    return images[..., top : top + size, left : left + size, :]


def crop_flip(key: Array, image: Array, size: int) -> Array:
    """A box of 8% to 100% of the area and an aspect of 3:4 to 4:3, resized, and mirrored half the time."""
    shape_key, place_key = jax.random.split(key)
    area, aspect = jax.random.uniform(shape_key, (2, 10))
    stretch = (4 / 3) ** (aspect - 0.5)
    candidates = jnp.sqrt(0.08 + 0.92 * area)[:, None] * jnp.stack([1 / stretch, stretch], axis=1)
    sides = jnp.minimum(candidates[jnp.argmax(candidates.max(axis=1) <= 1)], 1)
    place = jax.random.uniform(place_key, (3,))
    pixels = jnp.array(image.shape[:2])
    scale = size / (sides * pixels)
    corner = place[:2] * (1 - sides) * pixels
    box = jax.image.scale_and_translate(
        image, (size, size, image.shape[2]), (0, 1), scale, -corner * scale, "linear"
    )
    return jnp.where(place[2] < 0.5, box[:, ::-1], box)


def warp(key: Array, image: Array, strength: float = 1.0, most_zoom: float = 0.15) -> Array:
    """A random turn, shear, zoom and shift. Strength 1 reaches 10°, 0.1, `most_zoom` and 5% of the side."""
    turn, shear, zoom, stretch, down, right = strength * jax.random.uniform(key, (6,), minval=-1)
    cos, sin = jnp.cos(jnp.radians(10) * turn), jnp.sin(jnp.radians(10) * turn)
    height, width, _ = image.shape
    y = (jnp.arange(height)[:, None] - (height - 1) / 2) * jnp.exp(most_zoom * zoom - 0.05 * stretch)
    x = (jnp.arange(width) - (width - 1) / 2) * jnp.exp(most_zoom * zoom + 0.05 * stretch) + 0.1 * shear * y
    rows = cos * y - sin * x + (height - 1) / 2 + 0.05 * height * down
    columns = sin * y + cos * x + (width - 1) / 2 + 0.05 * width * right
    resample = partial(
        jax.scipy.ndimage.map_coordinates, coordinates=[rows, columns], order=1, mode="nearest"
    )
    return jax.vmap(resample, in_axes=2, out_axes=2)(image)


def strong(key: Array, item: Array, strength: float = 1.0) -> Array:
    """A large warp for an image; for a vector, values dropped: at strength 1, up to half of them."""
    if item.ndim == 3:
        return warp(key, item, 2.5 * strength)
    # In a long vector other values stand in for a dropped one. In a short one they do not.
    kept = (1 - 0.5 * min(1, item.size / 256)) ** strength
    return item * jax.random.bernoulli(key, kept, item.shape) / kept


def usual(name: str, size: int) -> Augment:
    """The augmentation that a config names."""
    augments: dict[str, Augment] = {
        "none": lambda key, item: item,
        "crop_flip": partial(crop_flip, size=size),
        "warp": warp,
        "warp_zoom": partial(warp, most_zoom=0.4),
    }
    return augments[name]
