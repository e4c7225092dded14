"""A classifier applied to any number of rows, on all devices."""

from collections.abc import Callable
from typing import Any, Literal

import jax
import numpy as np
from jax import Array

from fdd_jax.data.augment import as_floats, centre_crop
from fdd_jax.encoders.base import Rows
from fdd_jax.models.network import TARGET, Network
from fdd_jax.training import devices

# (variables, rows, domain) -> (logits, features)
Apply = Callable[[Any, Array, Any], tuple[Array, Array]]


def network_apply(network: Network, crop_size: int | None) -> Apply:
    def apply(variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        # Accelerators otherwise round float32 products, and would predict differently from a CPU.
        with jax.default_matmul_precision("highest"):
            result: Any = network.apply(variables, centre_crop(as_floats(rows), crop_size), domain=domain)
        return result.logits, result.features

    return apply


def _rows_per_device(rows: Rows) -> int:
    """Enough that starting a batch costs little beside computing it."""
    values = np.prod(rows.shape[1:])
    if values > 64 * 64 * 3:
        return 4 if jax.default_backend() == "cpu" else 64
    return 2048 if values <= 256 else 256


class Inference:
    """Pads every batch to one size, so it compiles once and a row's result never depends on the others."""

    def __init__(self, apply: Apply) -> None:
        self._run = devices.mapped(lambda *arguments: devices.gather(apply(*arguments)))

    def __call__(
        self,
        variables: Any,
        rows: Rows,
        chosen: np.ndarray | None = None,
        domain: int = TARGET,
        output: Literal["logits", "features"] = "logits",
    ) -> np.ndarray:
        """`variables` are replicated. `chosen` picks rows; the default is all of them."""
        chosen = np.arange(len(rows)) if chosen is None else chosen
        size, domains = _rows_per_device(rows) * jax.device_count(), devices.replicate(np.int32(domain))
        results: list[np.ndarray] = []
        running = None
        for start in range(0, len(chosen), size):
            batch = devices.place(rows[devices.host_share(np.resize(chosen[start : start + size], size))])
            finished, running = running, self._run(variables, batch, domains)[output == "features"]
            if finished is not None:
                results.append(devices.first_copy(finished))
        return np.concatenate([*results, devices.first_copy(running)])[: len(chosen)]
