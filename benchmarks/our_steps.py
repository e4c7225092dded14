"""Our train step on its own, set up as the command line sets it up. Import this before JAX."""

from fdd_jax.cli.process import tune_process

tune_process()

import jax  # noqa: E402
import numpy as np  # noqa: E402

from fdd_jax import devices  # noqa: E402
from fdd_jax.config.learner import network_learner  # noqa: E402
from fdd_jax.problem import Problem  # noqa: E402
from fdd_jax.tasks import Classification  # noqa: E402
from fdd_jax.training.loop import Trainer  # noqa: E402


def our_steps(config, images, labels):
    """A function that takes a number of steps, with the same images as both domains."""
    rows = np.arange(len(images), dtype=np.int32)
    problem = Problem(Classification(int(labels.max()) + 1), images, labels, images, rows)
    trainer = Trainer(network_learner(config, pixels=True).recipe, problem, 0, config.device_data_mb)
    state = devices.replicate(trainer.initial_state())

    def run(steps):
        nonlocal state
        state = jax.block_until_ready(trainer.feed.advance(state, steps))[0]

    return run
