"""Backbones by name: a short name, a Hugging Face name, a local folder, or `package.module:name`.

Every backbone is a Linen module called as `module(images, train)`. It takes float images in [0, 1] of shape
(batch, 224, 224, 3), applies its own mean and deviation, and returns (batch, features).
"""

import functools
import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flax
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax import traverse_util

from fdd_jax.errors import UserError, first_few
from fdd_jax.models.backbone_layers import IMAGE_SIZE
from fdd_jax.models.bert import Bert
from fdd_jax.models.checkpoints import (
    CONFIG,
    PREPROCESSOR,
    TOWERS,
    WEIGHTS,
    Architecture,
    convert_tensors,
    read_architecture,
)
from fdd_jax.models.hub import Catalogue
from fdd_jax.models.resnet import ResNet
from fdd_jax.models.siglip import SiglipImages, SiglipTexts
from fdd_jax.models.swin import Swin
from fdd_jax.models.vit import VisionTransformer
from fdd_jax.plugins import is_plugin, load_plugin

HUB_NAMES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.tv_in1k",
    "vit_base": "google/vit-base-patch16-224",
    "swin_tiny": "microsoft/swin-tiny-patch4-window7-224",
    "swin_base": "microsoft/swin-base-patch4-window7-224",
    "dinov2_small": "facebook/dinov2-small",
    "dinov2_base": "facebook/dinov2-base",
    "siglip2_base": "google/siglip2-base-patch16-224",
}
BACKBONES = Catalogue("backbone", HUB_NAMES, "a Hugging Face name, a folder, or package.module:name")
_FAMILIES = {
    "resnet": ResNet,
    "vit": VisionTransformer,
    "swin": Swin,
    "siglip_images": SiglipImages,
    "siglip_texts": SiglipTexts,
    "bert": Bert,
}


@dataclass(frozen=True)
class Backbone:
    """A module and its weights.

    Attributes:
        variables: `params` and `batch_stats` (empty without batch norm) as NumPy arrays, or None for a user's
            module that comes with no weights.
        architecture: JSON from which `build_module` makes the module again, with no network and no weights.
    """

    module: nn.Module
    variables: dict[str, Any] | None
    architecture: Architecture


def load_backbone(name: str, *, dtype: Any = jnp.float32, axis_name: str | None = None) -> Backbone:
    """The module, computing in `dtype` with batch norm synchronised over `axis_name`, and float32 weights."""
    if is_plugin(name):
        return _load_users_backbone(name, dtype, axis_name)
    folder = checkpoint_folder(name)
    architecture = read_architecture(folder)
    variables = read_variables(folder, architecture)
    images = jax.ShapeDtypeStruct((1, IMAGE_SIZE, IMAGE_SIZE, 3), jnp.float32)
    check_shapes(functools.partial(build_module(architecture).init, train=False), images, variables, folder)
    return Backbone(build_module(architecture, dtype, axis_name), variables, architecture)


def backbone_architecture(name: str) -> Architecture:
    """`load_backbone(name).architecture`, without reading or downloading weights."""
    if is_plugin(name):
        return {"family": "plugin", "name": name}
    return read_architecture(checkpoint_folder(name, weights=False))


def build_module(
    architecture: Architecture, dtype: Any = jnp.float32, axis_name: str | None = None
) -> nn.Module:
    if architecture["family"] == "plugin":
        return _load_users_backbone(architecture["name"], dtype, axis_name).module
    settings: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value for key, value in architecture.items()
    }
    family = _FAMILIES[str(settings.pop("family"))]
    return family(**settings, **_accepted(family, dtype=dtype, axis_name=axis_name))


def checkpoint_folder(name: str, weights: bool = True) -> Path:
    """The local folder of a backbone. Downloads only what Hugging Face's cache lacks."""
    return BACKBONES.folder(name, [CONFIG, WEIGHTS] if weights else [CONFIG], [PREPROCESSOR])


def read_variables(folder: Path, architecture: Architecture) -> dict[str, Any]:
    tensors = read_tensors(folder / WEIGHTS, TOWERS.get(architecture["family"], ""))
    return convert_tensors(tensors, architecture)


def read_tensors(path: Path, prefix: str = "") -> dict[str, np.ndarray]:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            return {name: file.get_tensor(name) for name in file.offset_keys() if name.startswith(prefix)}
    except (OSError, SafetensorError) as error:
        raise UserError(
            f"Cannot read the weights in {path}: {error}. Copy or download them again."
        ) from error


def check_shapes(init: Any, item: jax.ShapeDtypeStruct, variables: dict[str, Any], folder: Path) -> None:
    expected = jax.eval_shape(lambda given: init(jax.random.key(0), given), item)
    wanted, found = (
        {(name, leaf.shape) for name, leaf in traverse_util.flatten_dict(tree, sep="/").items()}
        for tree in (expected, variables)
    )
    if differing := sorted({name for name, _ in wanted ^ found}):
        raise UserError(
            f"{folder / WEIGHTS} does not fit its {CONFIG}: missing, extra or misshapen are "
            f"{first_few(differing, 3)}. Use both files of one unmodified model."
        )


def _load_users_backbone(name: str, dtype: Any, axis_name: str | None) -> Backbone:
    made = load_plugin(name)
    if callable(made) and not isinstance(made, nn.Module):
        settings = _accepted(made, dtype=dtype, axis_name=axis_name)
        try:
            inspect.signature(made).bind(**settings)
        except TypeError as error:
            raise UserError(f"Cannot call {name}: {error}. Give its arguments default values.") from error
        made = made(**settings)
    module, variables = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not isinstance(module, nn.Module) or (variables is not None and "params" not in variables):
        raise UserError(
            f"{name} is not a backbone. Name a Flax Linen module, or a function that returns one or "
            '(module, {"params": ...}).'
        )
    fields = _accepted(type(module), axis_name=axis_name) if axis_name else {}
    if variables is not None:
        variables = {"batch_stats": {}} | jax.tree.map(
            np.asarray, nn.meta.unbox(flax.core.unfreeze(variables))
        )
    return Backbone(
        module.clone(**fields) if fields else module, variables, {"family": "plugin", "name": name}
    )


def _accepted(function: Any, **settings: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    return {key: value for key, value in settings.items() if key in parameters}
