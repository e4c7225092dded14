import json

import numpy as np
import pytest

from fdd_jax.data.decoding import resize_pixels
from fdd_jax.data.resizing import Resizing
from fdd_jax.encoders.preprocessing import published_resizing
from fdd_jax.errors import UserError
from fdd_jax.models.pretrained import checkpoint_folder


@pytest.mark.parametrize(
    ("name", "processor"),
    [
        ("dinov2_small", "BitImageProcessorPil"),
        ("vit_base", "ViTImageProcessorPil"),
        ("swin_tiny", "ViTImageProcessorPil"),
        ("siglip2_base", "SiglipImageProcessorPil"),
        ("microsoft/resnet-50", "ConvNextImageProcessorPil"),
    ],
)
def test_pixels_match_transformers(name, processor, peer, pretrained):
    folder, rng = pretrained(checkpoint_folder, name, False), np.random.default_rng(0)
    images = [rng.integers(0, 256, (*sides, 3), np.uint8) for sides in rng.integers(100, 500, (6, 2))]
    for image, expected in zip(images, peer("pixels", folder, processor, images), strict=True):
        ours = resize_pixels(image[None], published_resizing(folder), 3)[0]
        # On noise, a crop that is off by one pixel would differ by about 30.
        assert np.abs(ours.astype(float) - np.moveaxis(expected, 0, -1)).mean() < 0.5


def test_timm_keeps_its_settings_in_the_config_and_damaged_ones_are_named(tmp_path):
    config = {"pretrained_cfg": {"interpolation": "bicubic", "crop_pct": 0.95}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert published_resizing(tmp_path) == Resizing(235, 224, True, "BICUBIC")
    (tmp_path / "config.json").write_text(json.dumps(config).replace("bicubic", "sharp"))
    with pytest.raises(UserError, match="SHARP"):
        published_resizing(tmp_path)
