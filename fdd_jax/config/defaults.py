"""A config for data that came without one."""

import math

import jax
import numpy as np
from PIL import Image

from fdd_jax.config import Config, load_config
from fdd_jax.config.files import Settings, merge
from fdd_jax.data.dataset import Dataset
from fdd_jax.data.decoding import check_images, read_image
from fdd_jax.encoders.base import Encoder

SMALL_SIDE = 64
SHORT_WIDTH = 128
MOST_STEPS = 6400
# Alignment drags the target's values towards the source's, and on real tables more of it did harm.
# A warp or a flip can change the very size, place or angle that is to be predicted.
FOR_REGRESSION = {"eta": 0.03, "augment": "none"}


def config_for_vectors(rows: int, encoder: Encoder, settings: Settings) -> Config:
    parts = set(getattr(encoder, "parts", ()))
    if parts - {"words"} == {"embedding"}:
        return _lengthened("texts", {}, rows, settings)
    short = encoder.schema.expanded_width <= SHORT_WIDTH and not encoder.schema.vocabulary  # type: ignore[attr-defined]
    return _lengthened("short_vectors" if short else "vectors", {}, rows, settings)


def config_for_images(source: Dataset, settings: Settings) -> Config:
    return _lengthened(*_for_images(source, settings), len(source), settings)


def _lengthened(recipe: str, picked: Settings, rows: int, settings: Settings) -> Config:
    """One of `configs/auto/`, at a length that suits the source. `settings` win."""
    config = load_config(f"auto/{recipe}", merge(picked, settings))
    if not config.fixed_features:
        return config
    # More rows earn more steps, but less than in proportion.
    steps = settings.get("steps", max(config.steps, min(MOST_STEPS, 400 * round(math.sqrt(rows) / 50))))
    return load_config(
        f"auto/{recipe}", merge(picked, {"steps": steps, "reversal_steps": steps / 10}, settings)
    )


def _for_images(source: Dataset, settings: Settings) -> tuple[str, Settings]:
    small, grey = _look_at(source)
    backbone, frozen = settings.get("backbone"), settings.get("frozen")
    needs_features = frozen or settings.get("method") == "gapboost"
    if backbone == "lenet" or (backbone is None and small and grey and not needs_features):
        return "small_images", {"channels": 1 if grey else 3}
    if frozen is False:
        return "fine_tuning", {}
    return "photographs", {}


def describe(config: Config) -> str:
    backbone = "no backbone" if config.backbone == "none" else f"{'frozen ' * config.frozen}{config.backbone}"
    length = (
        ""
        if config.method == "gapboost"
        else f", {config.steps:,} steps of {config.batch_size} items a domain"
    )
    machine = f"{jax.device_count()} {jax.default_backend().upper()} device{'s' * (jax.device_count() > 1)}"
    picked = f"{config.method} with {backbone}{length}"
    if config.method != "gapboost" and set(config.members) != {"network"}:
        network = f"; its networks are {picked}" if "network" in config.members else ""
        picked = f"a committee ({', '.join(config.members)}){network}"
    return f"{picked}, on {machine}"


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
