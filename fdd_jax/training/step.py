"""The one train step, over stacked source and target batches."""

from collections.abc import Callable
from functools import partial
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array, lax

from fdd_jax import augment
from fdd_jax.devices import AXIS, gather, own_share
from fdd_jax.models.network import Activations, Critic
from fdd_jax.objectives.base import Metrics, Outputs, View
from fdd_jax.problem import SOURCE, TARGET
from fdd_jax.tasks import Task
from fdd_jax.training.recipe import Recipe
from fdd_jax.training.state import Batch, TrainState, step_key

TrainStep = Callable[[TrainState, Batch], tuple[TrainState, Metrics]]


def make_init(recipe: Recipe, task: Task) -> Callable[..., TrainState]:
    network = recipe.module(task.outputs)

    # It runs once, so optimising it would cost more than it saves.
    @partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def init(seed: Array, rows: Array, objective_state: Any) -> TrainState:
        zero = jnp.zeros((), jnp.int32)
        rows = augment.centre_crop(augment.as_floats(rows), recipe.network.crop_size)
        collections: dict[str, Any] = dict(network.init(step_key(seed, zero, "init"), rows))
        if ("critic", Critic()) in network.critics:
            for tree in (collections["params"], collections["spectral"]):
                tree["critic"] = tree["classifier"]
        params = collections.pop("params")
        optimizer = recipe.optimizer.transformation(recipe.steps).init(params)
        return TrainState(seed, zero, params, collections, optimizer, objective_state, zero)

    return init


def make_train_step(recipe: Recipe, task: Task) -> TrainStep:
    """A step for one device's share of a batch, to be run inside `devices.mapped`."""
    network, optimizer = recipe.module(task.outputs), recipe.optimizer.transformation(recipe.steps)
    objective, views, crop_size = recipe.objective, recipe.objective.views, recipe.network.crop_size

    def render(view: View, batch: Batch, key: Array) -> Array:
        rows = augment.as_floats(batch.source if view.domain == "source" else batch.target)
        change = view.augment or augment.usual(recipe.augment, crop_size or rows.shape[1])
        # A key for each row of the whole batch makes the result the same on any number of devices.
        keys = own_share(jax.random.split(key, len(rows) * jax.device_count()))
        return augment.centre_crop(jax.vmap(change)(keys, rows), crop_size)

    def loss(params: Any, state: TrainState, stacked: Array, batch: Batch) -> tuple[Array, Any]:
        domains = [SOURCE if view.domain == "source" else TARGET for view in views.values()]
        dropout_key = jax.random.fold_in(step_key(state.seed, state.step, "dropout"), lax.axis_index(AXIS))
        activations, collections = network.apply(
            {**state.collections, "params": params},
            stacked,
            train=True,
            reversal=recipe.reversal_max * jnp.tanh(state.step / (2 * recipe.reversal_steps)),
            domain=np.repeat(domains, len(batch.source)),
            rngs={"dropout": dropout_key},
            mutable=list(state.collections),
        )
        # The estimators are not means over rows, so every device computes the loss of the whole batch.
        about_rows = batch.source_labels, batch.source_weights, batch.target_rows
        *gathered, sources = gather((_unstack(activations, list(views)), *about_rows, batch.source_domains))
        outputs = Outputs(*gathered, state.step / recipe.steps, task, source_domains=sources)  # type: ignore[misc, call-arg]
        value, objective_state, metrics = objective.loss(outputs, state.objective)
        chex.assert_rank(value, 0)
        return value, (collections, objective_state, metrics)

    # Accelerators otherwise round the factors of a float32 product to TF32 or bfloat16.
    @jax.default_matmul_precision("highest")
    def train_step(state: TrainState, batch: Batch) -> tuple[TrainState, Metrics]:
        keys = jax.random.split(step_key(state.seed, state.step, "augment"), len(views))
        stacked = jnp.concatenate(
            [render(view, batch, key) for view, key in zip(views.values(), keys, strict=True)]
        )
        (value, (collections, objective_state, metrics)), gradient = jax.value_and_grad(loss, has_aux=True)(
            state.params, state, stacked, batch
        )
        # The gather's transpose sums all devices' identical losses; the mean undoes that.
        gradient = lax.pmean(gradient, AXIS)
        updates, optimizer_state = optimizer.update(gradient, state.optimizer, state.params)
        norm = optax.tree.norm(gradient)
        diverges = (state.diverged_at == 0) & ~(jnp.isfinite(value) & jnp.isfinite(norm))
        state = state._replace(
            step=state.step + 1,
            params=optax.apply_updates(state.params, updates),
            collections=collections,
            optimizer=optimizer_state,
            objective=objective_state,
            diverged_at=jnp.where(diverges, state.step + 1, state.diverged_at),
        )
        return state, {**metrics, "loss": value, "grad_norm": norm}

    return train_step


def _unstack(activations: Activations, names: list[str]) -> dict[str, Activations]:
    parts = jax.tree.map(lambda x: x.reshape(len(names), -1, *x.shape[1:]), activations)
    return {name: jax.tree.map(lambda x, i=i: x[i], parts) for i, name in enumerate(names)}
