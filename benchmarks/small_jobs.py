"""What most users meet: `fdd adapt` on two tables of 300 rows, and `predict` of one row.

    python benchmarks/small_jobs.py

A cold command has an empty cache. A warm one has what other tables of the same shape left in it.
"""

import argparse
import itertools
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import FDD, compare, python

NUMBERS = [f"x{column}" for column in range(10)]


def write_tables(folder, seed, rows=300):
    """Ten numbers and a category. The target's numbers have an offset."""
    random, paths = (
        np.random.default_rng(seed),
        [folder / f"{name}{seed}.csv" for name in ("source", "target")],
    )
    for shift, path in enumerate(paths):
        labels = random.permutation(rows) % 3
        numbers = random.normal(size=(rows, 10)) + 2 * np.eye(10)[labels] + 0.5 * shift
        table = pd.DataFrame(numbers.round(3), columns=NUMBERS)
        table.assign(site=random.choice(list("abcd"), rows), label=labels).to_csv(path, index=False)
    return paths


def commands(folder, rounds):
    seeds = itertools.count()

    def adapt(cache=None):
        seed = next(seeds)
        compiled = str(folder / (cache or f"cache{seed}"))
        arguments = "adapt", *write_tables(folder, seed), "--workdir", folder / f"run{seed}"
        python(*FDD, *arguments, JAX_COMPILATION_CACHE_DIR=compiled)

    sides = {
        "import jax, chex": partial(python, "-c", "import jax, chex"),
        "fdd adapt, cold": adapt,
        "fdd adapt, warm": partial(adapt, "cache0"),
    }
    compare("Two tables of 300 rows", sides, rounds)


def one_row(folder):
    from sklearn.ensemble import HistGradientBoostingClassifier

    import fdd_jax

    source = pd.read_csv(folder / "source0.csv")
    frame, array = source.drop(columns="label").astype({"site": "category"}), source[NUMBERS].to_numpy()
    models = {
        "A frame": (fdd_jax.load(folder / "run0"), frame),
        "An array": (fdd_jax.FDDClassifier().fit(array, source.label, X_target=array + 0.5), array),
    }
    for title, (model, x) in models.items():
        trees = HistGradientBoostingClassifier().fit(x, source.label)
        sides = {"fdd-jax": partial(model.predict, x[:1]), "boosted trees": partial(trees.predict, x[:1])}
        compare(f"{title} of one row", sides, 200, unit="ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    with tempfile.TemporaryDirectory() as name:
        commands(Path(name), parser.parse_args().rounds)
        one_row(Path(name))
