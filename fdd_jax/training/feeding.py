"""Getting batches to the train step: from data on the device, or read ahead from disk. Both draw the same rows."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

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


def make_advance(config: Config, step: TrainStep, data: TrainingData, classes: int) -> Advance:
    size = devices.whole_batch(config.batch_size)
    aligned = config.adapts and config.sampler == "implicit_alignment"
    row_weights = implicit_alignment(classes, min(classes, size) // 2 or 1) if aligned else equal_weights
    target_count = len(data.target)

    def choose_rows(
        seed: Array, number: Array, labels: Array, train: Array, guesses: Array
    ) -> tuple[Array, Array]:
        class_key, source_key, target_key = jax.random.split(step_key(seed, number, "rows"), 3)
        source_weights, target_weights = row_weights(class_key, labels[train], guesses)
        source_rows = train[draw_rows(source_key, len(train), size, source_weights)]
        return source_rows, draw_rows(target_key, target_count, size, target_weights)

    megabytes = sum(np.prod(rows.shape) * rows.dtype.itemsize for rows in (data.source, data.target)) / 2**20
    # XLA's own CPU convolutions are many times slower inside a loop.
    can_loop = jax.default_backend() != "cpu" or config.frozen or config.backbone in ("none", "lenet")
    feed = _from_device if megabytes <= config.device_data_mb and can_loop else _from_host
    return feed(step, data, choose_rows)


def _from_device(
    step: TrainStep, data: TrainingData, choose_rows: Callable[..., tuple[Array, Array]]
) -> Advance:
    @jax.jit
    def one_step(state: TrainState, data: TrainingData) -> tuple[TrainState, Metrics]:
        rows = choose_rows(
            state.seed, state.step, data.source_labels, data.source_train, state.estimate.guesses
        )
        source, target = map(devices.own_share, rows)
        return step(state, Batch(data.source[source], data.source_labels[source], data.target[target]))  # type: ignore[arg-type]

    def many_steps(state: TrainState, data: TrainingData, count: Array) -> tuple[TrainState, Metrics]:
        def add_step(_: Array, carry: tuple[TrainState, Metrics]) -> tuple[TrainState, Metrics]:
            state, metrics = one_step(carry[0], data)
            return state, jax.tree.map(jnp.add, carry[1], metrics)

        zeros = jax.tree.map(lambda x: jnp.zeros(x.shape), jax.eval_shape(one_step, state, data)[1])
        return lax.fori_loop(0, count, add_step, (state, zeros))

    run = devices.mapped(many_steps, donate_first=True)
    resident = devices.replicate(TrainingData(*(rows[:] for rows in data)))
    return lambda state, count: run(state, resident, devices.replicate(np.int32(count)))


def _from_host(
    step: TrainStep, data: TrainingData, choose_rows: Callable[..., tuple[Array, Array]]
) -> Advance:
    run, choose = devices.mapped(step, donate_first=True), jax.jit(choose_rows)
    # Choosing on the host keeps the reader from queueing behind the steps that it is meant to run ahead of.
    host = jax.local_devices(backend="cpu")[0]
    labels, train = jax.device_put((data.source_labels, data.source_train), host)

    def advance(state: TrainState, count: int) -> tuple[TrainState, Metrics]:
        seed, first, guesses = devices.first_copy((state.seed, state.step, state.estimate.guesses))

        def read(number: int) -> Batch:
            chosen = choose(seed, np.int32(number), labels, train, guesses)
            source, target = (devices.host_share(np.asarray(rows)) for rows in chosen)
            return devices.place(Batch(data.source[source], data.source_labels[source], data.target[target]))  # type: ignore[arg-type]

        history: list[Metrics] = []
        with ThreadPoolExecutor(_READ_AHEAD) as pool:
            ahead: deque[Future[Batch]] = deque()
            for done in range(count):
                while len(ahead) < min(_READ_AHEAD, count - done):
                    ahead.append(pool.submit(read, first + done + len(ahead)))
                state, metrics = run(state, ahead.popleft().result())
                # Waiting for an earlier step bounds the batches in flight.
                jax.block_until_ready(history[-2:-1])
                history.append(metrics)
        return state, devices.place(jax.tree.map(lambda *values: sum(values), *jax.device_get(history)))

    return advance
