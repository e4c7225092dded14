"""Domain adaptation in JAX. Names load on first use, so that importing stays quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fdd_jax.boosting.classifier import GapBoostClassifier
    from fdd_jax.classifier import FDDClassifier
    from fdd_jax.config import load_config
    from fdd_jax.errors import UserError
    from fdd_jax.regressor import FDDRegressor
    from fdd_jax.runs.saved_model import load
    from fdd_jax.runs.train import train

__version__ = "0.1.0"
__all__ = ["FDDClassifier", "FDDRegressor", "GapBoostClassifier", "UserError", "load", "load_config", "train"]
_MODULES = {
    "FDDClassifier": "classifier",
    "FDDRegressor": "regressor",
    "GapBoostClassifier": "boosting.classifier",
    "UserError": "errors",
    "load": "runs.saved_model",
    "load_config": "config",
    "train": "runs.train",
}


def __getattr__(name: str) -> Any:
    if name in ("divergences", "losses", "theory"):
        return import_module(f"fdd_jax.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'fdd_jax' has no attribute {name!r}")
    return getattr(import_module(f"fdd_jax.{_MODULES[name]}"), name)
