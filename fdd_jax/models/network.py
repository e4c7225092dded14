"""Backbone, bottleneck, classifier and critics, as one module."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from fdd_jax.config.schema import NetworkConfig
from fdd_jax.models.heads import Head, reverse_gradient, uniform_init, unit_length

SOURCE, TARGET = 0, 1


class Activations(NamedTuple):
    """The network's results for some rows. `heads` holds each critic's values, and the latent layer's."""

    features: Array
    logits: Array
    heads: dict[str, Array]


class Network(nn.Module):
    """Attributes:
    critics: The name and number of outputs of each head that sits behind the gradient reversal.
    latent: Maps `(features, train)` to new features and a dict of values for the loss.
    """

    config: NetworkConfig
    classes: int
    backbone: nn.Module | None = None
    critics: tuple[tuple[str, int], ...] = ()
    latent: nn.Module | None = None
    axis_name: str | None = None

    @nn.compact
    def __call__(
        self, x: Array, train: bool = False, reversal: ArrayLike = 0.0, domain: ArrayLike = TARGET
    ) -> Activations:
        if self.backbone is not None:
            x = self.backbone(x, train)
        x = x.reshape(x.shape[0], -1).astype(jnp.promote_types(x.dtype, jnp.float32))
        if self.config.unit_length:
            x = unit_length(x)
        if self.has_variable("centres", "by_domain"):
            x = x - jnp.asarray(self.get_variable("centres", "by_domain"))[domain]
        z = self.bottleneck(x, train, domain)
        heads: dict[str, Array] = {}
        if self.latent is not None:
            z, heads = self.latent(z, train)
        head_init = nn.initializers.normal(0.01) if self.config.init == "small_normal" else None
        logits = Head(self.classes, self.config.dropout, head_init, name="classifier")(z, train)
        reversed_z = reverse_gradient(z, jnp.asarray(reversal, z.dtype))
        for name, outputs in self.critics:
            heads[name] = Head(outputs, self.config.dropout, head_init, name=name)(reversed_z, train)
        return Activations(z, logits, heads)

    @nn.nowrap
    def bottleneck(self, x: Array, train: bool, domain: ArrayLike) -> Array:
        kernel_init = bias_init = uniform_init(x.shape[-1])
        if self.config.init == "small_normal":
            kernel_init, bias_init = nn.initializers.normal(0.005), nn.initializers.constant(0.1)
        z = nn.Dense(self.config.width, kernel_init=kernel_init, bias_init=bias_init, name="bottleneck")(x)
        # Target rows in the statistics let the source loss gain by silencing the target's commonest classes.
        source_only = train and self.config.norm_statistics == "source"
        counted = jnp.reshape(jnp.equal(domain, SOURCE), (-1, 1)) if source_only else None
        norm = nn.BatchNorm(not train, momentum=0.9, epsilon=1e-5, axis_name=self.axis_name, name="norm")
        z = norm(z, mask=counted)
        z = nn.relu(z) if self.config.activation == "relu" else nn.leaky_relu(z, 0.01)
        return nn.Dropout(self.config.dropout)(z, deterministic=not train)
