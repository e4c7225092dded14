"""A model's function applied to any number of rows, on all devices."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from fdd_jax import devices
from fdd_jax.problem import Rows

# (variables, rows, domain) -> (outputs, features)
Apply = Callable[[Any, Array, Any], tuple[Array, Array]]
MANY_ROWS = 2**14


def infer(apply: Apply, variables: Any, rows: Rows, chosen: np.ndarray, domain: int, part: int) -> np.ndarray:
    """One `part` of the result for the `chosen` rows. `variables` are replicated.

    Every batch is padded to one size, so it compiles once and a row's result never depends on the others.
    Only from `MANY_ROWS` on may it be rounded differently.
    """
    per_device, tile = _sizes(rows)
    # Small tiles keep one row quick, but trees take three times as long in them.
    tile = per_device if len(chosen) >= MANY_ROWS else tile
    size, results, running = per_device * jax.device_count(), [], None
    for start in range(0, max(len(chosen), 1), size):
        some = chosen[start : start + size]
        batch = rows[devices.host_share(np.pad(some, (0, size - len(some))))]
        numbers = np.full((jax.local_device_count(), 2), (domain, min(len(some), per_device)), np.int32)
        finished, running = running, _mapped(apply, tile)(variables, batch, numbers)[part]
        if finished is not None:
            results.append(devices.first_copy(finished))
    return np.concatenate([*results, devices.first_copy(running)])[: len(chosen)]


@lru_cache(maxsize=32)
def _mapped(apply: Apply, tile: int) -> Callable[..., tuple[Array, Array]]:
    return devices.mapped(lambda *arguments: devices.gather(_by_tiles(apply, tile, *arguments)))


def _by_tiles(apply: Apply, tile: int, variables: Any, rows: Array, numbers: Array) -> tuple[Array, Array]:
    """Skips the tiles that hold only padding, so that one row does not cost a whole batch."""
    domain, count = numbers
    if tile == len(rows):
        return apply(variables, rows, domain)
    tiles, function = rows.reshape(-1, tile, *rows.shape[1:]), jax.jit(partial(apply, variables))

    def fill(at: Array, results: Any) -> Any:
        return jax.tree.map(lambda whole, own: whole.at[at].set(own), results, function(tiles[at], domain))

    empty = jax.tree.map(
        lambda own: jnp.zeros((len(tiles), *own.shape), own.dtype), function.eval_shape(tiles[0], domain)
    )
    results = lax.fori_loop(0, (count + tile - 1) // tile, fill, empty)
    return jax.tree.map(lambda whole: whole.reshape(len(rows), *whole.shape[2:]), results)


def _sizes(rows: Rows) -> tuple[int, int]:
    """The rows of a device's batch, enough that starting one costs little, and those of a tile within it."""
    values, on_cpu = np.prod(rows.shape[1:]), jax.default_backend() == "cpu"
    if values > 64 * 64 * 3:
        return (4, 4) if on_cpu else (64, 64)
    batch, tile = (1024, 16) if values <= 256 else (256, 64)
    # XLA's CPU convolutions are slow inside a loop, and an accelerator does a batch as fast as a tile.
    return batch, tile if on_cpu and len(rows.shape) == 2 else batch
