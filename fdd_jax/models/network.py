"""Backbone, bottleneck, classifier and critics, as one module."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from fdd_jax.losses import reverse_gradient
from fdd_jax.models.heads import Head, uniform_init, unit_length
from fdd_jax.problem import SOURCE, TARGET


@dataclass(frozen=True)
class Layers:
    """The bottleneck's and the heads' settings. docs/configs.md explains each, under `network`."""

    width: int = 256
    activation: Literal["relu", "leaky_relu"] = "relu"
    dropout: float = 0.5
    init: Literal["uniform", "small_normal"] = "uniform"
    unit_length: bool = False
    norm_statistics: Literal["both", "source"] = "both"


class Critic(NamedTuple):
    """A head behind the gradient reversal.

    Attributes:
        outputs: How many it has. None means as many as the classifier.
        reads: Maps `(features, logits)` to its input. None means the features.
        copies: How many critics share its hidden layer. Their outputs lie side by side.
    """

    outputs: int | None = None
    reads: Callable[[Array, Array], Array] | None = None
    copies: int = 1


class Activations(NamedTuple):
    """The network's results for some rows. `heads` holds each critic's values, and the latent layer's."""

    features: Array
    logits: Array
    heads: dict[str, Array]


class Network(nn.Module):
    """The backbone and the bottleneck give features, which the classifier and each critic read.

    Attributes:
        latent: Maps `(features, train)` to new features and a dict of values for the loss.
        backbone_precision: That of the backbone's matrix products. All others are in full float32.
    """

    layers: Layers
    outputs: int
    backbone: nn.Module | None = None
    critics: tuple[tuple[str, Critic], ...] = ()
    latent: nn.Module | None = None
    axis_name: str | None = None
    backbone_precision: Literal["default", "highest"] = "highest"

    @nn.compact
    def __call__(
        self, x: Array, train: bool = False, reversal: ArrayLike = 0.0, domain: ArrayLike = TARGET
    ) -> Activations:
        if self.backbone is not None:
            with jax.default_matmul_precision(self.backbone_precision):
                x = self.backbone(x, train)
        x = x.reshape(x.shape[0], -1).astype(jnp.promote_types(x.dtype, jnp.float32))
        if self.layers.unit_length:
            x = unit_length(x)
        if self.has_variable("centres", "by_domain"):
            x = x - jnp.asarray(self.get_variable("centres", "by_domain"))[domain]
        z = self.bottleneck(x, train, domain)
        heads: dict[str, Array] = {}
        if self.latent is not None:
            z, heads = self.latent(z, train)
        init = nn.initializers.normal(0.01) if self.layers.init == "small_normal" else None
        shape = z.shape[-1], self.layers.dropout, init
        logits = Head(self.outputs, *shape, name="classifier")(z, train)
        for name, critic in self.critics:
            given = reverse_gradient(critic.reads(z, logits) if critic.reads else z, reversal)
            heads[name] = Head(critic.copies * (critic.outputs or self.outputs), *shape, name=name)(
                given, train
            )
        return Activations(z, logits, heads)

    @nn.nowrap
    def bottleneck(self, x: Array, train: bool, domain: ArrayLike) -> Array:
        kernel_init = bias_init = uniform_init(x.shape[-1])
        if self.layers.init == "small_normal":
            kernel_init, bias_init = nn.initializers.normal(0.005), nn.initializers.constant(0.1)
        z = nn.Dense(self.layers.width, kernel_init=kernel_init, bias_init=bias_init, name="bottleneck")(x)
        # Target rows in the statistics let the source loss gain by silencing the target's commonest classes.
        source_only = train and self.layers.norm_statistics == "source"
        counted = jnp.reshape(jnp.equal(domain, SOURCE), (-1, 1)) if source_only else None
        norm = nn.BatchNorm(not train, momentum=0.9, epsilon=1e-5, axis_name=self.axis_name, name="norm")
        z = norm(z, mask=counted)
        z = nn.relu(z) if self.layers.activation == "relu" else nn.leaky_relu(z, 0.01)
        return nn.Dropout(self.layers.dropout)(z, deterministic=not train)


class GaussianLatent(nn.Module):
    """A diagonal Gaussian per row: a sample of it in training, and its mean otherwise."""

    size: int

    @nn.compact
    def __call__(self, z: Array, train: bool) -> tuple[Array, dict[str, Array]]:
        mean = nn.Dense(self.size, name="mean")(z)
        scale = nn.softplus(nn.Dense(self.size, name="scale")(z)) + 1e-3
        noise = jax.random.normal(self.make_rng("dropout"), mean.shape) if train else 0
        return mean + scale * noise, {"mean": mean, "scale": scale}
