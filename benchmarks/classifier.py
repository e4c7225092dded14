"""One network's `fit` against skada's DANN, with the same layers, batches and steps, in float32.

    python benchmarks/classifier.py [--rows 10000 1000000] [--columns 100]

Each fit is the first of a new process, with no compilation cache. Imports and making the data are not timed.
Both sides standardise the columns. Ours also estimates the target's class shares.
"""

import argparse
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np


def domains(rows, columns):
    random = np.random.default_rng(0)
    centres = random.normal(size=(5, columns)) * 2 / columns**0.5
    labels = random.integers(5, size=(2, rows))
    source, target = both = random.standard_normal((2, rows, columns), np.float32)
    # In place, so that making the data does not set the peak of memory.
    for label, centre in enumerate(np.float32(centres)):
        both[labels == label] += centre
    target += np.float32(random.normal(size=columns) * 0.3)
    return source, labels[0], target, labels[1]


def ours(source, labels, target, config):
    from fdd_jax import FDDClassifier

    start = time.perf_counter()
    model = FDDClassifier(settings={"members": ["network"]}).fit(source, labels, X_target=target)
    return time.perf_counter() - start, model.predict, model.config_


def peer(source, labels, target, config):
    import torch
    from skada.deep import DANN
    from sklearn.preprocessing import StandardScaler
    from torch import nn
    from torch.nn.utils import spectral_norm

    width, dropout, settings = config.network.width, config.network.dropout, config.optimizer

    def head(outputs, *last):
        layers = spectral_norm(nn.Linear(width, width)), nn.LeakyReLU(), nn.Dropout(dropout)
        return nn.Sequential(*layers, spectral_norm(nn.Linear(width, outputs)), *last)

    class Reversed(nn.Module):
        def forward(self, z):
            return z.detach() * (1 + config.reversal_max) - z * config.reversal_max

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            first = nn.Linear(source.shape[1], width)
            self.features = nn.Sequential(first, nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(dropout))
            self.classifier = head(labels.max() + 1)

        def forward(self, x, sample_weight=None):
            return self.classifier(self.features(x))

    # skada trains by epochs, so one epoch over as many drawn rows as our steps take is the same work.
    torch.optim.SGD([torch.zeros(1)])  # Its first use imports more of PyTorch.
    start = time.perf_counter()
    scaler = StandardScaler().fit(source[:20_000])
    drawn = np.random.default_rng(0).integers(len(source), size=(2, config.steps * config.batch_size))
    model = DANN(
        Network(),
        layer_name="features",
        domain_classifier=nn.Sequential(Reversed(), head(1, nn.Sigmoid(), nn.Flatten(0))),
        batch_size=config.batch_size,
        max_epochs=1,
        train_split=None,
        verbose=0,
        lr=settings.learning_rate,
        optimizer__momentum=settings.momentum,
        optimizer__nesterov=True,
        optimizer__weight_decay=settings.weight_decay,
    )
    model.fit(
        scaler.transform(np.concatenate([source[drawn[0]], target[drawn[1]]])),
        np.concatenate([labels[drawn[0]], np.full(drawn.shape[1], -1)]),
        sample_domain=np.repeat([1, -1], drawn.shape[1]),
    )
    seconds = time.perf_counter() - start
    assert len(model.history[-1, "batches"]) == config.steps
    return seconds, lambda x: model.predict(scaler.transform(x), np.full(len(x), -1)), config


def measure(side, rows, columns, config):
    source, labels, target, truth = domains(rows, columns)
    seconds, predict, config = side(source, labels, target, config)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return config, (seconds, memory, np.mean(predict(target[:10_000]) == truth[:10_000]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for rows in options.rows:
        results, config = {ours: [], peer: []}, None
        for side in options.rounds * [ours, peer]:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                config, result = process.submit(measure, side, rows, options.columns, config).result()
            results[side].append(result)
        print(f"{rows:,} rows a domain, {options.columns} columns, {config.steps} steps")
        for name, side in (("fdd-jax", ours), ("skada", peer)):
            seconds, memory, accuracy = zip(*results[side], strict=True)
            ratio = statistics.median(seconds) / statistics.median(result[0] for result in results[ours])
            print(
                f"  {name:10}{statistics.median(seconds):7.2f} s ({min(seconds):.2f} to {max(seconds):.2f}) "
                f"{ratio:5.2f}× ours; {max(memory):.2f} GiB; target accuracy {accuracy[0]:.1%}",
                flush=True,
            )


if __name__ == "__main__":
    main()
