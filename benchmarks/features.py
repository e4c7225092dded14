"""Frozen features from JPEG files: FrozenEncoder against transformers in inference mode.

    python benchmarks/features.py [--backbones resnet50 dinov2_small] [--precision bfloat16] [--data FOLDER]

Both sides decode, resize and crop every file, with weights already loaded. Ours also hashes and checks the
files and writes an empty cache. The peer runs channels-last, at the best of several batch sizes.
"""

import argparse
import os
import statistics
import tempfile
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import torch
from PIL import Image
from timing import seconds
from torch_backbones import TorchBackbone

from fdd_jax.data.image_files import read_image_folder
from fdd_jax.datasets.office import read_office
from fdd_jax.encoders.frozen import FrozenEncoder


def read_batch(resizing, paths):
    return torch.from_numpy(np.stack([resizing.apply(Image.open(path).convert("RGB")) for path in paths]))


def torch_features(model, loader, precision):
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
        return torch.cat([model(batch.permute(0, 3, 1, 2) / 255).float() for batch in loader]).numpy()


def our_features(encoder, data):
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, FDD_CACHE_DIR=cache):
        return encoder.encode(data)


def sample(data, count):
    rows = np.linspace(0, len(data) - 1, min(count, len(data)), dtype=int)
    return replace(
        data, content=[data.content[row] for row in rows], items=range(len(rows)), labels=data.labels[rows]
    )


def compare(name, data, options):
    def loader(paths, batch):
        collate = partial(read_batch, encoder.resizing)
        return torch.utils.data.DataLoader(paths, batch, num_workers=options.workers, collate_fn=collate)

    def peer_seconds(paths, batch):
        return seconds(torch_features, model, loader(paths, batch), options.precision)

    few = sample(data, 16)
    encoder = FrozenEncoder(name, options.precision)
    first_call = seconds(our_features, encoder, sample(data, 2))
    model = TorchBackbone(name).to(memory_format=torch.channels_last)
    if options.compile:
        model = torch.compile(model)
    expected = torch_features(model, loader(few.content, 4), options.precision)
    difference = np.linalg.norm(our_features(encoder, few) - expected) / np.linalg.norm(expected)
    batch = min((2, 4, 8, 16), key=lambda batch: min(peer_seconds(few.content, batch) for _ in range(2)))

    ours, peer = [], []
    for _ in range(options.rounds):
        ours.append(len(data) / seconds(our_features, encoder, data))
        peer.append(len(data) / peer_seconds(data.content, batch))
    print(f"{name}, {options.precision}, {len(data)} files (features differ by {difference:.0e})")
    for side, rates in (("fdd-jax", ours), (f"transformers, batch {batch}", peer)):
        print(f"  {side:24}{statistics.median(rates):6.1f} images/s ({min(rates):.1f} to {max(rates):.1f})")
    ratio = statistics.median(ours) / statistics.median(peer)
    print(f"  ratio {ratio:.2f}; loading and compiling ours took {first_call:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backbones", nargs="+", default=["resnet50", "dinov2_small"])
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--data", help="a folder of JPEG files (default: office31/webcam)")
    parser.add_argument("--images", type=int, default=96)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--workers", type=int, default=0, help="DataLoader workers; they pay only with spare cores"
    )
    parser.add_argument("--compile", action="store_true", help="run the peer under torch.compile")
    options = parser.parse_args()
    data = read_image_folder(options.data) if options.data else read_office("office31/webcam")
    for name in options.backbones:
        compare(name, sample(data, options.images), options)


if __name__ == "__main__":
    main()
