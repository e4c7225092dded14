"""A convolution followed by a 2×2 max-pool, for small images.

XLA's CPU convolutions, and above all the gradient of its max-pool, are several times slower than its matrix
products. So on a CPU this layer is matrix products alone, with the batch as the last axis.
"""

from functools import cache

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from fdd_jax.models.heads import uniform_init

_CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))
# The Fourier transform is a dense matrix, whose cost grows with the square of the pixels.
_MOST_FOURIER_PIXELS = 16 * 16


class ConvPool(nn.Module):
    """Maps (height, width, channels, batch) to the same layout, with no padding."""

    features: int
    size: int = 5

    @nn.compact
    def __call__(self, x: Array) -> Array:
        init = uniform_init(self.size**2 * x.shape[2])
        kernel = self.param("kernel", init, (self.size, self.size, x.shape[2], self.features))
        bias = self.param("bias", init, (self.features,))
        on_cpu = jax.default_backend() == "cpu"
        return (by_matrix_products if on_cpu else by_convolution)(x, kernel) + bias[:, None]


def by_convolution(x: Array, kernel: Array) -> Array:
    y = lax.conv_general_dilated(x, kernel, (1, 1), "VALID", dimension_numbers=("HWCN", "HWIO", "NHWC"))
    rows, columns = _pooled_shape(x.shape[0], x.shape[1], kernel.shape[0])
    windows = y[:, : 2 * rows, : 2 * columns].reshape(-1, rows, 2, columns, 2, y.shape[-1])
    corners = windows.transpose(2, 4, 0, 1, 3, 5).reshape(4, -1, rows, columns, y.shape[-1])
    return _largest_corner(corners).transpose(1, 2, 3, 0)


def by_matrix_products(x: Array, kernel: Array) -> Array:
    layer = _by_fourier if x.shape[0] * x.shape[1] <= _MOST_FOURIER_PIXELS else _by_patches
    if jax.export.is_symbolic_dim(x.shape[-1]) or x.shape[-1] == 1:
        return layer(x, kernel)
    # XLA runs independent halves side by side, which keeps a second core busier than splitting each product.
    return jnp.concatenate([layer(half, kernel) for half in jnp.array_split(x, 2, axis=-1)], axis=-1)


def _pooled_shape(height: int, width: int, size: int) -> tuple[int, int]:
    return (height - size + 1) // 2, (width - size + 1) // 2


def _by_patches(x: Array, kernel: Array) -> Array:
    """One patch covers a whole pooling window, so four shifted copies of the kernel give its four corners."""
    size, _, channels, features = kernel.shape
    rows, columns = _pooled_shape(x.shape[0], x.shape[1], size)
    shifted = jnp.stack([jnp.pad(kernel, ((i, 1 - i), (j, 1 - j), (0, 0), (0, 0))) for i, j in _CORNERS])
    matrix = shifted.transpose(0, 4, 1, 2, 3).reshape(4 * features, -1)
    offsets = np.ndindex(size + 1, size + 1)
    patches = jnp.stack([x[i : i + 2 * rows : 2, j : j + 2 * columns : 2] for i, j in offsets])
    corners = matrix @ patches.transpose(0, 3, 1, 2, 4).reshape((size + 1) ** 2 * channels, -1)
    return _largest_corner(corners.reshape(4, features, rows, columns, -1)).transpose(1, 2, 0, 3)


def _by_fourier(x: Array, kernel: Array) -> Array:
    """A convolution is one complex product per frequency, which takes about half the arithmetic."""
    height, width, channels, _ = x.shape
    size, features = kernel.shape[0], kernel.shape[3]
    of_image, of_kernel, to_corners = _fourier_matrices(height, width, size)
    frequencies = len(of_image) // 2
    spectrum = (of_image @ x.reshape(height * width, -1)).reshape(frequencies, 2 * channels, -1)
    taps = kernel.swapaxes(2, 3).reshape(size**2, -1)
    real, imaginary = (of_kernel @ taps).reshape(2, frequencies, features, channels)
    product = jnp.block([[real, imaginary], [-imaginary, real]]) @ spectrum
    corners = to_corners @ product.reshape(2 * frequencies, -1)
    return _largest_corner(corners.reshape(4, *_pooled_shape(height, width, size), features, -1))


@cache
def _fourier_matrices(height: int, width: int, size: int) -> tuple[np.ndarray, ...]:
    """Real matrices of the 2-D transform, with one frequency of each conjugate pair."""
    u, v = np.indices((height, width)).reshape(2, -1)
    mirror = (-u % height) * width + (-v % width)
    kept = np.arange(height * width) <= mirror
    multiplicity = np.where(np.arange(height * width) == mirror, 1, 2)[kept, None, None]
    waves = np.exp(-2j * np.pi * (np.outer(u, u) / height + np.outer(v, v) / width))[kept]
    parts = np.stack([waves.real, waves.imag], axis=1)
    inverse = (parts * multiplicity / (height * width)).reshape(-1, height, width)
    rows, columns = _pooled_shape(height, width, size)
    corners = np.stack([inverse[:, i : 2 * rows : 2, j : 2 * columns : 2] for i, j in _CORNERS], axis=1)
    of_kernel = parts.reshape(-1, 2, height, width)[:, :, :size, :size].swapaxes(0, 1)
    matrices = (
        parts.reshape(-1, height * width),
        of_kernel.reshape(-1, size**2),
        corners.reshape(len(corners), -1).T,
    )
    return tuple(matrix.astype(np.float32) for matrix in matrices)


@jax.custom_vjp
def _largest_corner(corners: Array) -> Array:
    a, b, c, d = corners
    return jnp.maximum(jnp.maximum(a, b), jnp.maximum(c, d))


def _remember_winner(corners: Array) -> tuple[Array, Array]:
    largest = _largest_corner(corners)
    winner = jnp.where(
        corners[0] == largest, 0, jnp.where(corners[1] == largest, 1, 3 - (corners[2] == largest))
    )
    return largest, winner.astype(jnp.int8)


def _pass_to_winner(winner: Array, gradient: Array) -> tuple[Array]:
    corner = jnp.arange(4, dtype=jnp.int8).reshape((4,) + (1,) * winner.ndim)
    return (jnp.where(winner == corner, gradient, 0),)


_largest_corner.defvjp(_remember_winner, _pass_to_winner)
