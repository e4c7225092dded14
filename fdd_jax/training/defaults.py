"""A config for data that came without one."""

import math

import jax
import numpy as np
from PIL import Image

from fdd_jax.config import Config, load_config
from fdd_jax.config.files import Settings, merge
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import check_images, read_image
from fdd_jax.encoders.choice import holds_images

SMALL_SIDE = 64


def choose_config(source: Dataset, settings: Settings) -> Config:
    """Picks one of `configs/auto/` and a length, from the source and the machine. `settings` win over both."""
    recipe, picked = "vectors", {}
    if holds_images(source):
        small, grey = _look_at(source)
        backbone = settings.get("backbone")
        linear = settings.get("method") == "gapboost" or settings.get("frozen")
        if backbone == "lenet" or (backbone is None and small and grey and not linear):
            recipe, picked = "small_images", {"channels": 1 if grey else 3}
        else:
            recipe = "photographs" if settings.get("frozen", True) else "fine_tuning"
            picked = {"backbone": "dinov2_small" if jax.default_backend() == "cpu" else "dinov2_base"}
            picked = picked if recipe == "photographs" else {}
    config = load_config(f"auto/{recipe}", merge(picked, settings))
    if recipe in ("vectors", "photographs"):
        # More rows earn more steps, but less than in proportion.
        steps = int(np.clip(100 * round(math.sqrt(len(source)) / 12), config.steps, 6000))
        length = {"steps": settings.get("steps", steps), "reversal_steps": settings.get("steps", steps) / 10}
        config = load_config(f"auto/{recipe}", merge(picked, length, settings))
    return config


def describe(config: Config) -> str:
    backbone = "no backbone" if config.backbone == "none" else f"{'frozen ' * config.frozen}{config.backbone}"
    length = (
        ""
        if config.method == "gapboost"
        else f", {config.steps:,} steps of {config.batch_size} items a domain"
    )
    return f"{config.method} with {backbone}{length}, on {jax.device_count()} {jax.default_backend().upper()} device(s)"


def _look_at(data: Dataset) -> tuple[bool, bool]:
    """Whether some images from all over `data` are small, and whether they are grey."""
    rows = list(range(0, len(data), -(-len(data) // 16)))
    if data.kind == "pixels":
        sides, pixels = data.content.shape[1:3], data.content[rows]
    else:
        check_images(data, rows)
        sides = [_longest_side(data.content[row]) for row in rows]
        pixels = np.stack([read_image(data.content[row], 16) for row in rows])
    return max(sides) <= SMALL_SIDE, bool(np.ptp(pixels, axis=-1).max() <= 2)


def _longest_side(path: str) -> int:
    with Image.open(path) as image:
        return max(image.size)
