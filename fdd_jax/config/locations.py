"""Telling a data set's name from a path."""

import os
import re
from pathlib import Path

from fdd_jax.config.schema import Config

_NAMED_SET = re.compile(r"(mnist|usps|mnist5k|optdigits)(:.*)?|tfds:.+|(office31|office_home)(/[^/]*)?")


def is_named_set(data: str) -> bool:
    """A name wins over a folder of the same name in the current one; `./mnist` is the folder."""
    return _NAMED_SET.fullmatch(data) is not None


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
