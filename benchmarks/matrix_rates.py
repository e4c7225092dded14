"""Each library's rate on one large float32 matrix product, which tells luck from skill in a comparison.

A fair ratio is a measured ratio divided by the ratio of these rates.
"""

import platform
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from timing import interleaved

# Not a power of two, whose rows would compete for the same cache lines.
SIDE = 2000


class Rates(NamedTuple):
    """In GFLOP/s."""

    jax: float
    torch: float

    def fair(self, ratio):
        return ratio * self.torch / self.jax

    def __str__(self):
        return f"{processor()}: JAX multiplies at {self.jax:.0f} GFLOP/s, and PyTorch at {self.torch:.0f}"


@cache
def rates():
    import jax
    import torch

    matrix = np.random.default_rng(0).standard_normal((SIDE, SIDE), np.float32)
    ours, theirs, product = jax.device_put(matrix), torch.from_numpy(matrix), jax.jit(jax.numpy.matmul)
    sides = {"jax": lambda: product(ours, ours).block_until_ready(), "torch": lambda: theirs @ theirs}
    _, times = interleaved(sides, 9)
    return Rates(**{name: 2e-9 * SIDE**3 / np.median(values) for name, values in times.items()})


def processor():
    about = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name = re.search(r"model name\s*: (.*)", about)
    return (
        f"{name[1]}, {'with' if 'avx512f' in about else 'without'} AVX-512" if name else platform.processor()
    )


def print_fair(ratio, gigaflops=None, unit="item"):
    """`gigaflops` is the work for one item. No float32 program that does it all can beat the floor."""
    floor = f"; the floor is {1000 * gigaflops / rates().jax:.1f} ms for each {unit}" if gigaflops else ""
    print(f"  Fair ratio {rates().fair(ratio):.2f}{floor}. {rates()}.", flush=True)
