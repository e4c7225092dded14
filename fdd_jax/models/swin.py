"""The Swin transformer (Liu et al. 2021)."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from fdd_jax.models.backbone_layers import (
    IMAGENET_MEAN,
    IMAGENET_STD,
    Attention,
    Mlp,
    dense,
    embed_patches,
    layer_norm,
    standardise,
    to_patches,
)


def _offset_index(window: int) -> np.ndarray:
    """For each pair of a window's tokens, the row of the bias table that holds their offset."""
    row, column = np.divmod(np.arange(window * window), window)
    return (row[:, None] - row + window - 1) * (2 * window - 1) + column[:, None] - column + window - 1


def _seam_mask(side: int, window: int, shift: int) -> np.ndarray:
    """Keeps apart the tokens that share a window only because the shift wrapped them around the edge."""
    wrapped = (np.arange(side) >= side - shift).reshape(-1, window)
    region = 2 * wrapped[:, None, :, None] + wrapped[None, :, None, :]
    region = region.reshape(side // window, side // window, 1, window * window)
    return np.where(region[..., None] == region[..., None, :], 0, -100).astype(np.float32)


class Block(nn.Module):
    heads: int
    window: int
    shift: int
    mlp_ratio: float
    epsilon: float
    dtype: Any

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        _, side, _, width = x.shape
        table = self.param("offset_bias", nn.initializers.zeros, ((2 * self.window - 1) ** 2, self.heads))
        bias = jnp.asarray(table)[_offset_index(self.window)].transpose(2, 0, 1)
        if self.shift:
            bias = bias + _seam_mask(side, self.window, self.shift)

        y = jnp.roll(layer_norm(x, self.epsilon, "norm1"), -self.shift, (1, 2))
        y = Attention(self.heads, self.dtype, name="attention")(to_patches(y, self.window), bias)
        y = y.reshape(*y.shape[:3], self.window, self.window, width).swapaxes(2, 3).reshape(x.shape)
        x = x + jnp.roll(y, self.shift, (1, 2))
        return x + Mlp(int(width * self.mlp_ratio), self.dtype, name="mlp")(
            layer_norm(x, self.epsilon, "norm2")
        )


class Merge(nn.Module):
    """Halves the height and the width, and doubles the channels."""

    epsilon: float
    dtype: Any

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        x = jnp.concatenate([x[:, row::2, column::2] for column in (0, 1) for row in (0, 1)], axis=-1)
        x = dense(layer_norm(x, self.epsilon, "norm"), x.shape[-1] // 2, self.dtype, "reduce", use_bias=False)
        return x.astype(jnp.float32)


class Swin(nn.Module):
    """Images in [0, 1] to the mean of the last tokens, with no stochastic depth. Swin-T by default."""

    width: int = 96
    depths: tuple[int, ...] = (2, 2, 6, 2)
    heads: tuple[int, ...] = (3, 6, 12, 24)
    window: int = 7
    patch: int = 4
    mlp_ratio: float = 4.0
    epsilon: float = 1e-5
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = embed_patches(standardise(images, self.mean, self.std), self.patch, self.width, self.dtype)
        x = layer_norm(x, self.epsilon, "patch_norm")
        for stage, (depth, heads) in enumerate(zip(self.depths, self.heads, strict=True)):
            if stage:
                x = Merge(self.epsilon, self.dtype, name=f"merge{stage - 1}")(x)
            for index in range(depth):
                shift = self.window // 2 if index % 2 and x.shape[1] > self.window else 0
                name = f"stage{stage}_block{index}"
                x = Block(heads, self.window, shift, self.mlp_ratio, self.epsilon, self.dtype, name=name)(x)
        return layer_norm(x, self.epsilon, "norm").mean((1, 2))
