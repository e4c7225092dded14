"""Our backbones against transformers', with the real weights, on Office-31 photographs."""

from functools import partial

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

from fdd_jax.data.decoding import read_image
from fdd_jax.models.checkpoints import convert_tensors
from fdd_jax.models.pretrained import checkpoint_folder, load_backbone

LARGE = ["resnet50", "microsoft/resnet-50", "vit_base", "dinov2_base", "swin_base"]


@pytest.fixture(scope="module")
def photographs(shared):
    places = ["amazon/images/bike", "webcam/images/mug", "dslr/images/keyboard"]
    paths = [shared / "data/office31" / place / "frame_0001.jpg" for place in places]
    return np.stack([read_image(path, 224) for path in paths]).astype(np.float32) / 255


def relative_error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


@pytest.mark.parametrize(
    "name",
    [
        "resnet18",
        "dinov2_small",
        "swin_tiny",
        "siglip2_base",
        *(pytest.param(name, marks=pytest.mark.slow) for name in LARGE),
    ],
)
def test_features_match_transformers(name, peer, pretrained, photographs):
    pretrained(checkpoint_folder, name)
    expected = peer("image_features", name, photographs)
    backbone = load_backbone(name)
    with jax.default_matmul_precision("highest"):
        features = jax.jit(backbone.module.apply, static_argnums=2)(backbone.variables, photographs, False)
    error = max(map(relative_error, np.asarray(features), expected))
    assert error < 1e-4


@pytest.mark.parametrize("name", ["resnet18", pytest.param("resnet50", marks=pytest.mark.slow)])
def test_resnet_gradient_in_training_mode_matches_transformers(name, peer, pretrained, photographs):
    # In float64: in float32, rounding flips some ReLUs and PyTorch differs from itself by over 1e-2.
    photographs = photographs[:, ::2, ::2].astype(np.float64)
    backbone = pretrained(partial(load_backbone, dtype=np.float64), name)
    width = 2048 if backbone.architecture["bottleneck"] else 512
    direction = np.random.default_rng(0).normal(size=(len(photographs), width)).astype(np.float32)
    expected = convert_tensors(peer("training_gradient", name, photographs, direction), backbone.architecture)

    def loss(params, batch_stats, images):
        variables = {"params": params, "batch_stats": batch_stats}
        features, updated = backbone.module.apply(variables, images, True, mutable="batch_stats")
        return (features * direction).sum(), updated["batch_stats"]

    with jax.enable_x64():
        gradient, batch_stats = jax.jit(jax.grad(loss, has_aux=True))(
            backbone.variables["params"], backbone.variables["batch_stats"], photographs
        )

    def joined(tree, leaf=None):
        return np.concatenate(
            [np.ravel(x) for path, x in sorted(flatten_dict(tree).items()) if leaf in (None, path[-1])]
        )

    error = relative_error(joined(gradient), joined(expected["params"]))
    assert error < 1e-4
    assert relative_error(joined(batch_stats, "mean"), joined(expected["batch_stats"], "mean")) < 1e-4
