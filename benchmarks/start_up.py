"""How long the quick commands take, from a new process."""

import subprocess
import sys
from functools import partial

from timing import FDD, compare


def python(code, *arguments):
    return partial(subprocess.run, [sys.executable, "-c", code, *arguments], capture_output=True)


if __name__ == "__main__":
    fdd = partial(python, FDD[1])
    compare(
        "Commands",
        {"fdd --help": fdd("--help"), "A config error": fdd("train", "--config", "quickstart", "stpes=1")},
        5,
    )
    compare("Imports", {name: python(f"import {name}") for name in ("fdd_jax.divergences", "jax, chex")}, 5)
