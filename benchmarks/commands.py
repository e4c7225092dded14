"""Each command on Office-31's A→W, whether a second run compiles anything, and what surrounds the steps."""

import tempfile
import time
from pathlib import Path
from unittest import mock

from timing import FDD, python

from fdd_jax.cli.process import tune_process


def commands(folder):
    run, compiled, pair = folder / "run", folder / "compiled", ("office31/amazon", "office31/webcam")
    # Extracts the features, unless they are cached already.
    python(*FDD, "adapt", *pair, "--workdir", folder / "features", "method=source_only", "steps=1")
    for title, arguments in {
        "adapt": (*pair, "--workdir", run),
        "adapt again": (*pair, "--workdir", folder / "again", "seed=1"),
        "eval": (run,),
        "predict": (run, pair[1], "--out", folder / "out.csv"),
        "export": (run, "--out", folder / "model.zip"),
        "report": (run,),
        "shift": pair,
    }.items():
        before = set(compiled.glob("*-cache"))
        result = python(*FDD, title.split()[0], *arguments, JAX_COMPILATION_CACHE_DIR=str(compiled))
        print(
            f"{title:12}{result}; compiled {len(set(compiled.glob('*-cache')) - before)} programs", flush=True
        )


def around_the_steps(folder):
    """One period of the paper's recipe: 3,000 steps, 30 log lines, an evaluation and a checkpoint."""
    tune_process()
    import jax

    import fdd_jax
    from fdd_jax.training.feeding import Feeder
    from fdd_jax.training.loop import Trainer

    spent, bind = {"loop": 0, "steps": 0}, Feeder.bind

    def timed(name, function):
        def run(*arguments, **keywords):
            start = time.perf_counter()
            result = jax.block_until_ready(function(*arguments, **keywords))
            spent[name] += time.perf_counter() - start
            return result

        return run

    def timed_feed(*arguments):
        feed = bind(*arguments)
        return feed._replace(advance=timed("steps", feed.advance))

    with (
        mock.patch.object(Trainer, "run", timed("loop", Trainer.run)),
        mock.patch.object(Feeder, "bind", timed_feed),
    ):
        fdd_jax.train(
            fdd_jax.load_config("paper/usps_mnist", ["steps=3000", "evaluations=1"]), folder / "digits"
        )
    rest = spent["loop"] - spent["steps"]
    print(f"Evaluation, logging and checkpoints: {rest:.1f} s, {rest / spent['loop']:.1%} of the loop")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        commands(Path(name))
        around_the_steps(Path(name))
