"""Compiles the paper's training loops for an H100 with no GPU at hand, and lowers them for a TPU.

    python benchmarks/compile_for_accelerators.py [--devices 1 8] [--recipes LeNet ResNet-50 ViT-B Swin-B]

Each line of output is JSON about one program. `make gpu-compiler` installs what it needs.
"""

import argparse
import json
import mmap
import os
import re
import sys
from functools import partial
from pathlib import Path
from unittest import mock

COMPILER = Path(sys.prefix) / "gpu-compiler"
sys.path[:0] = str(Path(__file__).resolve().parents[1]), str(COMPILER)
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ.pop("JAX_DEFAULT_MATMUL_PRECISION", None)

import jax  # noqa: E402
import numpy as np  # noqa: E402
from jax.experimental import topologies  # noqa: E402

from fdd_jax.config import load_config  # noqa: E402
from fdd_jax.config.learner import network_learner  # noqa: E402
from fdd_jax.problem import Problem  # noqa: E402
from fdd_jax.tasks import Classification  # noqa: E402
from fdd_jax.training.feeding import Feeder  # noqa: E402
from fdd_jax.training.sampling import Pool  # noqa: E402
from fdd_jax.training.step import make_init, make_train_step  # noqa: E402

_COLLECTIVE = r"(all-reduce|all-gather|all-to-all|reduce-scatter|collective-permute)(-start)?$"
_HOST_TRANSFER = r"[ .](?:infeed|outfeed|send|recv)\W|python_\w*callback"
_AMAZON_TO_WEBCAM = 2817, 795, 31
# A config, its overrides, and the source rows, target rows and classes of its data.
RECIPES = {
    "LeNet": ("paper/mnist_usps", {}, (60_000, 7291, 10)),
    "ResNet-50": ("paper/office31", {}, _AMAZON_TO_WEBCAM),
    "ViT-B": ("paper/office31", {"backbone": "vit_base"}, _AMAZON_TO_WEBCAM),
    "Swin-B": ("paper/office31", {"backbone": "swin_base"}, _AMAZON_TO_WEBCAM),
}


def h100s(count):
    """Stand-ins for the devices. XLA's description of an H100 is a text inside the plugin's library."""
    path = next(COMPILER.glob("jax_plugins/xla_cuda*/*.so"))
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as library:
        name = library.find(b'device_description_str: "NVIDIA H100 80GB HBM3"')
        text = library[library.rfind(b"gpu_device_info {", 0, name) : library.find(b"\n", name)].decode()
    return topologies.get_topology_desc("h100", "cuda", target_config=text, topology=f"1x1x{count}").devices


def lowered_loop(name, backend, devices):
    """The product's own mapped loop as it is on that backend, and the bytes of its state."""
    config_name, overrides, (source_rows, target_rows, classes) = RECIPES[name]
    config = load_config(config_name, overrides)
    source, target = (
        np.broadcast_to(np.uint8(0), (rows, config.image_size, config.image_size, config.channels))
        for rows in (source_rows, target_rows)
    )
    rows = np.arange(source_rows, dtype=np.int32)
    problem = Problem(Classification(classes), source, rows % classes, target, rows)
    pretend = {"default_backend": lambda: backend, "device_count": lambda: len(devices)}
    with mock.patch.multiple(jax, pmap=partial(jax.pmap, devices=devices), **pretend):
        recipe = network_learner(config, pixels=True).recipe
        objective_state = recipe.objective.plan(problem, 0, recipe.steps).state
        state = jax.eval_shape(make_init(recipe, problem.task), np.int32(0), source[:1], objective_state)
        arguments = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((len(devices), *x.shape), x.dtype),
            (state, source, target, Pool.of(problem), np.int32(1)),
        )
        loop = Feeder(recipe, make_train_step(recipe, problem.task)).many_steps
        if backend == "gpu":
            lowered = loop.lower(*arguments)
        else:
            lowered = jax.jit(loop).trace(*arguments).lower(lowering_platforms=(backend,))
        return lowered, sum(x.size * x.dtype.itemsize for x in jax.tree.leaves(state))


def products(stablehlo):
    """How many matrix products and convolutions there are of each precision."""
    counts = {"float32": 0, "bfloat16": 0, "rounded float32": 0}
    for line in re.findall(r"stablehlo\.(?:dot_general|convolution).*", stablehlo):
        operands = line.rpartition(" : ")[2].partition("->")[0]
        exact = line.count("HIGHEST") == 2
        counts["bfloat16" if "xf32" not in operands else "float32" if exact else "rounded float32"] += 1
    return counts


def for_h100(name, count):
    lowered, state_bytes = lowered_loop(name, "gpu", h100s(count))
    compiled = lowered.compile()
    memory, text = compiled.memory_analysis(), compiled.as_text()
    operations = re.findall(r"[\]})] ([a-z-]+)\(", text)
    return {
        "gibibytes": round(memory.peak_memory_in_bytes / 2**30, 2),
        "share_of_state_donated": memory.alias_size_in_bytes / state_bytes,
        "products": products(lowered.as_text()),
        "collectives": sorted({op.removesuffix("-start") for op in operations if re.match(_COLLECTIVE, op)}),
        "host_transfers": len(re.findall(_HOST_TRANSFER, text)),
    }


def for_tpu(name):
    text = lowered_loop(name, "tpu", jax.devices()[:1])[0].as_text()
    return {"products": products(text), "host_transfers": len(re.findall(_HOST_TRANSFER, text))}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--devices", nargs="+", type=int, default=[1, 8])
    options = parser.parse_args()
    for name in options.recipes:
        for count in options.devices:
            print(
                json.dumps({"recipe": name, "for": "H100", "devices": count} | for_h100(name, count)),
                flush=True,
            )
        print(json.dumps({"recipe": name, "for": "TPU", "devices": 1} | for_tpu(name)), flush=True)


if __name__ == "__main__":
    main()
