"""Timing several sides of a comparison in turn, so that a busy moment hits all of them."""

import statistics
import time


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def compare(title, sides, rounds, per=1, unit="s"):
    """`sides` maps names to functions, ours first. A first, untimed call of each compiles and warms it."""
    first = {name: seconds(function) for name, function in sides.items()}
    times = {name: [] for name in sides}
    for _ in range(rounds):
        for name, function in sides.items():
            times[name].append(seconds(function) / per * (1000 if unit == "ms" else 1))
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
