"""The mapping over devices, in one place. One device is just the case of one."""

from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

AXIS = "devices"


def mapped(function: Callable[..., Any], donate_first: bool = False) -> Callable[..., Any]:
    """Runs on every device of every process. Each argument has a leading axis for this process's devices."""
    return jax.pmap(function, axis_name=AXIS, donate_argnums=(0,) if donate_first else ())


def place(tree: Any) -> Any:
    """Puts each entry of the leading axis on its own device."""
    return jax.device_put(
        tree, NamedSharding(Mesh(np.array(jax.local_devices()), (AXIS,)), PartitionSpec(AXIS))
    )


def replicate(tree: Any) -> Any:
    count = jax.local_device_count()
    return place(jax.tree.map(lambda x: np.broadcast_to(x, (count, *np.shape(x))), tree))


def first_copy(tree: Any) -> Any:
    """The first local device's values, as NumPy arrays that outlive a donation."""
    return jax.tree.map(lambda x: np.array(x.addressable_shards[0].data)[0, ...], tree)


def own_share(batch: jax.Array) -> jax.Array:
    """Inside `mapped`: this device's rows of a batch that all devices hold."""
    return batch.reshape(jax.device_count(), -1, *batch.shape[1:])[jax.lax.axis_index(AXIS)]


def host_share(batch: np.ndarray) -> np.ndarray:
    """Outside `mapped`: this process's rows of a batch, with a leading axis for its devices."""
    return batch.reshape(jax.process_count(), jax.local_device_count(), -1)[jax.process_index()]


def gather(tree: Any) -> Any:
    """Inside `mapped`: every device's rows, in order."""
    return jax.lax.all_gather(tree, AXIS, tiled=True)


def whole_batch(size: int) -> int:
    """`size`, rounded up so that it divides among the devices."""
    return -(-size // jax.device_count()) * jax.device_count()


def is_main_process() -> bool:
    return jax.process_index() == 0


def wait_for_all(name: str) -> None:
    if jax.process_count() > 1:
        from jax.experimental.multihost_utils import sync_global_devices

        sync_global_devices(name)


def on_any_process(holds: bool) -> bool:
    """All processes must ask together, and get the same answer."""
    if jax.process_count() == 1:
        return holds
    from jax.experimental.multihost_utils import process_allgather

    return bool(process_allgather(np.bool_(holds)).any())
