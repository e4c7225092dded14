"""SigLIP (Zhai et al. 2023) and SigLIP 2 (Tschannen et al. 2025): images and texts in one space."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from fdd_jax.models.backbone_layers import Attention, Mlp, dense, embed_patches, layer_norm, standardise
from fdd_jax.models.vit import Block

_INIT = nn.initializers.normal(0.02)


class _Tower(nn.Module):
    """The defaults are the base model's."""

    width: int = 768
    depth: int = 12
    heads: int = 12
    hidden: int = 3072
    epsilon: float = 1e-6
    dtype: Any = jnp.float32

    @nn.nowrap
    def transform(self, x: jax.Array) -> jax.Array:
        x = x + self.param("positions", _INIT, x.shape[1:])
        for index in range(self.depth):
            x = Block(
                self.heads, self.hidden, self.epsilon, self.dtype, tanh_gelu=True, name=f"block{index}"
            )(x)
        return layer_norm(x, self.epsilon, "norm")


class SiglipImages(_Tower):
    """Images in [0, 1] to what one learned query draws from their patches."""

    patch: int = 16
    mean: tuple[float, ...] = (0.5, 0.5, 0.5)
    std: tuple[float, ...] = (0.5, 0.5, 0.5)

    @nn.compact
    def __call__(self, images: jax.Array, train: bool) -> jax.Array:
        x = embed_patches(standardise(images, self.mean, self.std), self.patch, self.width, self.dtype)
        x = self.transform(x.reshape(x.shape[0], -1, self.width))
        probe = jnp.broadcast_to(self.param("probe", _INIT, (self.width,)), (x.shape[0], 1, self.width))
        x = Attention(self.heads, self.dtype, name="pool_attention")(x, queries=probe)[:, 0]
        mlp = Mlp(self.hidden, self.dtype, tanh_gelu=True, name="pool_mlp")
        return x.astype(jnp.float32) + mlp(layer_norm(x, self.epsilon, "pool_norm"))


class SiglipTexts(_Tower):
    """Exactly `length` tokens to a vector. It was trained to read its padding, which is `pad_token`."""

    vocabulary: int = 256_000
    length: int = 64
    pad_token: int = 0
    features: int = 768

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        words = self.param("words", _INIT, (self.vocabulary, self.width))
        x = jnp.take(words, jnp.where(tokens < 0, self.pad_token, tokens), axis=0, mode="clip")
        return dense(self.transform(x)[:, -1], self.features, self.dtype, "head")
