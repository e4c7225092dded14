"""Timing whole processes, and the sides of a comparison in turn, so that a busy moment hits all of them."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

# The benchmarks and the processes that they start measure this checkout, even if it is not installed.
CHECKOUT = str(Path(__file__).resolve().parents[1])
sys.path.insert(0, CHECKOUT)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [CHECKOUT, os.environ.get("PYTHONPATH")]))
FDD = ("-c", "from fdd_jax.cli.main import main; main()")


class Finished(NamedTuple):
    seconds: float
    gibibytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gibibytes:.2f} GiB"


def python(*arguments, **environment):
    """Runs a new Python process, and gives its time and peak memory."""
    start, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=os.environ | environment
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return Finished(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)


def timed(function, *arguments):
    """The function's result, and its seconds."""
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def seconds(function, *arguments):
    return timed(function, *arguments)[1]


def with_empty_cache(function, *arguments):
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, FDD_CACHE_DIR=cache):
        return function(*arguments)


def interleaved(sides, rounds):
    """The seconds of each side's first call, which compiles and warms it, and of its later ones."""
    first = {name: seconds(function) for name, function in sides.items()}
    times = {name: [] for name in sides}
    for _ in range(rounds):
        for name, function in sides.items():
            times[name].append(seconds(function))
    return first, times


def compare(title, sides, rounds, per=1, unit="s"):
    """Prints and returns the medians. `sides` maps names to functions, ours first."""
    first, times = interleaved(sides, rounds)
    scale = (1000 if unit == "ms" else 1) / per
    times = {name: [scale * value for value in values] for name, values in times.items()}
    medians = {name: statistics.median(values) for name, values in times.items()}
    print(title)
    for name, values in times.items():
        spread = f"({min(values):.2f} to {max(values):.2f})"
        ratio = medians[name] / next(iter(medians.values()))
        print(
            f"  {name:28}{medians[name]:9.2f} {unit} {spread:22}{ratio:5.2f}× ours; "
            f"first call {first[name]:.1f} s",
            flush=True,
        )
    return medians
