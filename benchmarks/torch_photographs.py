"""The peers' photographs, and the peer for fine-tuning: ResNet-50 from random weights."""

import os
import random

import numpy as np
import torch
import torch_fdd
from own_transformers import transformers
from PIL import Image, ImageOps
from torch.utils.data import DataLoader, Dataset, RandomSampler


class Photographs(Dataset):
    """`item(image, path)` makes an item of each file, once it is resized to 256×256."""

    def __init__(self, paths, item):
        self.paths, self.item = paths, item

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        path = self.paths[index]
        return self.item(Image.open(path).convert("RGB").resize((256, 256), Image.Resampling.BILINEAR), path)


def random_crop_and_label(image, path):
    side = 256 * random.uniform(0.08, 1) ** 0.5
    left, top = (random.uniform(0, 256 - side) for _ in range(2))
    image = image.resize((224, 224), Image.Resampling.BILINEAR, (left, top, left + side, top + side))
    image = ImageOps.mirror(image) if random.random() < 0.5 else image
    return np.array(image), int(path.parent.name)


class ResNet(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.model = transformers.ResNetModel(transformers.ResNetConfig())

    def forward(self, images):
        return self.model(images).pooler_output.flatten(1)


def trainer(config, paths, classes, **options):
    torch.backends.cudnn.benchmark = True
    loader = DataLoader(
        Photographs(paths, random_crop_and_label),
        2 * config.batch_size,
        sampler=RandomSampler(paths, replacement=True, num_samples=10**9),
        num_workers=min(8, (os.cpu_count() + 1) // 2),
        multiprocessing_context="spawn",  # Forking beside JAX's threads can deadlock.
        pin_memory=torch_fdd.DEVICE == "cuda",
    )

    def batches():
        for batch in loader:
            images, labels = (x.to(torch_fdd.DEVICE, non_blocking=True) for x in batch)
            yield images.permute(0, 3, 1, 2) / 127.5 - 1, labels[: config.batch_size]

    network = torch_fdd.Network(ResNet(), 2048, config.network.width, classes)
    return torch_fdd.trainer(config, network, batches(), **options)
