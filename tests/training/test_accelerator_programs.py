"""What XLA makes of the training loops for an H100, and what JAX hands to a TPU. No accelerator is needed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from fdd_jax.models.pretrained import checkpoint_folder

SCRIPT = Path(__file__).parents[2] / "benchmarks/compile_for_accelerators.py"
BACKBONES = {"ResNet-50": "resnet50", "ViT-B": "vit_base", "Swin-B": "swin_base"}
WHOLE = [pytest.param(recipe, ["1", "8"], marks=pytest.mark.slow) for recipe in ("LeNet", *BACKBONES)]


@pytest.mark.parametrize(("recipe", "devices"), [("LeNet", ["8"]), *WHOLE])
def test_the_loop_compiles_as_it_should(recipe, devices, unavailable, pretrained):
    if not (Path(sys.prefix) / "gpu-compiler").is_dir():
        unavailable("needs XLA's GPU compiler, which `make gpu-compiler` installs")
    if recipe in BACKBONES:
        pretrained(checkpoint_folder, BACKBONES[recipe], False)
    printed = subprocess.check_output([sys.executable, SCRIPT, "--recipes", recipe, "--devices", *devices])
    print(printed.decode())
    *on_h100, on_tpu = map(json.loads, printed.splitlines())
    assert len(on_h100) == len(devices)
    for program in (*on_h100, on_tpu):
        products = program["products"]
        assert products["rounded float32"] == 0 and products["float32"] > 0
        # A pretrained backbone trains in bfloat16, and has many more products than the heads.
        assert products["bfloat16"] > products["float32"] if recipe in BACKBONES else not products["bfloat16"]
        assert program["host_transfers"] == 0
    for program in on_h100:
        assert program["share_of_state_donated"] > 0.99
        assert program["gibibytes"] < (16 if recipe in BACKBONES else 0.5)
        expected = ["all-gather", "all-reduce", "reduce-scatter"] if program["devices"] > 1 else []
        assert program["collectives"] == expected
