"""BERT (Devlin et al. 2019) and its relatives, as encoders of whole texts."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from fdd_jax.models.backbone_layers import layer_norm
from fdd_jax.models.vit import Block

PADDING = -1


class Bert(nn.Module):
    """Token numbers, with `PADDING` after each text's end, to the mean token or the first one."""

    vocabulary: int
    length: int
    width: int
    depth: int
    heads: int
    hidden: int
    epsilon: float
    first_token: bool = False
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        present, init = tokens != PADDING, nn.initializers.normal(0.02)
        x = jnp.take(self.param("words", init, (self.vocabulary, self.width)), tokens, axis=0, mode="clip")
        x = x + self.param("positions", init, (self.length, self.width))[: tokens.shape[1]]
        x = layer_norm(x, self.epsilon, "norm")
        bias = jnp.where(present, 0, -1e9)[:, None, None, :]
        for index in range(self.depth):
            block = Block(
                self.heads, self.hidden, self.epsilon, self.dtype, norm_after=True, name=f"block{index}"
            )
            x = block(x, bias)
        if self.first_token:
            return x[:, 0]
        return (x * present[..., None]).sum(1) / jnp.maximum(present.sum(1, keepdims=True), 1)
