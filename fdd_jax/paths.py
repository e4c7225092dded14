"""Where data sets and caches live."""

import os
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    """Named data sets are read from here, and downloaded to here."""
    return Path(os.environ.get("FDD_DATA_DIR") or platformdirs.user_data_dir("fdd-jax")).expanduser()


def cache_dir() -> Path:
    """Holds only what can be rebuilt."""
    return Path(os.environ.get("FDD_CACHE_DIR") or platformdirs.user_cache_dir("fdd-jax")).expanduser()
