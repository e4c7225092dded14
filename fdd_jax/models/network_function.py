"""A network's plan, as a value that builds its module, predicts, and is saved with a model."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import flax.linen as nn
import jax.numpy as jnp
from jax import Array

from fdd_jax.augment import as_floats, centre_crop
from fdd_jax.models.lenet import LeNet
from fdd_jax.models.network import Critic, GaussianLatent, Layers, Network
from fdd_jax.models.pretrained import build_module
from fdd_jax.plugins import load_plugin


@dataclass(frozen=True)
class NetworkFunction:
    """A network without its weights.

    Attributes:
        architecture: The backbone, as JSON text. It is `null`, LeNet's settings with the family `lenet`, or
            what `models.pretrained.backbone_architecture` gives.
        latent: The size of a Gaussian layer, or the name of the user's objective that has the layer.
    """

    layers: Layers = field(default_factory=Layers)
    architecture: str = "null"
    crop_size: int | None = None
    latent: int | str | None = None
    _users_code: object = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        # The user's code can change under one name, so a plan that names some equals no other.
        if isinstance(self.latent, str) or self.family == "plugin":
            object.__setattr__(self, "_users_code", object())

    @property
    def family(self) -> str | None:
        return (json.loads(self.architecture) or {}).get("family")

    def module(
        self,
        outputs: int,
        critics: tuple[tuple[str, Critic], ...] = (),
        axis_name: str | None = None,
        bfloat16: bool = False,
    ) -> Network:
        """Only training needs critics, a device axis and low precision."""
        architecture = json.loads(self.architecture)
        backbone: nn.Module | None = None
        if self.family == "lenet":
            backbone = LeNet(architecture["channel_dropout"])
        elif self.family:
            backbone = build_module(architecture, jnp.bfloat16 if bfloat16 else jnp.float32, axis_name)
        if isinstance(self.latent, str):
            latent = load_plugin(self.latent).latent
        else:
            latent = GaussianLatent(self.latent) if self.latent else None
        return Network(
            self.layers, outputs, backbone, critics, latent, axis_name, "default" if bfloat16 else "highest"
        )

    def __call__(self, variables: Any, rows: Array, domain: Any) -> tuple[Array, Array]:
        module = self.module(len(variables["params"]["classifier"]["out"]["bias"]))
        result: Any = module.apply(variables, centre_crop(as_floats(rows), self.crop_size), domain=domain)
        return result.logits, result.features

    def describe(self) -> dict[str, Any]:
        return {
            "kind": "network",
            "layers": asdict(self.layers),
            "architecture": json.loads(self.architecture),
            "crop_size": self.crop_size,
            "latent": self.latent,
        }

    @classmethod
    def rebuild(cls, description: dict[str, Any]) -> Self:
        layers, architecture = Layers(**description["layers"]), json.dumps(description["architecture"])
        return cls(layers, architecture, description["crop_size"], description["latent"])
