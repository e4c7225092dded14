"""The peer: KL-DD in plain PyTorch. As a script, it runs a digit recipe from start to end.

python benchmarks/torch_fdd.py CONFIG [key=value ...]
"""

import math
import sys
import time

import torch
from torch import nn

from fdd_jax.config import load_config

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def lenet():
    return nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(20, 50, 5), nn.Dropout2d(0.5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
    )


class Network(nn.Module):
    def __init__(self, backbone, features, width, classes):
        super().__init__()
        bottleneck = nn.Linear(features, width), nn.BatchNorm1d(width), nn.LeakyReLU(), nn.Dropout(0.5)
        self.features = nn.Sequential(backbone, *bottleneck)
        self.classifier, self.critic = (
            nn.Sequential(
                nn.utils.spectral_norm(nn.Linear(width, width)),
                *(nn.LeakyReLU(), nn.Dropout(0.5)),
                nn.utils.spectral_norm(nn.Linear(width, classes)),
            )
            for _ in range(2)
        )
        self.to(DEVICE, memory_format=torch.channels_last)

    def forward(self, images, labels, reversal, eta):
        z = self.features(images)
        logits = self.classifier(z)
        reversed_z = z.detach() * (1 + reversal) - z * reversal
        p, q = self.critic(reversed_z).gather(1, logits.argmax(1, keepdim=True))[:, 0].float().chunk(2)
        discrepancy = p.mean() - q.logsumexp(0) + math.log(len(q))
        return nn.functional.cross_entropy(logits[: len(labels)], labels) - eta * discrepancy


def trainer(config, network, batches, compiled=False, bfloat16=False):
    """A function that takes a number of steps. `batches` yields both domains' images, and the labels."""
    loss, settings = torch.compile(network) if compiled else network, config.optimizer
    optimizer = torch.optim.SGD(
        network.parameters(), settings.learning_rate, settings.momentum, 0, settings.weight_decay, True
    )

    def run(steps):
        for _ in range(steps):
            optimizer.zero_grad()
            with torch.autocast(DEVICE, torch.bfloat16, enabled=bfloat16):
                value = loss(*next(batches), config.reversal_max, config.eta)
            value.backward()
            nn.utils.clip_grad_norm_(network.parameters(), settings.clip_norm)
            optimizer.step()
        value.item()

    return run


def on_device(pixels):
    return (torch.tensor(pixels, device=DEVICE) / 127.5 - 1).permute(0, 3, 1, 2)


def digit_batches(source, labels, target, size):
    source, target, labels = on_device(source), on_device(target), torch.tensor(labels, device=DEVICE).long()
    while True:
        rows, others = (torch.randint(len(x), (size,), device=DEVICE) for x in (source, target))
        yield torch.cat([source[rows], target[others]]), labels[rows]


def main():
    from fdd_jax.data.dataset import ReadOptions
    from fdd_jax.data.sources import read_data
    from fdd_jax.encoders.images import ImageEncoder

    config, encoder = load_config(sys.argv[1], sys.argv[2:]), ImageEncoder(28, 1)
    sets = [read_data(name, ReadOptions()) for name in (config.source, config.target, config.target_test)]
    source, target, test = (encoder.encode(data)[:] for data in sets)
    network, test = Network(lenet(), 800, config.network.width, 10), on_device(test)
    run = trainer(
        config, network, digit_batches(source, sets[0].labels.astype(int), target, config.batch_size)
    )
    run(1)
    start = time.perf_counter()
    for _ in range(config.evaluations):
        run(config.evaluate_every)
        with torch.inference_mode():
            network.eval()
            guesses = torch.cat([network.classifier(network.features(x)).argmax(1) for x in test.split(256)])
        network.train()
        print(f"Accuracy: {(guesses.cpu().numpy() == sets[2].labels.astype(int)).mean():.2%}")
    print(f"Seconds a step: {(time.perf_counter() - start) / config.steps}")


if __name__ == "__main__":
    main()
