"""A model's function applied to any number of rows, on all devices."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import jax
import numpy as np
from jax import Array

from fdd_jax import devices
from fdd_jax.problem import Rows

# (variables, rows, domain) -> (outputs, features)
Apply = Callable[[Any, Array, Any], tuple[Array, Array]]


def infer(apply: Apply, variables: Any, rows: Rows, chosen: np.ndarray, domain: int, part: int) -> np.ndarray:
    """One `part` of the result for the `chosen` rows. `variables` are replicated.

    Every batch is padded to one size, so it compiles once and a row's result never depends on the others.
    """
    size, domains = _rows_per_device(rows) * jax.device_count(), devices.replicate(np.int32(domain))
    results: list[np.ndarray] = []
    running = None
    for start in range(0, max(len(chosen), 1), size):
        batch = devices.place(rows[devices.host_share(np.resize(chosen[start : start + size], size))])
        finished, running = running, _mapped(apply)(variables, batch, domains)[part]
        if finished is not None:
            results.append(devices.first_copy(finished))
    return np.concatenate([*results, devices.first_copy(running)])[: len(chosen)]


@lru_cache(maxsize=32)
def _mapped(apply: Apply) -> Callable[..., tuple[Array, Array]]:
    return devices.mapped(lambda *arguments: devices.gather(apply(*arguments)))


def _rows_per_device(rows: Rows) -> int:
    """Enough that starting a batch costs little beside computing it."""
    values = np.prod(rows.shape[1:])
    if values > 64 * 64 * 3:
        return 4 if jax.default_backend() == "cpu" else 64
    return 2048 if values <= 256 else 256
