"""The vision transformer (Dosovitskiy et al. 2021) and DINOv2 (Oquab et al. 2024)."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from fdd_jax.models.backbone_layers import Attention, Mlp, embed_patches, layer_norm, standardise


class Block(nn.Module):
    heads: int
    hidden: int
    epsilon: float
    layer_scale: bool
    dtype: Any

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        def scaled(branch: jax.Array, name: str) -> jax.Array:
            return (
                branch * self.param(name, nn.initializers.ones, x.shape[-1:]) if self.layer_scale else branch
            )

        attention = Attention(self.heads, self.dtype, name="attention")
        x = x + scaled(attention(layer_norm(x, self.epsilon, "norm1")), "scale1")
        return x + scaled(
            Mlp(self.hidden, self.dtype, name="mlp")(layer_norm(x, self.epsilon, "norm2")), "scale2"
        )


class VisionTransformer(nn.Module):
    """Images in [0, 1] to the class token. The defaults are ViT-B/16's.

    DINOv2 sets `layer_scale`, and `join_patch_mean` to append the mean of the patch tokens.
    """

    width: int = 768
    depth: int = 12
    heads: int = 12
    hidden: int = 3072
    patch: int = 16
    epsilon: float = 1e-12
    layer_scale: bool = False
    join_patch_mean: bool = False
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = embed_patches(standardise(images, self.mean, self.std), self.patch, self.width, self.dtype)
        x = x.reshape(x.shape[0], -1, self.width)
        token = self.param("class_token", nn.initializers.zeros, (self.width,))
        x = jnp.concatenate([jnp.broadcast_to(token, (x.shape[0], 1, self.width)), x], axis=1)
        x = x + self.param("positions", nn.initializers.normal(0.02), x.shape[1:])
        for index in range(self.depth):
            x = Block(
                self.heads, self.hidden, self.epsilon, self.layer_scale, self.dtype, name=f"block{index}"
            )(x)
        x = layer_norm(x, self.epsilon, "norm")
        return jnp.concatenate([x[:, 0], x[:, 1:].mean(1)], axis=-1) if self.join_patch_mean else x[:, 0]
