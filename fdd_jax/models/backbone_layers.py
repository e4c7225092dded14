"""Layers that the pretrained backbones share. Parameters are float32; `dtype` is the type of the products."""

import functools
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

IMAGE_SIZE = 224
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def product_type() -> Any:
    """A CPU uses its bfloat16 instructions only for products that it returns in float32.

    An accelerator sums in float32 anyway, and such a result would make every gradient a float32 product.
    """
    return jnp.float32 if jax.default_backend() == "cpu" else None


def standardise(images: jax.Array, mean: Sequence[float], std: Sequence[float]) -> jax.Array:
    return (images - jnp.array(mean, jnp.float32)) / jnp.array(std, jnp.float32)


def dense(x: jax.Array, features: int, dtype: Any, name: str, use_bias: bool = True) -> jax.Array:
    dot_general = functools.partial(jax.lax.dot_general, preferred_element_type=product_type())
    layer = nn.Dense(features, use_bias, dtype, dot_general=dot_general, name=name)
    return layer(x.reshape(-1, x.shape[-1])).reshape(*x.shape[:-1], features).astype(dtype)


def layer_norm(x: jax.Array, epsilon: float, name: str) -> jax.Array:
    return nn.LayerNorm(epsilon, use_fast_variance=False, name=name)(x.astype(jnp.float32))


def to_patches(x: jax.Array, size: int) -> jax.Array:
    """(batch, height, width, channels) to (batch, rows, columns, size², channels)."""
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // size, size, width // size, size, channels).swapaxes(2, 3)
    return x.reshape(batch, height // size, width // size, size * size, channels)


def embed_patches(images: jax.Array, size: int, features: int, dtype: Any) -> jax.Array:
    patches = to_patches(images, size)
    return dense(patches.reshape(*patches.shape[:3], -1), features, dtype, "patches").astype(jnp.float32)


class Attention(nn.Module):
    """Attention over the second last axis of `x`, by `queries` or else by `x` itself.

    `bias` broadcasts to (..., heads, queries, tokens).
    """

    heads: int
    dtype: Any

    @nn.compact
    def __call__(
        self, x: jax.Array, bias: jax.Array | None = None, queries: jax.Array | None = None
    ) -> jax.Array:
        width, queries = x.shape[-1], x if queries is None else queries
        query, key, value = (
            dense(given, width, self.dtype, name).reshape(*given.shape[:-1], self.heads, -1)
            for name, given in (("query", queries), ("key", x), ("value", x))
        )
        query = query * (width // self.heads) ** -0.5
        product = functools.partial(jnp.einsum, preferred_element_type=product_type())
        scores = product("...qhd,...khd->...hqk", query, key).astype(jnp.float32)
        if bias is not None:
            scores = scores + bias
        weights = jnp.exp(scores - jax.lax.stop_gradient(scores.max(-1, keepdims=True)))
        mixed = product("...hqk,...khd->...hqd", weights.astype(self.dtype), value)
        # Dividing after the product touches far fewer numbers than a softmax before it.
        mixed = mixed / weights.sum(-1, keepdims=True)
        return dense(mixed.swapaxes(-2, -3).reshape(queries.shape), width, self.dtype, "out")


class Mlp(nn.Module):
    hidden: int
    dtype: Any
    tanh_gelu: bool = False

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        hidden = dense(x, self.hidden, self.dtype, "up").astype(jnp.float32)
        if self.tanh_gelu:
            hidden = jax.nn.gelu(hidden, approximate=True)
        else:
            # The exact GELU. jax.nn.gelu goes through erfc, which is slower on a CPU.
            hidden = 0.5 * hidden * (1 + jax.lax.erf(hidden * 0.5**0.5))
        return dense(hidden, x.shape[-1], self.dtype, "down")
