"""Batches for the train step: from data on the device, or read ahead from disk. Both draw the same rows."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from fdd_jax.config import Config
from fdd_jax.data.implicit_alignment import implicit_alignment
from fdd_jax.data.sampling import draw_rows, equal_weights
from fdd_jax.encoders.base import Rows
from fdd_jax.objectives.base import Metrics
from fdd_jax.training import devices
from fdd_jax.training.state import Batch, TrainState, step_key
from fdd_jax.training.step import TrainStep

# Takes the replicated state and a number of steps; returns the state and the steps' summed metrics.
Advance = Callable[[TrainState, int], tuple[TrainState, Metrics]]
_READ_AHEAD = 4
_COMMON_ROWS = 4096


class TrainingData(NamedTuple):
    """All that training may see. There is no field for target labels.

    Attributes:
        source_labels: Class indices for all source rows.
        source_train: The source rows to train on, as opposed to held-out or unlabelled ones.
    """

    source: Rows
    source_labels: np.ndarray
    source_train: np.ndarray
    target: Rows


class _Pool(NamedTuple):
    """What rows are drawn from. The arrays may be padded beyond the counts."""

    source_labels: Any
    source_train: Any
    source_count: Any
    target_count: Any


class Feeder:
    def __init__(self, config: Config, step: TrainStep, classes: int) -> None:
        self._config, self._step, self._size = config, jax.jit(step), devices.whole_batch(config.batch_size)
        aligned = config.adapts and config.sampler == "implicit_alignment"
        self._row_weights = (
            implicit_alignment(classes, min(classes, self._size) // 2) if aligned else equal_weights
        )
        self._one_step = devices.mapped(step, donate_first=True)
        self._many_steps = devices.mapped(self._loop, donate_first=True)
        self._choose_on_host = jax.jit(self._choose)
        self._choose_for_steps = jax.jit(jax.vmap(self._choose, (None, 0, None, None)))

    def bind(self, data: TrainingData) -> Advance:
        config = self._config
        pool = _Pool(
            data.source_labels,
            data.source_train,
            np.int32(len(data.source_train)),
            np.int32(len(data.target)),
        )
        row_mb = np.prod(data.source.shape[1:]) * data.source.dtype.itemsize / 2**20
        # XLA's own CPU convolutions are many times slower inside a loop.
        can_loop = jax.default_backend() != "cpu" or config.fixed_features or config.backbone == "lenet"
        if not can_loop or row_mb * (len(data.source) + len(data.target)) > config.device_data_mb:
            return lambda state, count: self._from_host(state, count, data, pool)
        arrays = data.source[:], data.target[:], pool
        if row_mb * _COMMON_ROWS <= 64:
            arrays = jax.tree.map(lambda array: padded(config, array), arrays)
        resident = devices.replicate(arrays)
        return lambda state, count: self._many_steps(state, *resident, devices.replicate(np.int32(count)))

    def coming_target_rows(self, seed: int, steps: range, count: int) -> np.ndarray:
        """Which of `count` target rows those steps will draw, with the uniform sampler."""
        pool = _Pool(np.zeros(1, np.int32), np.zeros(1, np.int32), np.int32(1), np.int32(count))
        return np.unique(self._choose_for_steps(np.int32(seed), np.array(steps, np.int32), pool, None)[1])

    def _choose(self, seed: Array, step: Array, pool: _Pool, guesses: Array) -> tuple[Array, Array]:
        class_key, source_key, target_key = jax.random.split(step_key(seed, step, "rows"), 3)
        source_weights, target_weights = self._row_weights(
            class_key, pool.source_labels[pool.source_train], guesses
        )
        source_rows = pool.source_train[draw_rows(source_key, pool.source_count, self._size, source_weights)]
        return source_rows, draw_rows(target_key, pool.target_count, self._size, target_weights)

    def _loop(
        self, state: TrainState, source: Array, target: Array, pool: _Pool, count: Array
    ) -> tuple[TrainState, Metrics]:
        def batch_for(state: TrainState) -> Batch:
            chosen = self._choose(state.seed, state.step, pool, state.estimate.guesses)
            source_rows, target_rows = map(devices.own_share, chosen)
            return Batch(
                source[source_rows], pool.source_labels[source_rows], target[target_rows], target_rows
            )

        def add_step(_: Array, carry: tuple[TrainState, Metrics]) -> tuple[TrainState, Metrics]:
            state, metrics = self._step(carry[0], batch_for(carry[0]))
            return state, jax.tree.map(jnp.add, carry[1], metrics)

        metrics = jax.eval_shape(self._step, state, batch_for(state))[1]
        return lax.fori_loop(0, count, add_step, (state, jax.tree.map(lambda x: jnp.zeros(x.shape), metrics)))

    def _from_host(
        self, state: TrainState, count: int, data: TrainingData, pool: _Pool
    ) -> tuple[TrainState, Metrics]:
        seed, first, guesses = devices.first_copy((state.seed, state.step, state.estimate.guesses))
        # Choosing on the host keeps the reader from queueing behind the steps that it should run ahead of.
        pool, guesses = jax.device_put((pool, guesses), jax.local_devices(backend="cpu")[0])

        def read(step: int) -> Batch:
            chosen = self._choose_on_host(seed, np.int32(step), pool, guesses)
            source, target = (devices.host_share(np.asarray(rows)) for rows in chosen)
            return Batch(
                *devices.place((data.source[source], data.source_labels[source], data.target[target], target))
            )

        history: list[Metrics] = []
        with ThreadPoolExecutor(_READ_AHEAD) as readers:
            ahead: deque[Future[Batch]] = deque()
            for done in range(count):
                while len(ahead) < min(_READ_AHEAD, count - done):
                    ahead.append(readers.submit(read, first + done + len(ahead)))
                state, metrics = self._one_step(state, ahead.popleft().result())
                # Waiting for an earlier step bounds the batches in flight.
                jax.block_until_ready(history[-2:-1])
                history.append(metrics)
        return state, devices.place(jax.tree.map(lambda *values: sum(values), *jax.device_get(history)))


def padded(config: Config, array: np.ndarray) -> np.ndarray:
    """Gives all small data sets one shape, so that one compilation serves them all."""
    # A sampler that weighs rows would count the padding.
    if array.ndim == 0 or len(array) >= _COMMON_ROWS or config.sampler != "uniform":
        return array
    return np.pad(array, [(0, _COMMON_ROWS - len(array))] + [(0, 0)] * (array.ndim - 1))
