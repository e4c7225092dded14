"""The loop around the train step: progress, logging, evaluation, refreshes and checkpoints."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import lru_cache, partial

import jax
import numpy as np
from tqdm import tqdm

from fdd_jax import devices
from fdd_jax.errors import Diverged, Preempted
from fdd_jax.model import Model
from fdd_jax.objectives.base import Snapshot
from fdd_jax.problem import Problem
from fdd_jax.tasks import Task
from fdd_jax.training.feeding import Feeder
from fdd_jax.training.hooks import Hooks
from fdd_jax.training.preemption import deferred_sigterm
from fdd_jax.training.recipe import Recipe
from fdd_jax.training.sampling import Pool
from fdd_jax.training.state import TrainState
from fdd_jax.training.step import make_init, make_train_step


@lru_cache(maxsize=16)
def _programs(recipe: Recipe, task: Task) -> tuple[Callable[..., TrainState], Feeder]:
    return make_init(recipe, task), Feeder(recipe, make_train_step(recipe, task))


class Trainer:
    """One fit of a recipe. Data of up to `device_data_mb` lives on each device."""

    def __init__(self, recipe: Recipe, problem: Problem, seed: int = 0, device_data_mb: float = 1024) -> None:
        self.recipe, self.problem, self.seed = recipe, problem, seed
        self.plan = recipe.objective.plan(problem, seed, recipe.steps)
        self._init, self.feeder = _programs(recipe, problem.task)
        self.feed = self.feeder.bind(problem, device_data_mb)

    def initial_state(self) -> TrainState:
        return jax.device_get(self._init(np.int32(self.seed), self.problem.source[:1], self.plan.state))

    def model(self, state: TrainState) -> Model:
        return Model(
            self.problem.task, self.recipe.network, state.variables, self.plan.notes(state.objective)
        )

    def run(self, state: TrainState, hooks: Hooks) -> Model:
        """Trains from `state` to the last step."""
        steps, step, model = self.recipe.steps, int(state.step), self.model(state)
        evaluate_every, refreshes = -(-steps // hooks.evaluations), self.plan.refreshes
        periods = hooks.log_every, evaluate_every, hooks.checkpoint_every, self.feed.most_steps
        state, sums, logged = devices.replicate(state), [], step
        shown = hooks.progress and devices.is_main_process()
        bar = tqdm(desc=hooks.progress, initial=step, total=steps, unit="step", disable=not shown or None)

        def due(period: int) -> bool:
            return step % period == 0 or step == steps

        with bar, deferred_sigterm() if hooks.checkpoints else nullcontext(lambda: False) as must_stop:
            while step < steps:
                stops = steps, *(step + period - step % period for period in periods), *refreshes
                count = min(stop for stop in stops if stop > step) - step
                state, metrics = self.feed.advance(state, count)
                step += count
                _require_finite(state)
                sums.append(devices.first_copy(metrics))
                bar.update(count)
                if due(evaluate_every) or step in refreshes:
                    model = self.model(devices.first_copy(state._replace(optimizer=None)))
                if due(hooks.log_every) or due(evaluate_every):
                    means = {
                        name: float(np.sum([s[name] for s in sums]) / (step - logged)) for name in metrics
                    }
                    hooks.log(
                        {"step": step, **means, **(hooks.evaluate(model) if due(evaluate_every) else {})}
                    )
                    bar.set_postfix(loss=f"{means['loss']:.3f}", refresh=False)
                    sums, logged = [], step
                if step in refreshes:
                    snapshot = Snapshot(step, model, partial(self._coming_target_rows, state))
                    refreshed = refreshes[step](devices.first_copy(state.objective), snapshot)
                    state = state._replace(objective=devices.replicate(refreshed))
                stopping = must_stop()
                if hooks.checkpoints and (stopping or due(hooks.checkpoint_every)):
                    hooks.checkpoints.save(step, devices.first_copy(state))
                if stopping:
                    raise Preempted
        return model

    def _coming_target_rows(self, state: TrainState, count: int) -> np.ndarray:
        return np.unique(self.feeder.coming_rows(Pool.of(self.problem), state, count)[1])


def _require_finite(state: TrainState) -> None:
    if step := devices.first_copy(state.diverged_at):
        raise Diverged(
            f"The loss became NaN or infinite at step {step}. The last good checkpoint, if any, is kept. "
            "Try a lower optimizer.learning_rate or eta, in a new work folder."
        )
