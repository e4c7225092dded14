"""The paper's LeNet step with KL-DD: ours against the same step in PyTorch, both in float32.

    python benchmarks/lenet_step.py [--batches 64 128]

Both sides draw their batches from data that is already on the device. torch.compile needs a C++ compiler.
"""

import argparse
from functools import partial

import numpy as np
import torch_fdd
from matrix_rates import print_fair
from our_steps import our_steps
from timing import compare
from torch.utils.flop_counter import FlopCounterMode

from fdd_jax.config import load_config


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--batches", type=int, nargs="+", default=[64, 128])
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--compile", action="store_true", help="also run the peer under torch.compile")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    images, labels = (
        random.integers(0, 256, (5000, 28, 28, 1), np.uint8),
        random.integers(0, 10, 5000, np.int32),
    )
    for batch in options.batches:
        config = load_config("paper/mnist_usps", {"batch_size": batch})
        sides = {"fdd-jax": our_steps(config, images, labels)}
        for compiled in {False, options.compile}:
            name = "PyTorch, compiled" if compiled else "PyTorch, eager"
            network = torch_fdd.Network(torch_fdd.lenet(), 800, config.network.width, 10)
            batches = torch_fdd.digit_batches(images, labels, images, batch)
            sides[name] = torch_fdd.trainer(config, network, batches, compiled)
        sides = {name: partial(run, options.steps) for name, run in sides.items()}
        title = f"LeNet step, {batch} + {batch} images, on {torch_fdd.DEVICE}"
        ours, eager, *_ = compare(title, sides, options.rounds, options.steps, "ms").values()
        with FlopCounterMode(display=False) as counter:
            sides["PyTorch, eager"]()
        print_fair(eager / ours, counter.get_total_flops() / options.steps / 1e9, "step")


if __name__ == "__main__":
    main()
