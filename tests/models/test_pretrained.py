import json
import shutil

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from fdd_jax.errors import UserError
from fdd_jax.models.convolution import CPU_KERNELS, convolve
from fdd_jax.models.hub import REVISIONS
from fdd_jax.models.pretrained import (
    HUB_NAMES,
    backbone_architecture,
    build_module,
    checkpoint_folder,
    load_backbone,
)

SMALL = [
    {"family": "resnet", "depths": [1, 1], "bottleneck": True},
    {"family": "vit", "width": 16, "depth": 1, "heads": 2, "hidden": 32, "patch": 8, "layer_scale": True},
    {"family": "swin", "width": 8, "depths": [2], "heads": [2], "window": 4},
]
IMAGES = np.random.default_rng(0).random((4, 32, 32, 3), np.float32)


@pytest.fixture
def resnet18(unavailable):
    try:
        return checkpoint_folder("resnet18")
    except UserError as error:
        unavailable(str(error))


def random_variables(module):
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), IMAGES, False))
    return jax.tree_util.tree_map_with_path(
        lambda path, x: (path[-1].key in ("var", "scale")) + 0.1 * rng.standard_normal(x.shape, x.dtype),
        shapes,
    )


@pytest.mark.parametrize("architecture", SMALL, ids=lambda architecture: architecture["family"])
def test_bfloat16_trains_float32_parameters_in_nearly_the_same_direction(architecture):
    variables = random_variables(build_module(architecture, jnp.bfloat16))

    def gradient(dtype):
        def loss(params):
            module = build_module(architecture, dtype)
            features, _ = module.apply(variables | {"params": params}, IMAGES, True, mutable="batch_stats")
            return jnp.sum(features[0] ** 2)

        return np.concatenate(
            [np.ravel(x) for x in jax.tree.leaves(jax.jit(jax.grad(loss))(variables["params"]))]
        )

    exact, rounded = gradient(jnp.float32), gradient(jnp.bfloat16)
    assert rounded.dtype == np.float32
    assert 0 < np.linalg.norm(rounded - exact) < 0.2 * np.linalg.norm(exact)


def test_batch_norm_over_an_axis_equals_one_large_batch():
    whole, split = build_module(SMALL[0]), build_module(SMALL[0], axis_name="devices")
    variables = random_variables(whole)
    expected, _ = jax.jit(lambda x: whole.apply(variables, x, True, mutable="batch_stats"))(IMAGES)
    mapped = jax.vmap(
        lambda x: split.apply(variables, x, True, mutable="batch_stats")[0], axis_name="devices"
    )
    np.testing.assert_allclose(
        jax.jit(mapped)(IMAGES.reshape(2, 2, 32, 32, 3)).reshape(4, -1), expected, atol=1e-4
    )


@pytest.mark.parametrize(
    ("height", "width", "size", "stride"),
    [(14, 14, 3, 1), (17, 16, 3, 1), (7, 5, 3, 1), (15, 14, 3, 2), (9, 8, 1, 2)],
)
def test_the_cpu_convolution_equals_the_plain_one(height, width, size, stride):
    rng = np.random.default_rng(0)
    x, kernel = (
        rng.standard_normal((2, height, width, 5), "f4"),
        rng.standard_normal((size, size, 5, 6), "f4"),
    )

    class Layer(nn.Module):
        @nn.compact
        def __call__(self, x, kernel):
            return convolve(self, x, kernel, stride)

    _, rearranged = jax.jit(lambda: Layer().apply({}, x, kernel, mutable=CPU_KERNELS))()
    # A kernel of zeros shows that the rearranged one is what gets used.
    fast = jax.jit(Layer().apply)(rearranged, x, 0 * kernel)
    np.testing.assert_allclose(fast, Layer().apply({}, x, kernel), atol=2e-4)


def test_cached_weights_load_without_the_network_and_rebuild_from_json(resnet18, monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", None)
    backbone = load_backbone("timm/resnet18.a1_in1k", dtype=jnp.bfloat16, axis_name="devices")
    assert sum(x.size for x in jax.tree.leaves(backbone.variables["params"])) == 11_176_512
    rebuilt = build_module(json.loads(json.dumps(backbone.architecture)), jnp.bfloat16, "devices")
    assert rebuilt == backbone.module
    assert backbone_architecture(str(resnet18)) == backbone.architecture


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"architecture": "resnet34"}', "does not fit its config.json.*stage0_block2"),
        ("config.json", '{"model_type": "convnext"}', "its architecture is convnext"),
        ("config.json", '{"model_type": "vit", "hidden_act": "gelu_new"}', "its hidden_act is gelu_new"),
        ("config.json", '{"model_type": "vit"}', "lacks 'patch_size'"),
        ("model.safetensors", "<html>", "Cannot read the weights"),
        ("model.safetensors", None, "has no model.safetensors"),
    ],
)
def test_a_faulty_folder_is_explained(resnet18, tmp_path, file, content, message):
    folder = shutil.copytree(resnet18, tmp_path / "model")
    (folder / file).unlink()
    if content:
        (folder / file).write_text(content)
    with pytest.raises(UserError, match=message):
        load_backbone(str(folder))


def test_unknown_names_and_failed_downloads_are_explained(monkeypatch):
    def refuse(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(UserError, match="Did you mean resnet50"):
        load_backbone("resnet-50")
    with pytest.raises(UserError, match=r"https://huggingface\.co/someone/model in a folder"):
        load_backbone("someone/model")


def test_a_download_is_pinned_and_says_its_size(tmp_path, monkeypatch, caplog, resnet18):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with caplog.at_level("INFO", "fdd_jax"):
        folder = checkpoint_folder("resnet18")
    assert folder.is_relative_to(tmp_path) and folder.name == REVISIONS["timm/resnet18.a1_in1k"]
    assert not list(tmp_path.glob("*/refs/main"))
    assert f"revision {folder.name[:12]}: 47 MB" in caplog.text
    assert set(HUB_NAMES.values()) <= set(REVISIONS)


PLUGINS = """
import flax.linen as nn

class Net(nn.Module):
    width: int = 3
    dtype: object = None
    axis_name: str | None = None

instance = Net(5)
number = 7

def factory(dtype):
    return Net(6, dtype)

def trained():
    return Net(8), {"params": {"bias": 2.0}}

def needy(width):
    return Net(width)
"""


def test_a_users_module_plugs_in_as_class_instance_factory_or_with_weights(tmp_path, monkeypatch):
    (tmp_path / "own_backbones.py").write_text(PLUGINS)
    monkeypatch.syspath_prepend(tmp_path)
    half = jnp.bfloat16
    for name, width, dtype in [
        ("Net", 3, half),
        ("instance", 5, None),
        ("factory", 6, half),
        ("trained", 8, None),
    ]:
        backbone = load_backbone(f"own_backbones:{name}", dtype=half, axis_name="devices")
        module = build_module(backbone.architecture, half, "devices")
        assert (module.width, module.dtype, module.axis_name) == (width, dtype, "devices")
        assert backbone.variables == (
            {"params": {"bias": 2}, "batch_stats": {}} if name == "trained" else None
        )
    for name, message in [("number", "is not a backbone"), ("needy", "Cannot call.*width")]:
        with pytest.raises(UserError, match=message):
            load_backbone(f"own_backbones:{name}")
