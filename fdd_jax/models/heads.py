"""Small layers that the bottleneck and the heads are made of."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.nn.initializers import Initializer
from jax.typing import DTypeLike


def uniform_init(fan_in: int) -> Initializer:
    """Uniform within ±1/√fan_in: PyTorch's default for kernels and biases, which the paper's recipes use."""
    bound = 1 / math.sqrt(fan_in)

    def init(key: Array, shape: tuple[int, ...], dtype: DTypeLike = jnp.float32) -> Array:
        return jax.random.uniform(key, shape, dtype, -bound, bound)

    return init  # type: ignore[return-value]


def unit_length(x: Array) -> Array:
    return x * lax.rsqrt(jnp.sum(x * x, axis=-1, keepdims=True) + 1e-24)


class SpectralDense(nn.Module):
    """A dense layer divided by its largest singular value, tracked by one power iteration per train step.

    Linen's `SpectralNorm` also iterates when evaluating, which the paper's networks do not.
    """

    features: int
    kernel_init: Initializer | None = None

    @nn.compact
    def __call__(self, x: Array, train: bool) -> Array:
        default_init = uniform_init(x.shape[-1])
        kernel = self.param("kernel", self.kernel_init or default_init, (x.shape[-1], self.features))
        bias = self.param(
            "bias", nn.initializers.zeros if self.kernel_init else default_init, (self.features,)
        )
        u = self.variable(
            "spectral", "u", lambda: jax.random.normal(self.make_rng("params"), (self.features,))
        )
        v = unit_length(lax.stop_gradient(kernel) @ u.value)
        image = v @ kernel
        new_u = lax.stop_gradient(unit_length(image))
        if train:
            u.value = new_u
        # Scaling the product rather than the kernel saves a pass over the kernel in each direction.
        return x @ kernel / (image @ new_u) + bias


class Head(nn.Module):
    """The classifier, or a critic."""

    outputs: int
    width: int
    dropout: float
    kernel_init: Initializer | None = None

    @nn.compact
    def __call__(self, z: Array, train: bool) -> Array:
        hidden = nn.leaky_relu(SpectralDense(self.width, self.kernel_init, name="hidden")(z, train), 0.01)
        hidden = nn.Dropout(self.dropout)(hidden, deterministic=not train)
        return SpectralDense(self.outputs, self.kernel_init, name="out")(hidden, train)
