"""Translates timm's and transformers' settings and tensors into this package's modules."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from flax import traverse_util

from fdd_jax.errors import UserError
from fdd_jax.models.backbone_layers import IMAGE_SIZE, IMAGENET_MEAN, IMAGENET_STD

Architecture = dict[str, Any]

CONFIG, PREPROCESSOR, WEIGHTS = "config.json", "preprocessor_config.json", "model.safetensors"

_TIMM_RESNETS = {
    "resnet18": ([2, 2, 2, 2], False),
    "resnet34": ([3, 4, 6, 3], False),
    "resnet50": ([3, 4, 6, 3], True),
    "resnet101": ([3, 4, 23, 3], True),
    "resnet152": ([3, 8, 36, 3], True),
}
# A checkpoint that sets one of these otherwise would load, and give wrong features.
_FIXED = {"use_swiglu_ffn": False, "downsample_in_first_stage": False, "downsample_in_bottleneck": False}

# Applied in order to each tensor's name. The result is its path in the module, but for the last part.
_RESNET_RENAMES: list[tuple[str, Any]] = [
    (r"^resnet\.", ""),
    (r"^embedder\.embedder", "stem"),
    (r"^encoder\.stages\.(\d)\.layers\.(\d+)", r"stage\1_block\2"),
    (r"\.layer\.(\d)", lambda match: f".conv{int(match[1]) + 1}"),
    (r"\.convolution", ""),
    (r"\.normalization", ".norm"),
    (r"^layer(\d)\.(\d+)", lambda match: f"stage{int(match[1]) - 1}_block{match[2]}"),
    (r"\bbn(\d)", r"conv\1.norm"),
    (r"^conv1", "stem"),
    (r"downsample\.0", "shortcut"),
    (r"downsample\.1", "shortcut.norm"),
]
_TRANSFORMER_RENAMES: list[tuple[str, Any]] = [
    (r"^(vit|swin|dinov2)\.", ""),
    (r"^embeddings\.cls_token", "class_token"),
    (r"^embeddings\.position_embeddings", "positions"),
    (r"^embeddings\.patch_embeddings\.projection", "patches"),
    (r"^embeddings\.norm", "patch_norm"),
    (r"^encoder\.layer\.(\d+)", r"block\1"),
    (r"^encoder\.layers\.(\d)\.blocks\.(\d+)", r"stage\1_block\2"),
    (r"^encoder\.layers\.(\d)\.downsample", r"merge\1"),
    (r"\.reduction", ".reduce"),
    (r"attention\.self\.relative_position_bias_table", "offset_bias"),
    (r"attention\.(attention|self)", "attention"),
    (r"attention\.output\.dense", "attention.out"),
    (r"intermediate\.dense|mlp\.fc1", "mlp.up"),
    (r"output\.dense|mlp\.fc2", "mlp.down"),
    (r"layernorm_before", "norm1"),
    (r"layernorm_after", "norm2"),
    (r"^layernorm", "norm"),
    (r"layer_scale(\d)\.lambda1", r"scale\1"),
]
_SIGLIP_RENAMES: list[tuple[str, Any]] = [
    (r"^(vision|text)_model\.", ""),
    (r"^embeddings\.position_embedding\.weight", "positions"),
    (r"^embeddings\.token_embedding\.weight", "words"),
    (r"^embeddings\.patch_embedding", "patches"),
    (r"^encoder\.layers\.(\d+)", r"block\1"),
    (r"^(post_layernorm|final_layer_norm)", "norm"),
    (r"^head\.probe", "probe"),
    (r"^head\.(attention|mlp|layernorm)", r"pool_\1"),
    (r"layer_?norm", "norm"),
    (r"self_attn", "attention"),
    *((f"{name[0]}_proj", name) for name in ("query", "key", "value")),
    (r"out_proj", "out"),
    (r"fc1", "up"),
    (r"fc2", "down"),
]
_BERT_RENAMES: list[tuple[str, Any]] = [
    (r"^(bert|roberta|distilbert)\.", ""),
    (r"\.gamma$", ".weight"),
    (r"\.beta$", ".bias"),
    (r"^embeddings\.word_embeddings\.weight", "words"),
    (r"^embeddings\.position_embeddings\.weight", "positions"),
    (r"^embeddings\.token_type_embeddings\.weight", "segments"),
    (r"^embeddings\.LayerNorm", "norm"),
    (r"^(encoder|transformer)\.layer\.(\d+)", r"block\2"),
    (r"attention\.output\.LayerNorm|sa_layer_norm", "norm1"),
    (r"output\.LayerNorm|output_layer_norm", "norm2"),
    (r"attention\.self", "attention"),
    *((f"{name[0]}_lin", name) for name in ("query", "key", "value")),
    (r"attention\.(output\.dense|out_lin)", "attention.out"),
    (r"intermediate\.dense|ffn\.lin1", "mlp.up"),
    (r"output\.dense|ffn\.lin2", "mlp.down"),
]
_RENAMES = {
    "resnet": _RESNET_RENAMES,
    "vit": _TRANSFORMER_RENAMES,
    "swin": _TRANSFORMER_RENAMES,
    "siglip_images": _SIGLIP_RENAMES,
    "siglip_texts": _SIGLIP_RENAMES,
    "bert": _BERT_RENAMES,
}
# How the names of one tower's tensors start, in a file that holds both.
TOWERS = {"siglip_images": "vision_model.", "siglip_texts": "text_model."}
_UNUSED = re.compile(
    r"^(fc|(pre_)?classifier|(\w+\.)?pooler|cls|lm_head|vocab_\w+)\."
    r"|(num_batches_tracked|mask_token|relative_position_index|position_ids|token_type_ids)$"
)


def read_architecture(folder: Path) -> Architecture:
    """The module's family and settings, from a checkpoint's JSON files."""
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        preprocessor = (
            json.loads((folder / PREPROCESSOR).read_bytes()) if (folder / PREPROCESSOR).exists() else {}
        )
        architecture = _architecture(config)
        half = [0.5] * 3
        mean, std = (
            (half, half) if config.get("model_type") in ("vit", "siglip") else (IMAGENET_MEAN, IMAGENET_STD)
        )
        timm = config.get("pretrained_cfg", {})
        return architecture | {
            "mean": list(preprocessor.get("image_mean", timm.get("mean", mean))),
            "std": list(preprocessor.get("image_std", timm.get("std", std))),
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = f"{CONFIG} lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"Cannot use the model in {folder}: {reason}. "
            "Give a timm ResNet, or a ResNet, ViT, DINOv2, Swin or SigLIP saved by transformers."
        ) from error


def _architecture(config: dict[str, Any]) -> Architecture:
    kind = config.get("model_type", config.get("architecture"))
    if config.get("architecture") in _TIMM_RESNETS:
        depths, bottleneck = _TIMM_RESNETS[config["architecture"]]
        return {"family": "resnet", "depths": list(depths), "bottleneck": bottleneck}
    if kind == "siglip":
        tower = config["vision_config"]
        require_settings(tower, {"image_size": IMAGE_SIZE})
        return {"family": "siglip_images", "patch": tower.get("patch_size", 16), **siglip_tower(tower)}
    if kind not in ("resnet", "vit", "dinov2", "swin"):
        raise ValueError(f"its architecture is {kind}")
    fixed: dict[str, Any] = _FIXED | {"hidden_act": "relu" if kind == "resnet" else "gelu"}
    if kind == "swin":
        fixed["image_size"] = IMAGE_SIZE
    require_settings(config, fixed)
    if kind == "resnet":
        return {
            "family": "resnet",
            "depths": config["depths"],
            "bottleneck": config["layer_type"] == "bottleneck",
        }
    shared = {"patch": config["patch_size"], "epsilon": config["layer_norm_eps"]}
    if kind == "swin":
        return {
            "family": "swin",
            "width": config["embed_dim"],
            "depths": config["depths"],
            "heads": config["num_heads"],
            "window": config["window_size"],
            "mlp_ratio": config["mlp_ratio"],
            **shared,
        }
    dino = kind == "dinov2"
    return {
        "family": "vit",
        "width": config["hidden_size"],
        "depth": config["num_hidden_layers"],
        "heads": config["num_attention_heads"],
        "hidden": int(config["hidden_size"] * config["mlp_ratio"]) if dino else config["intermediate_size"],
        "layer_scale": dino,
        "join_patch_mean": dino,
        **shared,
    }


def require_settings(config: dict[str, Any], fixed: dict[str, Any]) -> None:
    for key, value in fixed.items():
        if config.get(key, value) != value:
            raise ValueError(f"its {key} is {config[key]}, and only {value} is supported")


def siglip_tower(tower: dict[str, Any]) -> Architecture:
    """The settings that both towers have. A config leaves out those that are the base model's."""
    require_settings(tower, {"hidden_act": "gelu_pytorch_tanh"})
    return {
        "width": tower.get("hidden_size", 768),
        "depth": tower.get("num_hidden_layers", 12),
        "heads": tower.get("num_attention_heads", 12),
        "hidden": tower.get("intermediate_size", 3072),
        "epsilon": tower.get("layer_norm_eps", 1e-6),
    }


def convert_tensors(tensors: dict[str, np.ndarray], architecture: Architecture) -> dict[str, Any]:
    """PyTorch's tensors as Flax variables in float32, without the classifier."""
    flat = {}
    for name, tensor in _split_projections(tensors):
        if _UNUSED.search(name):
            continue
        for pattern, replacement in _RENAMES[architecture["family"]]:
            name = re.sub(pattern, replacement, name)
        *path, leaf = name.split(".")
        collection, tensor = "params", tensor.astype(np.float32, copy=False)
        if leaf.startswith("running_"):
            collection, leaf = "batch_stats", leaf.removeprefix("running_")
        elif leaf == "weight" and tensor.ndim == 1:
            leaf = "scale"
        elif leaf == "weight":
            leaf, tensor = "kernel", tensor.transpose(*range(2, tensor.ndim), 1, 0)
            if path == ["patches"]:
                tensor = tensor.reshape(-1, tensor.shape[-1])
        elif leaf in ("class_token", "probe"):
            tensor = tensor.ravel()
        elif leaf == "positions" and architecture["family"] == "vit":
            tensor = _resize_positions(tensor[0], IMAGE_SIZE // architecture["patch"])
        flat[(collection, *path, leaf)] = np.ascontiguousarray(tensor)
    return {"batch_stats": {}} | traverse_util.unflatten_dict(flat)


def _split_projections(tensors: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    """PyTorch's own attention layer keeps the queries', keys' and values' weights in one tensor."""
    for name, tensor in tensors.items():
        if "in_proj_" in name:
            for letter, third in zip("qkv", np.split(tensor, 3), strict=True):
                yield name.replace("in_proj_", f"{letter}_proj."), third
        else:
            yield name, tensor


def _resize_positions(positions: np.ndarray, side: int) -> np.ndarray:
    """Fits the grid of position embeddings to our images, with PyTorch's bicubic filter (JAX's differs)."""
    old = math.isqrt(len(positions) - 1)
    centres = (np.arange(side) + 0.5) * old / side - 0.5
    taps = np.floor(centres).astype(int)[:, None] + np.arange(-1, 3)
    distance, a = np.abs(taps - centres[:, None]), -0.75
    near = ((a + 2) * distance - (a + 3)) * distance**2 + 1
    far = a * (((distance - 5) * distance + 8) * distance - 4)
    matrix = np.zeros((side, old))
    np.add.at(matrix, (np.arange(side)[:, None], taps.clip(0, old - 1)), np.where(distance <= 1, near, far))
    grid = np.einsum("ai,bj,ijc->abc", matrix, matrix, positions[1:].reshape(old, old, -1), optimize=True)
    return np.concatenate([positions[:1], grid.reshape(side * side, -1)], dtype=np.float32)
