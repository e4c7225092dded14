"""The loop around the train step: progress, logging, evaluation and checkpoints."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from fdd_jax.config import Config
from fdd_jax.errors import UserError
from fdd_jax.training import devices
from fdd_jax.training.assembly import Architecture, with_pretrained_weights
from fdd_jax.training.centres import domain_centres
from fdd_jax.training.evaluation import Logits
from fdd_jax.training.feeding import TrainingData
from fdd_jax.training.guesses import Correction, correction_for
from fdd_jax.training.programs import programs_for
from fdd_jax.training.state import TargetEstimate, TrainState
from fdd_jax.training.target_estimate import first_estimate, needs_refresh, refreshed

Record = dict[str, Any]
LARGE_TARGET = 50_000


class Diverged(UserError):
    """The loss stopped being finite."""


class Hooks(NamedTuple):
    """How the loop reports to the outside. Nothing that they return reaches the weights."""

    evaluate: Callable[[Logits], Record] = lambda logits: {}
    log: Callable[[Record], None] = lambda record: None
    save: Callable[[TrainState], None] | None = None


class Trainer:
    def __init__(self, config: Config, data: TrainingData, classes: int, architecture: Architecture) -> None:
        for key in ("centre_domains", "cluster_rounds", "neighbours"):
            if getattr(config, key) and config.adapts and not config.fixed_features:
                raise UserError(f"{key} needs fixed features: frozen=true, or a table or array.")
        self.config, self.data, self.classes, self.architecture = config, data, classes, architecture
        self._init, self._feeder, self.inference = programs_for(config, classes, architecture)

    @cached_property
    def _correction(self) -> Correction:
        return correction_for(self.config, self.data.target, self.classes)

    def initial_state(self) -> TrainState:
        estimate = first_estimate(self.config, self.data, self.classes)
        state = jax.device_get(self._init(np.int32(self.config.seed), self.data.source[:1], estimate))
        variables = (
            with_pretrained_weights(self.config, state.variables) if self.architecture else state.variables
        )
        if self.config.centre_domains and self.config.adapts:
            variables["centres"] = {"by_domain": domain_centres(self.config, self.data)}
        return state._replace(params=variables.pop("params"), collections=variables)

    def run(self, state: TrainState, hooks: Hooks, progress: bool = True) -> TrainState:
        """Trains from `state` to the last step."""
        config, step = self.config, int(state.step)
        periods = [config.log_every, config.evaluate_every, config.checkpoint_every]
        periods += [config.refresh_every] * needs_refresh(config)
        state, sums, logged = devices.replicate(state), [], step
        advance = self._feeder.bind(self.data)
        shown = progress and devices.is_main_process()
        with tqdm(
            desc=config.method, initial=step, total=config.steps, unit="step", disable=not shown or None
        ) as bar:

            def due(period: int) -> bool:
                return step % period == 0 or step == config.steps

            while step < config.steps:
                count = min(config.steps - step, *(period - step % period for period in periods))
                state, metrics = advance(state, count)
                step += count
                if diverged_at := devices.first_copy(state.diverged_at):
                    raise Diverged(
                        f"The loss became NaN or infinite at step {diverged_at}. The last good checkpoint, "
                        "if any, is kept. Try a lower optimizer.learning_rate or eta, in a new work folder."
                    )
                sums.append(devices.first_copy(metrics))
                bar.update(count)
                logits = partial(self.inference, state.variables)
                if due(config.log_every) or due(config.evaluate_every):
                    means = {
                        name: float(np.sum([s[name] for s in sums]) / (step - logged)) for name in metrics
                    }
                    hooks.log(
                        {
                            "step": step,
                            **means,
                            **(hooks.evaluate(logits) if due(config.evaluate_every) else {}),
                        }
                    )
                    bar.set_postfix(loss=f"{means['task_loss']:.3f}", refresh=False)
                    sums, logged = [], step
                if (
                    needs_refresh(config)
                    and step % config.refresh_every == 0
                    and config.warmup <= step / config.steps < 1
                ):
                    estimate = self._refreshed(devices.first_copy(state.estimate), logits, step)
                    state = state._replace(estimate=devices.replicate(estimate))
                if hooks.save and due(config.checkpoint_every):
                    hooks.save(devices.first_copy(state))
        return devices.first_copy(state)

    def _refreshed(self, last: TargetEstimate, logits: Logits, step: int) -> TargetEstimate:
        config, count = self.config, len(self.data.target)
        needs_every_row = config.sampler != "uniform" or config.cluster_rounds or config.neighbours
        # Most of a large target is not drawn before the next refresh, so guessing it would be wasted.
        chosen = (
            np.arange(count)
            if needs_every_row or count <= LARGE_TARGET
            else self._feeder.coming_target_rows(config.seed, range(step, step + config.refresh_every), count)
        )
        return refreshed(config, last, self.data, logits, step / config.steps, self._correction, chosen)
