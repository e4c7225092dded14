"""Making a config's paths absolute."""

import os
from pathlib import Path
from typing import Any

from fdd_jax.config.schema import Config
from fdd_jax.datasets.names import is_named_set


def with_absolute_paths(config: Config) -> Config:
    """So that config.yaml repeats the run from any folder."""
    paths = {key: path for key, path in config.places.items() if path}
    if Path(config.backbone).expanduser().is_dir():
        from fdd_jax.models.pretrained import HUB_NAMES

        # As with data, a name wins over a folder of the same name.
        if config.backbone not in ("none", "lenet", *HUB_NAMES):
            paths["backbone"] = config.backbone
    if Path(config.text_encoder).expanduser().is_dir() and config.text_encoder != "none":
        from fdd_jax.models.text_models import TEXT_ENCODERS

        if config.text_encoder not in TEXT_ENCODERS.names:
            paths["text_encoder"] = config.text_encoder
    return config.model_copy(update={key: _absolute(key, path) for key, path in paths.items()})


def _absolute(key: str, path: Any) -> Any:
    if isinstance(path, tuple):
        return tuple(_absolute(key, each) for each in path)
    named = key in ("source", "target", "target_test", "target_labels") and is_named_set(path)
    return path if named else os.path.abspath(os.path.expanduser(path))
