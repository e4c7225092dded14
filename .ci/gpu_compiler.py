"""Prints the packages that hold XLA's GPU compiler for the installed JAX."""

from importlib.metadata import version

print(*(f"jax-cuda12-{part}=={version('jaxlib')}" for part in ("plugin", "pjrt")), "nvidia-cuda-nvcc-cu12")
