"""Batches for the train step: from data on the device, or read ahead from disk. Both draw the same rows."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from fdd_jax import devices
from fdd_jax.objectives.base import Metrics
from fdd_jax.problem import COMMON_ROWS, Problem, padded
from fdd_jax.training.recipe import Recipe
from fdd_jax.training.sampling import Pool, choose_rows
from fdd_jax.training.state import Batch, TrainState
from fdd_jax.training.step import TrainStep

_READ_AHEAD = 4
_STEPS_CHOSEN_TOGETHER = 50


class Feed(NamedTuple):
    """The steps of one fit.

    Attributes:
        advance: Takes the replicated state and a number of steps, and gives the state and the summed metrics.
        most_steps: How many to take in one call, so that a request to stop is seen within seconds.
    """

    advance: Callable[[TrainState, int], tuple[TrainState, Metrics]]
    most_steps: int


class Feeder:
    def __init__(self, recipe: Recipe, step: TrainStep) -> None:
        self._recipe, self._step, self._choose = recipe, jax.jit(step), partial(choose_rows, recipe)
        self.one_step = devices.mapped(step, donate_first=True)
        self.many_steps = devices.mapped(self._loop, donate_first=True)
        self._choose_together = jax.jit(jax.vmap(self._choose, (None, 0, None, None)))

    def bind(self, problem: Problem, device_data_mb: float) -> Feed:
        pool, family = Pool.of(problem), self._recipe.network.family
        row_mb = np.prod(problem.source.shape[1:]) * problem.source.dtype.itemsize / 2**20
        # XLA's own CPU convolutions take seconds a step, and many times that inside a loop.
        if family not in (None, "lenet") and jax.default_backend() == "cpu":
            return Feed(partial(self._from_host, problem, pool), 1)
        most_steps = 100 if family else 1000
        if row_mb * (len(problem.source) + len(problem.target)) > device_data_mb:
            return Feed(partial(self._from_host, problem, pool), most_steps)
        arrays = problem.source[:], problem.target[:], pool
        # A sampler that weighs rows would count the padding.
        if row_mb * COMMON_ROWS <= 64 and not self._recipe.objective.sampler:
            arrays = jax.tree.map(padded, arrays)
        resident = devices.replicate(arrays)
        return Feed(
            lambda state, count: self.many_steps(state, *resident, devices.replicate(np.int32(count))),
            most_steps,
        )

    def coming_rows(self, pool: Pool, state: TrainState, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Each domain's row numbers for the next `count` steps of the replicated `state`, a row per step."""
        seed, first, objective = devices.first_copy((state.seed, state.step, state.objective))
        given, block = jax.device_put((pool, objective)), np.arange(_STEPS_CHOSEN_TOGETHER, dtype=np.int32)
        starts = range(first, first + count, len(block))
        blocks = jax.device_get([self._choose_together(seed, start + block, *given) for start in starts])
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *blocks)

    def _loop(
        self, state: TrainState, source: Array, target: Array, pool: Pool, count: Array
    ) -> tuple[TrainState, Metrics]:
        def batch_for(state: TrainState) -> Batch:
            chosen = self._choose(state.seed, state.step, pool, state.objective)
            return _batch(source, target, pool, *map(devices.own_share, chosen))

        def add_step(_: Array, carry: tuple[TrainState, Metrics]) -> tuple[TrainState, Metrics]:
            state, metrics = self._step(carry[0], batch_for(carry[0]))
            return state, jax.tree.map(jnp.add, carry[1], metrics)

        metrics = jax.eval_shape(self._step, state, batch_for(state))[1]
        return lax.fori_loop(0, count, add_step, (state, jax.tree.map(lambda x: jnp.zeros(x.shape), metrics)))

    def _from_host(self, problem: Problem, pool: Pool, state: TrainState, count: int) -> tuple[Any, Metrics]:
        # Choosing first keeps the readers from queueing on the device behind the steps.
        chosen = self.coming_rows(pool, state, count)

        def read(step: int) -> Batch:
            rows = (devices.host_share(domain[step]) for domain in chosen)
            return devices.place(_batch(problem.source, problem.target, pool, *rows))

        history: list[Metrics] = []
        with ThreadPoolExecutor(_READ_AHEAD) as readers:
            ahead: deque[Future[Batch]] = deque()
            for done in range(count):
                while len(ahead) < min(_READ_AHEAD, count - done):
                    ahead.append(readers.submit(read, done + len(ahead)))
                state, metrics = self.one_step(state, ahead.popleft().result())
                # Waiting for an earlier step bounds the batches in flight.
                jax.block_until_ready(history[-2:-1])
                history.append(metrics)
        return state, devices.place(jax.tree.map(lambda *values: sum(values), *jax.device_get(history)))


def _batch(source: Any, target: Any, pool: Pool, rows: Any, target_rows: Any) -> Batch:
    domains = None if pool.domains is None else pool.domains[rows]
    return Batch(
        source[rows], pool.labels[rows], pool.weights[rows], target[target_rows], target_rows, domains
    )
