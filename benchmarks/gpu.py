"""The three comparisons for a GPU, on generated images and random weights, so that nothing is downloaded.

    python benchmarks/gpu.py [--tiny]

`--tiny` only checks that everything runs, and suits a CPU. Its ratios mean nothing.
"""

import argparse
import json
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timing import FDD, compare, python

from fdd_jax.config import load_config

# Both libraries share the GPU.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
RANDOM = np.random.default_rng(0)


def write_digits(folder, tiny):
    settings = {key: str(folder / f"{key}.npz") for key in ("source", "target", "target_test")}
    for path, count in zip(settings.values(), (100, 100, 100) if tiny else (60_000, 7291, 2007), strict=True):
        np.savez(path, x=RANDOM.integers(0, 256, (count, 28, 28), np.uint8), y=np.arange(count) % 10)
    return [f"{key}={path}" for key, path in settings.items()]


def digits(folder, data, tiny):
    settings = [*data, *(("steps=4", "evaluations=1") if tiny else ("steps=45000", "evaluations=15"))]
    ours = python(*FDD, "train", "--config", "paper/mnist_usps", "--workdir", folder / "digits", *settings)
    peer = python(Path(__file__).with_name("torch_fdd.py"), "paper/mnist_usps", *settings)
    print(f"The digits recipe with {settings[-2]}, from the command to the end")
    print(f"  fdd-jax {ours}\n  PyTorch, eager {peer}; {peer.seconds / ours.seconds:.2f}× ours", flush=True)


def sweep(folder, data, tiny):
    seeds, settings = range(2 if tiny else 9), [*data, *["steps=4"] * tiny]
    grid = {
        "title": "Seeds",
        "columns": [{"benchmark": "digits", "tasks": ["M→U"]}],
        "rows": {"KL-DD": {"runs": [{}]}},
        "seeds": list(seeds),
    }
    (folder / "grid.yaml").write_text(json.dumps(grid))
    train = partial(python, *FDD, "train", "--config", "short/mnist_usps", *settings)
    # The first run fills the compilation cache for both sides.
    train("--workdir", folder / "first")
    in_turn = sum(train("--workdir", folder / f"seed{seed}", f"seed={seed}").seconds for seed in seeds)
    ours = python(*FDD, "reproduce", folder / "grid.yaml", "--workdir", folder / "sweep", *settings).seconds
    print(f"{len(seeds)} short digit runs")
    print(
        f"  as a sweep {ours:.1f} s\n  in turn {in_turn:.1f} s; {in_turn / ours:.2f}× the sweep", flush=True
    )


def write_photographs(folder, count):
    for index in range(count):
        path = folder / str(index % 4) / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = Image.fromarray(RANDOM.integers(0, 256, (30, 30, 3), np.uint8))
        coarse.resize((300, 300), Image.Resampling.BICUBIC).save(path)
    return sorted(folder.glob("*/*.jpg"))


def fine_tuning(folder, tiny):
    import torch_photographs
    from our_steps import our_steps

    from fdd_jax.domains import read_domains
    from fdd_jax.fitting import Job

    batch, steps, rounds = (2, 1, 1) if tiny else (32, 40, 3)
    paths = write_photographs(folder / "photographs", 8 if tiny else 2000)
    settings = dict.fromkeys(("source", "target"), str(folder / "photographs"))
    config = load_config(
        "paper/office31", settings | {"backbone": "fdd_jax.models.resnet:ResNet", "batch_size": batch}
    )
    problem = Job(config, read_domains(config)).problem
    peer = partial(torch_photographs.trainer, config, paths, problem.task.classes)
    sides = {
        "fdd-jax": our_steps(config, problem.source, problem.labels),
        "PyTorch, eager": peer(),
        "PyTorch, compiled, bfloat16": peer(compiled=True, bfloat16=True),
    }
    sides = {name: partial(run, steps) for name, run in sides.items()}
    compare(f"Fine-tuning ResNet-50 from JPEG files, {batch} + {batch} images", sides, rounds, steps, "ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tiny", action="store_true")
    tiny = parser.parse_args().tiny
    found = python("-c", "import jax, torch; print(jax.default_backend(), torch.cuda.is_available())").output
    if not tiny and found.split()[-2:] != ["gpu", "True"]:
        parser.error("JAX and PyTorch must both see a GPU. Without one, add --tiny.")
    with tempfile.TemporaryDirectory() as name:
        os.environ["FDD_CACHE_DIR"], folder = name, Path(name)
        data = write_digits(folder, tiny)
        digits(folder, data, tiny)
        sweep(folder, data, tiny)
        fine_tuning(folder, tiny)


if __name__ == "__main__":
    main()
