"""Making a config's paths absolute."""

import os
from pathlib import Path

from fdd_jax.config.schema import Config
from fdd_jax.datasets.names import is_named_set


def with_absolute_paths(config: Config) -> Config:
    """So that config.yaml repeats the run from any folder."""
    paths = {key: getattr(config, key) for key in ("source", "target", "target_test")}
    paths = {key: path for key, path in paths.items() if path and not is_named_set(path)}
    if config.root:
        paths["root"] = config.root
    if config.backbone not in ("none", "lenet") and Path(config.backbone).expanduser().is_dir():
        paths["backbone"] = config.backbone
    return config.model_copy(
        update={key: os.path.abspath(os.path.expanduser(path)) for key, path in paths.items()}
    )
