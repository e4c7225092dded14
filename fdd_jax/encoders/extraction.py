"""Runs a function of images or texts over a stream of them, on every local accelerator or every core."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from fdd_jax.data.decoding import usable_cores

# One image stays in a core's cache from layer to layer. Two are a little faster, but the second is rounded
# differently from the first, and a run would then depend on what the cache already held.
CPU_BATCH = 1
ACCELERATOR_BATCH = 64


class Extractor:
    """Compiles `function(variables, items)` for fixed batch sizes, so no row depends on its neighbours."""

    def __init__(self, function: Callable[[Any, jax.Array], jax.Array], variables: Any) -> None:
        devices = jax.local_devices()
        if jax.default_backend() == "cpu":
            devices, self.batch, self.threads = devices[:1], CPU_BATCH, usable_cores()
            self._function = jax.jit(function, compiler_options={"xla_cpu_prefer_vector_width": 512})
        else:
            # The second thread copies the next batch while the device works.
            self.batch, self.threads = ACCELERATOR_BATCH, 2 * len(devices)
            self._function = jax.jit(function)
        self._replicas = [jax.device_put(variables, device) for device in devices]
        # Enough to keep every thread busy, and little enough that an interruption loses only seconds.
        self.chunk = max(32, 2 * self.batch * self.threads)

    def map(self, chunks: Iterable[np.ndarray], scale: int = 1) -> Generator[np.ndarray]:
        """The features of each chunk of items. The next chunk is prepared while this one is computed.

        Args:
            scale: Makes batches this many times as large, for items that are much less work than an image.
        """
        size = self.batch * scale
        replicas = itertools.cycle(self._replicas)
        pending: deque[list[Future[np.ndarray]]] = deque()
        pool = ThreadPoolExecutor(self.threads)
        try:
            for chunk in chunks:
                batches = (chunk[start : start + size] for start in range(0, len(chunk), size))
                pending.append([pool.submit(self._run, next(replicas), size, batch) for batch in batches])
                if len(pending) > 1:
                    yield np.concatenate([future.result() for future in pending.popleft()])
            for futures in pending:
                yield np.concatenate([future.result() for future in futures])
        finally:
            pool.shutdown(cancel_futures=True)

    def _run(self, variables: Any, size: int, items: np.ndarray) -> np.ndarray:
        padded = np.zeros((size, *items.shape[1:]), items.dtype)
        padded[: len(items)] = items
        return np.asarray(self._function(variables, padded))[: len(items)]
