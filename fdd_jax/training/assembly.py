"""The network that a config describes."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from fdd_jax.config import Config
from fdd_jax.models.lenet import LeNet
from fdd_jax.models.network import Network
from fdd_jax.models.pretrained import backbone_architecture, build_module, load_backbone
from fdd_jax.objectives.base import Objective
from fdd_jax.training.devices import AXIS

Architecture = dict[str, Any] | None


def trained_architecture(config: Config) -> Architecture:
    """JSON that rebuilds the backbone with no download, if a pretrained or plugged-in one is trained."""
    return (
        None
        if config.frozen or config.backbone in ("none", "lenet")
        else backbone_architecture(config.backbone)
    )


def build_network(
    config: Config, classes: int, architecture: Architecture, objective: Objective | None, training: bool
) -> Network:
    """Only training needs critics, a device axis and low precision."""
    backbone: nn.Module | None = None
    axis_name = AXIS if training else None
    if architecture is not None:
        fast = (
            jax.default_backend() != "cpu" if config.precision == "auto" else config.precision == "bfloat16"
        )
        backbone = build_module(architecture, jnp.bfloat16 if training and fast else jnp.float32, axis_name)
    elif config.backbone == "lenet":
        backbone = LeNet(config.network.channel_dropout)
    heads = objective.heads if objective and training else {}
    critics = tuple((name, outputs or classes) for name, outputs in heads.items())
    return Network(
        config.network, classes, backbone, critics, objective.latent if objective else None, axis_name
    )


def with_pretrained_weights(config: Config, variables: dict[str, Any]) -> dict[str, Any]:
    pretrained = load_backbone(config.backbone).variables or {}
    return variables | {
        name: variables[name] | {"backbone": tree} for name, tree in pretrained.items() if tree
    }
