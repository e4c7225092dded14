"""The resize and crop that each backbone was published with."""

import json
from pathlib import Path
from typing import Any

from PIL import Image

from fdd_jax.data.resizing import Resizing
from fdd_jax.errors import UserError
from fdd_jax.models.backbone_layers import IMAGE_SIZE
from fdd_jax.models.checkpoints import CONFIG, PREPROCESSOR

# For a user's own module, which publishes none.
SQUARE_CROP = Resizing(256, IMAGE_SIZE)
# What transformers does where a checkpoint's files are silent.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "resnet": {"crop_pct": 0.875, "resample": Image.Resampling.BICUBIC},
    "dinov2": {"size": 256, "crop_size": 224, "do_center_crop": True, "resample": Image.Resampling.BICUBIC},
}


def published_resizing(folder: Path) -> Resizing:
    """Read from a checkpoint's JSON files, and scaled to the 224 pixels that every backbone gets here."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        if timm := config.get("pretrained_cfg"):
            resample = Image.Resampling[timm.get("interpolation", "bicubic").upper()]
            settings = {"crop_pct": timm.get("crop_pct", 0.875), "resample": resample}
        else:
            given = (
                json.loads((folder / PREPROCESSOR).read_bytes()) if (folder / PREPROCESSOR).exists() else {}
            )
            settings = _DEFAULTS.get(config.get("model_type"), {}) | given
        return _resizing(settings)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise UserError(
            f"Cannot tell how the model in {folder} resizes images ({error!r}). "
            f"Use its {CONFIG} and {PREPROCESSOR} as they were published."
        ) from error


def _resizing(settings: dict[str, Any]) -> Resizing:
    name = Image.Resampling(settings.get("resample", Image.Resampling.BILINEAR)).name
    size = settings.get("size", IMAGE_SIZE)
    square = isinstance(size, dict) and "height" in size
    if settings.get("crop_pct"):
        resized, square = int(IMAGE_SIZE / settings["crop_pct"]), False
    elif settings.get("do_center_crop"):
        resized = IMAGE_SIZE * _side(size) // _side(settings["crop_size"])
    else:
        resized, square = IMAGE_SIZE, True
    return Resizing(max(resized, IMAGE_SIZE), IMAGE_SIZE, not square, name)


def _side(size: int | dict[str, int]) -> int:
    return size if isinstance(size, int) else size.get("shortest_edge") or size["height"]
