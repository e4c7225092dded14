"""Typed settings, and the YAML files that hold them. Imports no JAX, so mistakes are reported at once."""

from fdd_jax.config.files import load_config, make_config, to_yaml
from fdd_jax.config.schema import Config

__all__ = ["Config", "load_config", "make_config", "to_yaml"]
