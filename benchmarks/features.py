"""Frozen features from JPEG files: FrozenEncoder against transformers in inference mode.

    python benchmarks/features.py [--backbones resnet50 dinov2_small] [--precision bfloat16] [--data FOLDER]

Both sides decode, resize and crop every file, with weights already loaded. Ours also hashes and checks the
files and writes an empty cache. The peer runs channels-last, at the best of several batch sizes.
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from matrix_rates import print_fair
from PIL import Image
from timing import compare, seconds, with_empty_cache
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode
from torch_backbones import TorchBackbone

from fdd_jax.cli.process import tune_process
from fdd_jax.data.image_files import read_image_folder
from fdd_jax.datasets.office import read_office
from fdd_jax.encoders.frozen import FrozenEncoder


def read_batch(resizing, paths):
    return torch.from_numpy(np.stack([resizing.apply(Image.open(path).convert("RGB")) for path in paths]))


def torch_features(model, loader, precision):
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16, enabled=precision == "bfloat16"):
        return torch.cat([model(batch.permute(0, 3, 1, 2) / 255).float() for batch in loader]).numpy()


def sample(data, count):
    rows = np.linspace(0, len(data) - 1, min(count, len(data)), dtype=int)
    return replace(
        data, content=[data.content[row] for row in rows], items=range(len(rows)), labels=data.labels[rows]
    )


def gigaflops(model):
    """For one image. The counter sees attention's products only in their plain form."""
    with FlopCounterMode(display=False) as counter, sdpa_kernel(SDPBackend.MATH):
        model(torch.zeros(1, 3, 224, 224))
    return counter.get_total_flops() / 1e9


def measure(name, data, options):
    def peer(paths, batch):
        collate = partial(read_batch, encoder.resizing)
        loader = torch.utils.data.DataLoader(paths, batch, num_workers=options.workers, collate_fn=collate)
        return torch_features(model, loader, options.precision)

    encoder, model = FrozenEncoder(name, options.precision), TorchBackbone(name)
    work, features = gigaflops(model), {}
    model = model.to(memory_format=torch.channels_last)
    model = torch.compile(model) if options.compile else model
    few = data.content[: max(options.batches)]
    peer(few[:2], 2)
    batch = min(options.batches, key=partial(seconds, peer, few))
    sides = {
        "fdd-jax": lambda: features.update(ours=with_empty_cache(encoder.encode, data)),
        f"transformers, batch {batch}": lambda: features.update(theirs=peer(data.content, batch)),
    }
    title = f"{name}, {options.precision}, {len(data)} files"
    ours, theirs = compare(title, sides, options.rounds, len(data), "ms").values()
    difference = np.linalg.norm(features["ours"] - features["theirs"]) / np.linalg.norm(features["theirs"])
    print(f"  The features differ by {difference:.0e}.")
    print_fair(theirs / ours, work, "image")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--backbones", nargs="+", default=["siglip2_base", "dinov2_small", "resnet50"])
    parser.add_argument("--batches", type=int, nargs="+", default=[2, 4, 8, 16], help="for the peer to try")
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--data", help="a folder of JPEG files (default: office31/webcam)")
    parser.add_argument("--images", type=int, default=96)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--workers", type=int, default=0, help="DataLoader workers; they pay only with spare cores"
    )
    parser.add_argument("--compile", action="store_true", help="run the peer under torch.compile")
    options = parser.parse_args()
    tune_process()
    data = read_image_folder(options.data) if options.data else read_office("office31/webcam")
    for name in options.backbones:
        measure(name, sample(data, options.images), options)


if __name__ == "__main__":
    main()
