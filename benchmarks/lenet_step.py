"""The paper's LeNet step with KL-DD: ours against the same step in PyTorch, both in float32.

    python benchmarks/lenet_step.py [--batches 64 128] [--compile]

Both sides draw their batches from data that is already on the device.
"""

import argparse
import math

from timing import compare

from fdd_jax.cli.process import tune_process

tune_process()

import jax  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
from torch import nn  # noqa: E402

from fdd_jax.config import load_config  # noqa: E402
from fdd_jax.training import devices  # noqa: E402
from fdd_jax.training.feeding import TrainingData  # noqa: E402
from fdd_jax.training.loop import Trainer  # noqa: E402
from fdd_jax.training.programs import programs_for  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class TorchNetwork(nn.Module):
    def __init__(self, width=500):
        super().__init__()
        self.features = nn.Sequential(
            *(nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(20, 50, 5), nn.Dropout2d(0.5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(800, width), nn.BatchNorm1d(width), nn.LeakyReLU(), nn.Dropout(0.5)),
        )
        self.classifier, self.critic = (
            nn.Sequential(
                nn.utils.spectral_norm(nn.Linear(width, width)),
                *(nn.LeakyReLU(), nn.Dropout(0.5)),
                nn.utils.spectral_norm(nn.Linear(width, 10)),
            )
            for _ in range(2)
        )

    def forward(self, images, labels, reversal, eta):
        z = self.features(images)
        logits = self.classifier(z)
        reversed_z = z.detach() * (1 + reversal) - z * reversal
        p, q = self.critic(reversed_z).gather(1, logits.argmax(1, keepdim=True))[:, 0].chunk(2)
        discrepancy = p.mean() - q.logsumexp(0) + math.log(len(q))
        return nn.functional.cross_entropy(logits[: len(labels)], labels) - eta * discrepancy


def torch_steps(config, images, labels, steps, compiled):
    network = TorchNetwork().to(DEVICE, memory_format=torch.channels_last)
    loss = torch.compile(network) if compiled else network
    settings = config.optimizer
    optimizer = torch.optim.SGD(
        network.parameters(), settings.learning_rate, 0.9, 0, settings.weight_decay, True
    )
    images = (torch.tensor(images, device=DEVICE) / 127.5 - 1).permute(0, 3, 1, 2)
    labels = torch.tensor(labels, device=DEVICE).long()

    def run():
        for _ in range(steps):
            rows = torch.randint(len(images), (2 * config.batch_size,), device=DEVICE)
            optimizer.zero_grad()
            value = loss(images[rows], labels[rows[: config.batch_size]], 0.1, config.eta)
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), settings.clip_norm)
            optimizer.step()
        value.item()

    return run


def our_steps(config, images, labels, steps):
    data = TrainingData(images, labels, np.arange(len(images), dtype=np.int32), images)
    advance = programs_for(config, 10, None).feeder.bind(data)
    state = devices.replicate(Trainer(config, data, 10, None).initial_state())

    def run():
        nonlocal state
        state = jax.block_until_ready(advance(state, steps))[0]

    return run


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--batches", type=int, nargs="+", default=[24, 64, 128, 320])
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--compile", action="store_true", help="also run the peer under torch.compile")
    options = parser.parse_args()
    random = np.random.default_rng(0)
    data = (
        random.integers(0, 256, (5000, 28, 28, 1), np.uint8),
        random.integers(10, size=5000, dtype=np.int32),
    )
    for batch in options.batches:
        arguments = load_config("paper/mnist_usps", {"batch_size": batch}), *data, options.steps
        sides = {"fdd-jax": our_steps(*arguments), "PyTorch, eager": torch_steps(*arguments, False)}
        if options.compile:
            sides["PyTorch, compiled"] = torch_steps(*arguments, True)
        compare(
            f"LeNet step, {batch} + {batch} images, on {DEVICE}", sides, options.rounds, options.steps, "ms"
        )


if __name__ == "__main__":
    main()
