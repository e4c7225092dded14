"""The vision transformer (Dosovitskiy et al. 2021) and DINOv2 (Oquab et al. 2024)."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from fdd_jax.models.backbone_layers import Attention, Mlp, embed_patches, layer_norm, standardise


class Block(nn.Module):
    """A transformer block. BERT's normalises after each sum, not before each branch."""

    heads: int
    hidden: int
    epsilon: float
    dtype: Any
    layer_scale: bool = False
    tanh_gelu: bool = False
    norm_after: bool = False

    @nn.compact
    def __call__(self, x: jax.Array, bias: jax.Array | None = None) -> jax.Array:
        attention = functools.partial(Attention(self.heads, self.dtype, name="attention"), bias=bias)
        mlp = Mlp(self.hidden, self.dtype, self.tanh_gelu, name="mlp")
        branches: list[Any] = [attention, mlp]
        for index, branch in enumerate(branches, 1):
            norm = functools.partial(layer_norm, epsilon=self.epsilon, name=f"norm{index}")
            change = branch(x if self.norm_after else norm(x))
            if self.layer_scale:
                change = change * self.param(f"scale{index}", nn.initializers.ones, x.shape[-1:])
            x = norm(x + change) if self.norm_after else x + change
        return x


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
                self.heads, self.hidden, self.epsilon, self.dtype, self.layer_scale, name=f"block{index}"
            )(x)
        x = layer_norm(x, self.epsilon, "norm")
        return jnp.concatenate([x[:, 0], x[:, 1:].mean(1)], axis=-1) if self.join_patch_mean else x[:, 0]
