import gc
from pathlib import Path

import numpy as np
import pytest

from fdd_jax import FDDClassifier


def footprint():
    """This process's memory maps, and its resident megabytes."""
    gc.collect()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return len(Path("/proc/self/maps").read_text().splitlines()), pages * 4096 / 2**20


@pytest.mark.slow
@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads Linux's /proc")
def test_memory_stays_level_over_three_hundred_fits_of_different_shapes():
    random, used = np.random.default_rng(0), []
    settings = {"network.width": 4, "self_training": 0, "eta": 0}
    for columns in range(2, 302):
        x = random.normal(size=(20, columns))
        FDDClassifier(steps=2, settings=settings).fit(x, np.arange(20) % 2).predict(x)
        used.append(footprint())
    (first_maps, first_memory), (maps, memory) = np.max(used[:30], axis=0), np.max(used, axis=0)
    print(f"\nFirst 30: {first_maps:.0f} maps, {first_memory:.0f} MB. All: {maps:.0f} maps, {memory:.0f} MB.")
    assert maps < 1.2 * first_maps and memory < 1.2 * first_memory
