"""Our train step on its own, set up as the command line sets it up. Import this before JAX."""

from fdd_jax.cli.process import tune_process

tune_process()

import jax  # noqa: E402

from fdd_jax.training import devices  # noqa: E402
from fdd_jax.training.assembly import trained_architecture  # noqa: E402
from fdd_jax.training.loop import Trainer  # noqa: E402
from fdd_jax.training.programs import programs_for  # noqa: E402


def our_steps(config, data, classes):
    """A function that takes a number of steps."""
    architecture = trained_architecture(config)
    advance = programs_for(config, classes, architecture).feeder.bind(data)
    state = devices.replicate(Trainer(config, data, classes, architecture).initial_state())

    def run(steps):
        nonlocal state
        state = jax.block_until_ready(advance(state, steps))[0]

    return run
