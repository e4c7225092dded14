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

from fdd_jax.config import Config
from fdd_jax.data import augment
from fdd_jax.models.network import SOURCE, TARGET, Activations, Network
from fdd_jax.objectives.base import Metrics, Objective, Outputs, View
from fdd_jax.training.devices import AXIS, gather, own_share
from fdd_jax.training.optimizer import build_optimizer
from fdd_jax.training.state import Batch, TargetEstimate, TrainState, step_key

TrainStep = Callable[[TrainState, Batch], tuple[TrainState, Metrics]]


def make_init(config: Config, network: Network, objective: Objective) -> Callable[..., TrainState]:
    # It runs once, so optimising it would cost more than it saves.
    @partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    def init(seed: Array, rows: Array, estimate: TargetEstimate) -> TrainState:
        zero = jnp.zeros((), jnp.int32)
        rows = augment.centre_crop(augment.as_floats(rows), config.crop_size)
        collections: dict[str, Any] = dict(network.init(step_key(seed, zero, "init"), rows))
        if ("critic", network.classes) in network.critics:
            for tree in (collections["params"], collections["spectral"]):
                tree["critic"] = tree["classifier"]
        params = collections.pop("params")
        optimizer = build_optimizer(config.optimizer, config.steps).init(params)
        return TrainState(seed, zero, params, collections, optimizer, objective.state, estimate, zero)

    return init


def make_train_step(config: Config, network: Network, objective: Objective) -> TrainStep:
    """A step for one device's share of a batch, to be run inside `devices.mapped`."""
    optimizer = build_optimizer(config.optimizer, config.steps)
    views = objective.views

    def render(view: View, batch: Batch, key: Array) -> Array:
        rows = augment.as_floats(batch.source if view.domain == "source" else batch.target)
        usual = config.augment if rows.ndim == 4 else "none"
        change = view.augment or augment.usual(usual, config.crop_size or config.image_size)
        # A key for each row of the whole batch makes the result the same on any number of devices.
        keys = own_share(jax.random.split(key, len(rows) * jax.device_count()))
        return augment.centre_crop(jax.vmap(change)(keys, rows), config.crop_size)

    def loss(params: Any, state: TrainState, stacked: Array, batch: Batch) -> tuple[Array, Any]:
        domains = [SOURCE if view.domain == "source" else TARGET for view in views.values()]
        activations, collections = network.apply(
            {**state.collections, "params": params},
            stacked,
            train=True,
            reversal=config.reversal_max * jnp.tanh(state.step / (2 * config.reversal_steps)),
            domain=np.repeat(domains, len(batch.source)),
            rngs={
                "dropout": jax.random.fold_in(
                    step_key(state.seed, state.step, "dropout"), lax.axis_index(AXIS)
                )
            },
            mutable=list(state.collections),
        )
        # The estimators are not means over rows, so every device computes the loss of the whole batch.
        by_view, labels, rows = gather(
            (_unstack(activations, list(views)), batch.source_labels, batch.target_rows)
        )
        estimate = state.estimate
        outputs = Outputs(
            views=by_view,
            source_labels=labels,
            source_weights=estimate.class_weights[labels],
            target_shares=estimate.shares,
            target_guesses=estimate.guesses[rows],
            guess_weights=estimate.guess_weights[rows],
            target_margin=estimate.margin,
            progress=state.step / config.steps,
        )
        value, objective_state, metrics = objective.loss(outputs, state.objective)
        chex.assert_rank(value, 0)
        return value, (collections, objective_state, metrics)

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
